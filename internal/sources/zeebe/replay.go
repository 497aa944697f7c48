package zeebe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// FindImportedPositions returns, for each cursor of a partition, the position up to which every record that the source
// holds now has been read.
func (s *Source) FindImportedPositions(ctx context.Context, cursors []Cursor) ([]int64, error) {
	progress := Progress{Cursors: CloneCursors(cursors)}
	if err := s.refreshProgress(ctx, &progress, refreshOptions{notBefore: time.Now(), countsBacklog: true}); err != nil {
		return nil, err
	}
	positions := make([]int64, len(cursors))
	for i, cursor := range progress.Cursors {
		positions[i] = cursor.CompleteThrough()
		if cursors[i].NewestTimestamp == 0 {
			positions[i] = cursor.Position // The copy from Tasklist has replayed the records up to its cursor.
		}
	}
	return positions, nil
}

// PadPositions returns positions with an entry for each of ValueTypes. A checkpoint of an earlier release has fewer.
func PadPositions(positions []int64) []int64 {
	padded := make([]int64, len(record.ValueTypes))
	copy(padded, positions)
	return padded
}

// ReplayBatch reads a partition by position, each stream from reached up to limits. Both have an entry for each of
// ValueTypes. Unless it fails it advances reached, and sets CaughtUp when every stream is at its limit.
func (s *Source) ReplayBatch(ctx context.Context, partition int, reached, limits []int64) (*Batch, error) {
	batch, next := &Batch{}, slices.Clone(reached)
	for startTime := time.Now(); batch.hasCapacity(startTime); {
		lowest := -1
		for i := range next {
			if next[i] < limits[i] && (lowest < 0 || next[i] < next[lowest]) {
				lowest = i
			}
		}
		if lowest < 0 {
			batch.CaughtUp = true
			break
		}
		var err error
		request := windowRequest{stream: Stream{partition, record.ValueTypes[lowest]}, after: Offset{Position: next[lowest]}, through: limits[lowest]}
		if _, next[lowest], err = s.readRange(ctx, batch, request, "by position"); err != nil {
			return nil, err
		}
	}
	copy(reached, next)
	return batch, nil
}

// FindPositionsBefore returns, for each of ValueTypes, the position that precedes the partition's first record with
// a timestamp of since or later. For a stream that has none up to its entry in limits, it returns that entry.
// Timestamps need not increase with positions, so older records may follow.
func (s *Source) FindPositionsBefore(ctx context.Context, partition int, since time.Time, limits []int64) ([]int64, error) {
	query := elastic.And(matchPositions(partition, 0, 0), elastic.Range("timestamp", elastic.Bounds{GTE: since.UnixMilli()}))
	searches := make([]elastic.Search, len(record.ValueTypes))
	for i, valueType := range record.ValueTypes {
		searches[i] = s.newSearch(valueType, query)
		searches[i].Size, searches[i].Source, searches[i].Sort = 1, false, sortByOffset("asc")[:1]
	}
	results, err := s.client.MultiSearch(ctx, searches)
	if err != nil {
		return nil, fmt.Errorf("find the first records since %s: %w", since.Format(time.RFC3339), err)
	}
	positions := make([]int64, len(results))
	for i, result := range results {
		positions[i] = limits[i]
		if len(result.Hits.Hits) == 0 {
			continue
		}
		first, err := parseOffset(result.Hits.Hits[0])
		if err != nil {
			return nil, err
		}
		positions[i] = min(first.Position-1, limits[i])
	}
	return positions, nil
}
