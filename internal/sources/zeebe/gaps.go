package zeebe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/humanize"
)

const (
	// GapGracePeriod is how long a gap is not reported. Two indices refresh at different times, so a healthy source
	// shows short gaps when the exporter moves to a new index.
	GapGracePeriod = 2 * time.Second
	// LateRecordTimeout is how long a missing record is expected to appear. One that appears later is still imported.
	LateRecordTimeout = 10 * time.Minute

	maxGaps = 100
)

// Gap is a range of sequences that is missing between two records of the source.
type Gap struct {
	After   Offset `json:"after"`
	Before  Offset `json:"before"`
	Missing int64  `json:"missing"`
	// FoundAt is in epoch milliseconds.
	FoundAt int64 `json:"foundAt"`
}

// IsLost reports that the gap has been open for LateRecordTimeout.
func (g Gap) IsLost(now time.Time) bool { return elapsedSince(now, g.FoundAt) >= LateRecordTimeout }

func (g Gap) contains(position, sequence int64) bool {
	return position > g.After.Position && position < g.Before.Position && sequence > g.After.Sequence && sequence < g.Before.Sequence
}

// HasGapYoungerThan reports whether the stream has a gap that was found within the last maxAge.
func (c Cursor) HasGapYoungerThan(maxAge time.Duration, now time.Time) bool {
	return slices.ContainsFunc(c.Gaps, func(gap Gap) bool { return elapsedSince(now, gap.FoundAt) < maxAge })
}

// DescribeLosses describes the stream's missing records that were found at or after since, and that have been missing
// for GapGracePeriod if only sequences imply them.
func (c Cursor) DescribeLosses(since, now time.Time) (losses []string) {
	var missingCount int64
	for _, gap := range c.Gaps {
		if gap.FoundAt >= since.UnixMilli() && elapsedSince(now, gap.FoundAt) >= GapGracePeriod {
			missingCount += gap.Missing
		}
	}
	if missingCount > 0 {
		losses = append(losses, fmt.Sprintf("stream %s is missing %s", c.ID(), humanize.FormatCount(missingCount, "record")))
	}
	for _, index := range c.Indices {
		switch {
		case index.MissingSince == 0 || index.MissingSince < since.UnixMilli():
		case index.Uncounted:
			losses = append(losses, fmt.Sprintf("%s was deleted while closed, before stream %s could read it", index.Name, c.ID()))
		default:
			losses = append(losses, fmt.Sprintf("%s of stream %s disappeared from %s", humanize.FormatCount(index.Missing, "unread record"), c.ID(), index.Name))
		}
	}
	return losses
}

// AcknowledgeLosses forgets the stream's missing records, including those that only inventory reveals, and describes
// them. If they reappear in the source, they are still imported.
func (c *Cursor) AcknowledgeLosses(inventory *Inventory, now time.Time) (losses []string) {
	for i := range c.Indices {
		count := &c.Indices[i]
		if index, exists := inventory.find(c.Type, count.Name); exists && index.isSearchable() {
			count.updateMissing(index.partitions[c.Partition].Count, now)
		}
	}
	c.applyDeletions(inventory, now)
	losses = c.DescribeLosses(time.Time{}, now.Add(GapGracePeriod))
	c.Gaps, c.Indices = nil, slices.DeleteFunc(c.Indices, func(index IndexCount) bool { return index.Deleted })
	for i := range c.Indices {
		count := &c.Indices[i]
		count.Counted, count.Missing, count.MissingSince = count.Counted-count.Missing, 0, 0
	}
	return losses
}

