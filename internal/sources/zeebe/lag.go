package zeebe

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// Lag describes the source records after one cursor.
type Lag struct {
	Records int64
	// Oldest is the timestamp of the oldest of those records, and Head the position of the last. Both are zero without any.
	Oldest time.Time
	Head   int64
}

// CountLags counts exactly, so its cost grows with the backlog. It returns one Lag for each cursor.
func (s *Source) CountLags(ctx context.Context, cursors []Cursor) ([]Lag, error) {
	return s.CountLagsUpTo(ctx, cursors, 0)
}

// CountLagsUpTo is CountLags at a bounded cost. A Lag of limit records or more describes only a part of its backlog.
func (s *Source) CountLagsUpTo(ctx context.Context, cursors []Cursor, limit int) ([]Lag, error) {
	searches := make([]elastic.Search, len(cursors))
	for i, cursor := range cursors {
		searches[i] = s.newCount(cursor.Type, matchPositions(cursor.Partition, cursor.Position, 0), true)
		searches[i].Size, searches[i].Source, searches[i].Sort = 1, false, sortByOffset("desc")[:1]
		searches[i].TerminateAfter = limit
		searches[i].Aggregations = map[string]elastic.Aggregation{"oldest": {Min: &elastic.Field{Field: "timestamp"}}}
	}
	results, err := s.client.MultiSearch(ctx, searches)
	if err != nil {
		return nil, fmt.Errorf("count the backlog: %w", err)
	}
	lags := make([]Lag, len(cursors))
	for i, result := range results {
		if len(result.Hits.Hits) == 0 {
			continue
		}
		var aggregations struct {
			Oldest metric `json:"oldest"`
		}
		if err := result.DecodeAggregations(&aggregations); err != nil {
			return nil, err
		}
		head, err := parseOffset(result.Hits.Hits[0])
		if err != nil {
			return nil, err
		}
		lags[i] = Lag{Records: result.Hits.Total.Value, Oldest: time.UnixMilli(int64(aggregations.Oldest.Value)), Head: head.Position}
	}
	return lags, nil
}

// CountUnread returns the number of records before the cursor that must be read again, and the timestamp of the newest
// record in their indices.
func (c Cursor) CountUnread() (recordCount int64, newest time.Time) {
	for _, index := range c.Indices {
		if _, unread := index.sumSpans(); unread > 0 {
			recordCount += unread
			if timestamp := time.UnixMilli(index.Reconciled.NewestTimestamp); timestamp.After(newest) {
				newest = timestamp
			}
		}
	}
	return recordCount, newest
}
