package elastic

import (
	"context"
	"errors"
	"sync/atomic"
)

// pageSizeFactor is the factor by which a page size shrinks or, at most, grows in one step.
const pageSizeFactor = 4

// Pager adapts the number of documents per request so that responses stay within a byte limit. A single document
// is exempt from the limit, so every request eventually succeeds. A Pager is safe for concurrent use.
type Pager struct {
	size, maxSize atomic.Int64
	maxBytes      int
}

// NewPager returns a Pager that starts at initialSize documents and grows to at most maxSize.
func NewPager(initialSize, maxSize, maxBytes int) *Pager {
	pager := &Pager{maxBytes: maxBytes}
	pager.maxSize.Store(int64(maxSize))
	pager.size.Store(int64(max(initialSize, 1)))
	return pager
}

// Size returns the page size of the next request.
func (p *Pager) Size() int { return int(min(p.size.Load(), p.maxSize.Load())) }

// Shrink reduces the page size by one step.
func (p *Pager) Shrink() { p.size.Store(int64(max(p.Size()/pageSizeFactor, 1))) }

// Fetch calls request, and again with a smaller size while it fails with ErrResponseTooLarge or exceeds the index's
// result window. request passes maxBytes to the client. It returns the response size that a full page has, or 0
// if that is unknown; the page size grows while a full page takes less than half of the byte limit.
func (p *Pager) Fetch(request func(size, maxBytes int) (fullPageBytes int, err error)) error {
	for {
		size, maxBytes := p.Size(), p.maxBytes
		if size == 1 {
			maxBytes = MaxResponseBytes
		}
		fullPageBytes, err := request(size, maxBytes)
		if limit, exceeded := ParseResultWindow(err); exceeded && limit < size {
			p.maxSize.Store(int64(limit))
			continue
		}
		if errors.Is(err, ErrResponseTooLarge) && size > 1 {
			p.size.Store(int64(max(size/pageSizeFactor, 1)))
			continue
		}
		if err == nil && fullPageBytes > 0 {
			fittingSize := size * (p.maxBytes / 2) / fullPageBytes
			p.size.Store(int64(min(max(fittingSize, size), size*pageSizeFactor)))
		}
		return err
	}
}

// Searcher is a Client, or a wrapper of one.
type Searcher interface {
	Search(ctx context.Context, search Search) (*SearchResult, error)
}

// Search runs the search that build returns for the current page size. build sets Search.Size, to at most size.
// isFull reports that the result has Search.Size hits, so more may follow.
func (p *Pager) Search(ctx context.Context, client Searcher, build func(size int) Search) (result *SearchResult, isFull bool, err error) {
	err = p.Fetch(func(size, maxBytes int) (int, error) {
		search := build(size)
		search.MaxBytes = maxBytes
		if result, err = client.Search(ctx, search); err != nil || len(result.Hits.Hits) == 0 {
			return 0, err
		}
		isFull = len(result.Hits.Hits) == search.Size
		return result.ResponseBytes * size / len(result.Hits.Hits), nil
	})
	return result, isFull, err
}
