package layersync

import (
	"sync/atomic"
	"time"

	"github.com/tidemark-project/tidemark/internal/sources/osdu"
)

// readerIdleTimeout is how long a cached reader keeps its buffered pages and cursors.
const readerIdleTimeout = 5 * time.Minute

// readerCache holds a layer's reader between fetches, so that it keeps its cursors open and prefetches pages.
// take transfers ownership, so a fetch never shares a reader with an abandoned fetch that is still running.
type readerCache struct{ entry atomic.Pointer[cachedReader] }

type cachedReader struct {
	reader    *osdu.Reader
	position  runState
	idleTimer *time.Timer
}

// take empties the cache. It returns the reader if that is at position, and otherwise closes it and returns nil.
func (c *readerCache) take(position *runState) *osdu.Reader {
	entry := c.entry.Swap(nil)
	if entry == nil {
		return nil
	}
	isOpen := entry.idleTimer.Stop()
	if isOpen && entry.position.hasSamePosition(position) {
		return entry.reader
	}
	entry.reader.Close()
	return nil
}

func (c *readerCache) put(reader *osdu.Reader, position runState) {
	entry := &cachedReader{reader: reader, position: position}
	entry.idleTimer = time.AfterFunc(readerIdleTimeout, func() {
		reader.Close()
		c.entry.CompareAndSwap(entry, nil)
	})
	evicted := c.entry.Swap(entry)
	if evicted != nil {
		evicted.idleTimer.Stop()
		evicted.reader.Close()
	}
}
