package zeebe

import (
	"math"
	"slices"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// Progress is the read state of one partition. ReadBatch returns a new Progress and does not modify its argument.
type Progress struct {
	// Cursors has one entry for each of ValueTypes, in that order.
	Cursors []Cursor
	// backlog is the last count of the records after each cursor, or nil if that is stale.
	backlog []streamBacklog
	scope   searchScope
}

// NewProgress starts from the stored cursors. A stream without one starts at the beginning.
func NewProgress(partition int, stored []Cursor) Progress {
	cursors := make([]Cursor, len(record.ValueTypes))
	for i, valueType := range record.ValueTypes {
		stream := Stream{partition, valueType}
		cursors[i] = Cursor{Stream: stream}
		if at := slices.IndexFunc(stored, func(cursor Cursor) bool { return cursor.Stream == stream }); at >= 0 {
			cursors[i] = stored[at]
		}
	}
	return Progress{Cursors: cursors}
}

// findUnreadStream returns the index of a stream that has a span to re-read, or -1.
func (p *Progress) findUnreadStream() int {
	return slices.IndexFunc(p.Cursors, func(cursor Cursor) bool { return cursor.CompleteThrough() < cursor.Position })
}

// selectStream returns the index of the stream with the lowest position among those with a backlog, or -1.
func (p *Progress) selectStream() int {
	best := -1
	for i, cursor := range p.Cursors {
		if p.backlog[i].records > 0 && (best < 0 || cursor.Position < p.Cursors[best].Position) {
			best = i
		}
	}
	return best
}

func (p *Progress) isDrained(stream int) bool {
	return p.backlog != nil && p.backlog[stream].isDrained()
}

// updateImportedThrough sets ImportedThrough on the cursors that differ from those in from.
// A stream without a backlog or an unread span does not limit the value.
func (p *Progress) updateImportedThrough(from Progress) {
	var newest int64
	through := int64(math.MaxInt64)
	for i, cursor := range p.Cursors {
		newest = max(newest, cursor.Position)
		if complete := cursor.CompleteThrough(); complete < cursor.Position || p.backlog[i].records > 0 {
			through = min(through, complete)
		}
	}
	for i := range p.Cursors {
		if !p.Cursors[i].Equal(from.Cursors[i]) {
			p.Cursors[i].ImportedThrough = min(newest, through)
		}
	}
}
