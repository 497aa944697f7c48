package zeebe

import (
	"slices"
	"time"
)

// minSpanRecords is the size below which adjacent spans are always merged.
const minSpanRecords = 2000

// IndexCount accounts for one stream's records in one source index.
type IndexCount struct {
	Name string `json:"name"`
	// Spans cover the positions from 0 without holes. No record was seen between the last span and the cursor.
	Spans []Span `json:"spans,omitempty"`
	// NewestTimestamp is the latest timestamp of any record read from the index.
	NewestTimestamp int64 `json:"newestTimestamp,omitzero"`
	// Consumed is the highest sum that the spans have had, and Counted the highest count that the source has reported
	// beyond it. Neither decreases when records are deleted.
	Consumed int64 `json:"consumed,omitzero"`
	Counted  int64 `json:"counted,omitzero"`
	// Reconciled are the source's totals when the spans were last recounted.
	Reconciled recordTotals `json:"reconciled,omitzero"`
	// Missing is the number of records that were counted, and disappeared at MissingSince before they were read.
	Missing      int64 `json:"missing,omitzero"`
	MissingSince int64 `json:"missingSince,omitzero"`
	// Unavailable is set from when the index is found closed until it is open and re-read.
	Unavailable bool `json:"unavailable,omitzero"`
	// Uncounted is set while the index has only ever been seen closed, so that its number of records is unknown.
	Uncounted bool `json:"uncounted,omitzero"`
	// Deleted is set on an index that no longer exists. It is kept only if it had, or may have had, unread records.
	Deleted bool `json:"deleted,omitzero"`
}

// Span is the number of records that were read from an index after the previous span, up to position Through.
// A late record makes only its own span differ from the source, so only that span is re-read.
type Span struct {
	Through int64 `json:"through"`
	Count   int64 `json:"count"`
	// Unread marks a span that must be re-read. Its Count is then the number of records that the source reported.
	Unread bool `json:"unread,omitzero"`
}

func (c IndexCount) equal(other IndexCount) bool {
	return c.Name == other.Name && c.NewestTimestamp == other.NewestTimestamp && c.Consumed == other.Consumed && c.Counted == other.Counted &&
		c.Reconciled == other.Reconciled && c.Missing == other.Missing && c.Unavailable == other.Unavailable &&
		c.Uncounted == other.Uncounted && c.Deleted == other.Deleted && slices.Equal(c.Spans, other.Spans)
}

// sumSpans returns the number of records that have been read, and the number that wait to be re-read.
func (c IndexCount) sumSpans() (read, unread int64) {
	for _, span := range c.Spans {
		if span.Unread {
			unread += span.Count
		} else {
			read += span.Count
		}
	}
	return read, unread
}

func (c IndexCount) findUnreadSpan() int {
	return slices.IndexFunc(c.Spans, func(span Span) bool { return span.Unread })
}

// getSpanStart returns the position after which span i begins.
func (c IndexCount) getSpanStart(i int) int64 {
	if i == 0 {
		return 0
	}
	return c.Spans[i-1].Through
}

// matches reports that the records that were read are exactly those that totals describes.
func (c IndexCount) matches(totals recordTotals) bool {
	read, _ := c.sumSpans()
	return c.findUnreadSpan() < 0 && read == totals.Count && totals.NewestTimestamp <= c.NewestTimestamp
}

// countMissing returns the number of unread records that are lost if the index now has presentCount records.
func (c IndexCount) countMissing(presentCount int64) int64 {
	return max(c.Counted-max(c.Consumed, presentCount), 0)
}

func (c *IndexCount) updateMissing(presentCount int64, now time.Time) {
	if presentCount > c.Consumed {
		c.Counted = max(c.Counted, presentCount)
	}
	c.Missing = c.countMissing(presentCount)
	if c.Missing == 0 && (!c.Deleted || !c.Uncounted) {
		c.MissingSince = 0
	} else if c.MissingSince == 0 {
		c.MissingSince = now.UnixMilli()
	}
}

// appendSpan records the index's part of a window that ended at position through.
func (c *IndexCount) appendSpan(through int64, part windowPart) {
	c.Spans = append(c.Spans, Span{Through: through, Count: part.count})
	c.recordRead(part)
}

// markReread records that span i has been re-read up to position through. The remainder stays unread.
func (c *IndexCount) markReread(i int, through int64, part windowPart) {
	span := c.Spans[i]
	c.Spans[i] = Span{Through: through, Count: part.count}
	if through < span.Through {
		span.Count = max(span.Count-part.count, 0)
		c.Spans = slices.Insert(c.Spans, i+1, span)
	}
	c.recordRead(part)
}

func (c *IndexCount) recordRead(part windowPart) {
	read, _ := c.sumSpans()
	c.Consumed, c.NewestTimestamp = max(c.Consumed, read), max(c.NewestTimestamp, part.newestTimestamp)
	if c.Counted <= c.Consumed {
		c.Counted = 0
	}
	// Span sizes grow geometrically with age, so their number is logarithmic and a recent late record is cheap.
	c.mergeSpans(func(mergedCount, newerCount int64) bool { return mergedCount <= max(minSpanRecords, newerCount) })
}

// mergeSpans merges each adjacent pair of read spans that shouldMerge accepts, given the pair's number of records and
// that of all later spans.
func (c *IndexCount) mergeSpans(shouldMerge func(mergedCount, newerCount int64) bool) {
	var newerCount int64
	for i := len(c.Spans) - 1; i > 0; i-- {
		older, newer := c.Spans[i-1], c.Spans[i]
		if older.Unread || newer.Unread || !shouldMerge(older.Count+newer.Count, newerCount) {
			newerCount += newer.Count
			continue
		}
		c.Spans = slices.Replace(c.Spans, i-1, i+1, Span{Through: newer.Through, Count: older.Count + newer.Count})
	}
}
