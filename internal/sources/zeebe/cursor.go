package zeebe

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// Stream is the records of one type on one partition.
type Stream struct {
	Partition int              `json:"partitionId"`
	Type      record.ValueType `json:"aliasName"`
}

// ID is the id of the stream's cursor.
func (s Stream) ID() string { return strconv.Itoa(s.Partition) + "-" + string(s.Type) }

// Offset is the location of a record in its stream. Sequence is 0 for a record that has none.
type Offset struct {
	Position int64 `json:"position"`
	Sequence int64 `json:"sequence"`
}

// Cursor is the stored import progress of one stream. Timestamps are in epoch milliseconds.
type Cursor struct {
	Stream
	// Offset is the last record's position, and the last sequence seen.
	Offset
	IndexName string `json:"indexName"`
	// NewestTimestamp is the latest timestamp of any record read. It is 0 on a cursor that was copied from Tasklist.
	NewestTimestamp int64 `json:"newestTimestamp"`
	// ImportedThrough is a position up to which every stream of the partition had been imported when this cursor was saved.
	ImportedThrough int64 `json:"importedThrough"`
	Gaps            []Gap `json:"gaps,omitempty"`
	Consumption     `json:"consumption,omitzero"`
}

// Consumption records what a stream has read, so that it can be compared with what the source holds.
type Consumption struct {
	Indices []IndexCount `json:"indices,omitempty"`
	// Fingerprints identify the first and the most recent records around the stream's positions, in position order.
	Fingerprints []Fingerprint `json:"fingerprints,omitempty"`
	// Conflict stalls the partition until an operator acknowledges it.
	Conflict BrokerConflict `json:"conflict,omitzero"`
	// AcceptedTimestamp is the newest record timestamp that an operator has accepted as belonging to this broker.
	AcceptedTimestamp int64 `json:"acceptedTimestamp,omitzero"`
	// ReadAt is when the stream last read a record.
	ReadAt int64 `json:"readAt,omitzero"`
}

// CloneCursors returns a deep copy.
func CloneCursors(cursors []Cursor) []Cursor {
	clones := make([]Cursor, len(cursors))
	for i, cursor := range cursors {
		clones[i] = cursor.clone()
	}
	return clones
}

func (c Cursor) clone() Cursor {
	c.Gaps, c.Indices, c.Fingerprints = slices.Clone(c.Gaps), slices.Clone(c.Indices), slices.Clone(c.Fingerprints)
	for i := range c.Indices {
		c.Indices[i].Spans = slices.Clone(c.Indices[i].Spans)
	}
	return c
}

// Equal reports that both cursors would be stored identically.
func (c Cursor) Equal(other Cursor) bool {
	return c.Stream == other.Stream && c.Offset == other.Offset && c.ImportedThrough == other.ImportedThrough &&
		c.Conflict == other.Conflict && c.AcceptedTimestamp == other.AcceptedTimestamp && c.ReadAt == other.ReadAt &&
		slices.Equal(c.Gaps, other.Gaps) && slices.Equal(c.Fingerprints, other.Fingerprints) &&
		slices.EqualFunc(c.Indices, other.Indices, IndexCount.equal)
}

// findIndex returns the count of the index with that name, or nil.
func (c *Cursor) findIndex(name string) *IndexCount {
	if i, found := slices.BinarySearchFunc(c.Indices, name, compareIndexName); found {
		return &c.Indices[i]
	}
	return nil
}

// ensureIndex is findIndex, and adds an absent index. That invalidates pointers to the other elements of c.Indices.
func (c *Cursor) ensureIndex(name string) *IndexCount {
	i, found := slices.BinarySearchFunc(c.Indices, name, compareIndexName)
	if !found {
		c.Indices = slices.Insert(c.Indices, i, IndexCount{Name: name})
	}
	return &c.Indices[i]
}

func compareIndexName(index IndexCount, name string) int { return strings.Compare(index.Name, name) }

// advance moves the cursor past a window that began at it.
func (c *Cursor) advance(window *recordWindow, now time.Time) {
	for _, part := range window.indices {
		if index := c.findIndex(part.name); index == nil || len(index.Spans) == 0 {
			c.collapseInactiveIndices()
		}
		c.ensureIndex(part.name).appendSpan(window.last.Position, part)
	}
	c.Position, c.IndexName = window.last.Position, window.lastIndex
	if window.last.Sequence > 0 {
		c.Sequence = window.last.Sequence
	}
	c.recordRead(window, now)
}

func (c *Cursor) recordRead(window *recordWindow, now time.Time) {
	c.ReadAt = now.UnixMilli()
	for _, part := range window.indices {
		c.NewestTimestamp = max(c.NewestTimestamp, part.newestTimestamp)
	}
}

// collapseInactiveIndices keeps one span for each index that the stream has left, which bounds the size of the cursor.
func (c *Cursor) collapseInactiveIndices() {
	for i := range c.Indices {
		if c.Indices[i].Name != c.IndexName {
			c.Indices[i].mergeSpans(func(_, _ int64) bool { return true })
		}
	}
}

// findUnreadSpan returns the index and the number of a span that must be re-read. The index is nil if there is none.
func (c *Cursor) findUnreadSpan() (*IndexCount, int) {
	for i := range c.Indices {
		if span := c.Indices[i].findUnreadSpan(); span >= 0 {
			return &c.Indices[i], span
		}
	}
	return nil, 0
}

// CompleteThrough returns the position up to which the stream has read every record that was counted.
func (c Cursor) CompleteThrough() int64 {
	position := c.Position
	for _, index := range c.Indices {
		if span := index.findUnreadSpan(); span >= 0 {
			position = min(position, index.getSpanStart(span))
		}
	}
	return position
}

// AcceptBroker clears conflict. It accepts the source's record at the conflict's position, and any order of the timestamps
// up to now. The other fingerprints remain, so another broker's records that are still in the source raise a new conflict.
func (c *Cursor) AcceptBroker(conflict BrokerConflict, now time.Time) {
	c.Conflict, c.AcceptedTimestamp = BrokerConflict{}, max(c.AcceptedTimestamp, conflict.Timestamp, now.UnixMilli())
	c.Fingerprints = slices.DeleteFunc(c.Fingerprints, func(fingerprint Fingerprint) bool { return fingerprint.Position == conflict.Position })
}

func elapsedSince(now time.Time, epochMillis int64) time.Duration {
	return now.Sub(time.UnixMilli(epochMillis))
}
