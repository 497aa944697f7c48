package zeebe

import (
	"context"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// backlogCountLimit keeps the cost of a count from growing with the backlog.
const backlogCountLimit = 10_000

// streamBacklog is the number of records after a cursor, or a lower bound.
type streamBacklog struct {
	records      int64
	isLowerBound bool
}

// consume subtracts the window that follows after. It counts each sequence once, because a record that was exported
// again after the count would otherwise stand in for an unread one.
func (b *streamBacklog) consume(window *recordWindow, after Offset) {
	distinctCount := window.count
	if sequenceCount := window.countSequences(after); sequenceCount > 0 {
		distinctCount = min(distinctCount, sequenceCount)
	}
	if window.count == 0 || b.isLowerBound && !window.isFull {
		b.records = 0
	} else if !b.isLowerBound {
		b.records = max(b.records-distinctCount, 0)
	}
}

// isDrained reports that every record of an exact count has been read.
func (b streamBacklog) isDrained() bool { return b.records == 0 && !b.isLowerBound }

// countBacklog counts the records after each cursor in one request. It takes the count of an old index that the cursor
// has not reached from the inventory.
func (s *Source) countBacklog(ctx context.Context, progress Progress) ([]streamBacklog, error) {
	searches, backlog := make([]elastic.Search, len(progress.Cursors)), make([]streamBacklog, len(progress.Cursors))
	for i, cursor := range progress.Cursors {
		searches[i] = s.newCount(cursor.Type, matchPositions(cursor.Partition, cursor.Position, 0), backlogCountLimit)
		selection := s.selectIndices(progress.scope, cursor.Position, cursor)
		searches[i].Indices = selection.recent
		for _, index := range selection.old {
			if index.first > cursor.Position {
				backlog[i].records += index.recordCount
			} else if index.last > cursor.Position {
				searches[i].Indices = append(searches[i].Indices, index.name)
			}
		}
	}
	results, err := s.client.MultiSearch(ctx, searches)
	if err != nil {
		return nil, fmt.Errorf("count the backlog: %w", err)
	}
	for i, result := range results {
		backlog[i] = streamBacklog{records: backlog[i].records + result.Hits.Total.Value, isLowerBound: result.Hits.Total.Relation == "gte"}
	}
	return backlog, nil
}