// scanSequences lists the sequences that are missing between two records of a stream. Only an increase by more than 1
// is a gap. A repeated sequence and a restarted counter are not, and their positions are returned as irregular.
func (s *Source) scanSequences(ctx context.Context, stream Stream, from, to Offset, foundAt int64) (gaps []Gap, irregular []int64, err error) {
	previous := from
	visit := func(offset Offset) {
		if offset.Sequence == 0 || offset == previous {
			return
		}
		switch missing := offset.Sequence - previous.Sequence - 1; {
		case previous.Sequence == 0:
		case missing > 0:
			gaps = append(gaps, Gap{After: previous, Before: offset, Missing: missing, FoundAt: foundAt})
		case missing < 0:
			irregular = append(irregular, offset.Position)
		}
		previous = offset
	}
	search := s.newSearch(stream.Type, matchPositions(stream.Partition, from.Position, to.Position))
	search.StoredFields, search.Sort = "_none_", sortByOffset("asc")
	err = s.searchAllPages(ctx, search, elastic.DefaultResultWindow, func(hits []elastic.Hit) error {
		for _, hit := range hits {
			offset, err := parseOffset(hit)
			if err != nil {
				return err
			}
			visit(offset)
		}
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("find gaps in %s records: %w", stream.Type, err)
	}
	visit(to)
	return gaps, irregular, nil
}

// updateGaps recomputes the gaps that overlap the positions (after, through], which have just been re-read.
func (s *Source) updateGaps(ctx context.Context, cursor *Cursor, after, through int64) error {
	var remaining []Gap
	for _, gap := range cursor.Gaps {
		if gap.Before.Position <= after || gap.After.Position >= through {
			remaining = append(remaining, gap)
			continue
		}
		current, _, err := s.scanSequences(ctx, cursor.Stream, gap.After, gap.Before, gap.FoundAt)
		if err != nil {
			return err
		}
		remaining = append(remaining, current...)
	}
	cursor.Gaps = remaining
	cursor.compactGaps()
	return nil
}

// markFilledGaps marks the spans around each gap that the source has filled as unread, so that updateGaps runs again.
// The counts miss such a gap if its records were read, and their index was hidden or closed while the gap was computed.
func (s *Source) markFilledGaps(ctx context.Context, cursor *Cursor) error {
	if len(cursor.Gaps) == 0 || cursor.CompleteThrough() < cursor.Position {
		return nil
	}
	searches := make([]elastic.Search, len(cursor.Gaps))
	for i, gap := range cursor.Gaps {
		searches[i] = s.newCount(cursor.Type, matchPositions(cursor.Partition, gap.After.Position, gap.Before.Position-1), true)
	}
	results, err := s.client.MultiSearch(ctx, searches)
	if err != nil {
		return fmt.Errorf("count the %s records in gaps: %w", cursor.Type, err)
	}
	for i, gap := range cursor.Gaps {
		// A compacted gap contains records, and duplicates inflate the count, so only the sequences are conclusive.
		if results[i].Hits.Total.Value <= gap.Before.Sequence-gap.After.Sequence-1-gap.Missing {
			continue
		}
		current, _, err := s.scanSequences(ctx, cursor.Stream, gap.After, gap.Before, gap.FoundAt)
		if err != nil {
			return err
		}
		if sumMissing(current) < gap.Missing {
			cursor.markUnread(gap.After.Position, gap.Before.Position)
		}
	}
	return nil
}

func sumMissing(gaps []Gap) (missingCount int64) {
	for _, gap := range gaps {
		missingCount += gap.Missing
	}
	return missingCount
}

// markUnread marks the spans that have records, and overlap the positions (after, before), as unread.
func (c *Cursor) markUnread(after, before int64) {
	for _, index := range c.Indices {
		for i, span := range index.Spans {
			if !index.Unavailable && span.Count > 0 && span.Through > after && index.getSpanStart(i) < before {
				index.Spans[i].Unread = true
			}
		}
	}
}

// compactGaps merges the oldest gaps, preserving their total, until at most maxGaps remain.
func (c *Cursor) compactGaps() {
	for len(c.Gaps) > maxGaps {
		first, second := c.Gaps[0], c.Gaps[1]
		c.Gaps = c.Gaps[1:]
		c.Gaps[0] = Gap{first.After, second.Before, first.Missing + second.Missing, first.FoundAt}
	}
}
