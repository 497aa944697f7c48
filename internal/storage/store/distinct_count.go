package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

const (
	openMovesStateID = "archive-moves"
	// maxTermCount is below the cluster's default limit of 65,536 values in one terms clause.
	maxTermCount = 60_000
	// maxCountAttempts bounds the repetitions of a count during which the archiver began or ended a move.
	maxCountAttempts = 2
)

// openMoves maps each partition with an unfinished move to the latest end time of the move's instances.
type openMoves struct {
	LatestEndByPartition map[int]time.Time `json:"partitions"`
}

// BeginMove records that the live instances of partition that ended by latestEnd may also be in a dated index.
func (s *ArchiveStore) BeginMove(ctx context.Context, partition int, latestEnd time.Time) error {
	return s.state.Update(ctx, openMovesStateID, func(moves *openMoves) error {
		moves.LatestEndByPartition = maps.Collect(maps.All(moves.LatestEndByPartition))
		if latestEnd.After(moves.LatestEndByPartition[partition]) {
			moves.LatestEndByPartition[partition] = latestEnd
		}
		return nil
	})
}

// RefreshAfterOpenMove makes the copies of an unfinished move of partition searchable, if it has one.
func (s *ArchiveStore) RefreshAfterOpenMove(ctx context.Context, partition int) error {
	var moves openMoves
	if _, err := s.state.Load(ctx, openMovesStateID, &moves); err != nil || moves.LatestEndByPartition[partition].IsZero() {
		return err
	}
	return s.indices.refreshReadable(ctx, s.indices.archivePattern())
}

// EndMove reverts BeginMove. Call it after the deletions from the live index are visible to searches.
func (s *ArchiveStore) EndMove(ctx context.Context, partition int, latestEnd time.Time) error {
	return s.state.Update(ctx, openMovesStateID, func(moves *openMoves) error {
		if !moves.LatestEndByPartition[partition].After(latestEnd) {
			delete(moves.LatestEndByPartition, partition)
		}
		return nil
	})
}

// CountDistinct returns the number of matches of each search, whose Query must be an elastic.Query. A document that
// is both in the live index and in the archive, because the archiver is moving it, counts once.
func (s *Searcher) CountDistinct(ctx context.Context, searches []elastic.Search) ([]int64, error) {
	if !slices.ContainsFunc(searches, s.includesArchive) {
		return s.countMatches(ctx, searches, nil)
	}
	var moves openMoves
	version, err := s.state.Load(ctx, openMovesStateID, &moves)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		movingIDs, err := s.listMovingInstances(ctx, moves)
		if err != nil {
			return nil, err
		}
		counts, err := s.countMatches(ctx, searches, movingIDs)
		if err != nil || attempt == maxCountAttempts {
			return counts, err
		}
		moves = openMoves{}
		if latestVersion, err := s.state.Load(ctx, openMovesStateID, &moves); err != nil || latestVersion == version {
			return counts, err
		}
	}
}

// listMovingInstances returns a superset of the instances that have documents in two indices.
func (s *Searcher) listMovingInstances(ctx context.Context, moves openMoves) (instanceIDs []string, err error) {
	for partitions := range slices.Chunk(slices.Collect(maps.Keys(moves.LatestEndByPartition)), maxPartitionsPerQuery) {
		var isMoving []elastic.Query
		for _, partition := range partitions {
			hasEnded := elastic.Range("endDate", elastic.Bounds{LTE: moves.LatestEndByPartition[partition].UnixMilli()})
			isMoving = append(isMoving, elastic.And(elastic.Term("partitionId", partition), hasEnded))
		}
		storedIDs, err := s.listStoredIDs(ctx, []string{s.aliases.Live()}, elastic.And(isInstance, elastic.Or(isMoving...)))
		if err != nil {
			return nil, err
		}
		for chunk := range slices.Chunk(storedIDs, maxTermCount) {
			if len(storedIDs) > maxTermCount {
				// Most of so many have not been copied yet. An instance's own document is copied before its others.
				if chunk, err = s.listStoredIDs(ctx, []string{s.aliases.Archive()}, elastic.IDs(chunk...)); err != nil {
					return nil, err
				}
			}
			for _, storedID := range chunk {
				instanceIDs = append(instanceIDs, parseInstanceID(storedID))
			}
		}
	}
	return instanceIDs, nil
}

// countMatches lists the matches that belong to movingIDs, and lets the cluster count all others.
func (s *Searcher) countMatches(ctx context.Context, searches []elastic.Search, movingIDs []string) ([]int64, error) {
	var isMoving []elastic.Query
	for chunk := range slices.Chunk(movingIDs, maxTermCount) {
		isMoving = append(isMoving, belongsToInstances(chunk))
	}
	counts, countSearches := make([]int64, len(searches)), slices.Clone(searches)
	for i, search := range searches {
		countSearches[i].Size, countSearches[i].TrackTotalHits = 0, true
		if len(movingIDs) == 0 || !s.includesArchive(search) {
			continue
		}
		query, isQuery := search.Query.(elastic.Query)
		if !isQuery {
			return nil, fmt.Errorf("count matches: Query has the type %T instead of elastic.Query", search.Query)
		}
		storedIDs, err := s.listStoredIDs(ctx, search.Indices, elastic.And(query, elastic.Or(isMoving...)))
		if err != nil {
			return nil, err
		}
		counts[i], countSearches[i].Query = int64(len(storedIDs)), elastic.And(query, elastic.Not(isMoving...))
	}
	results, err := s.MultiSearch(ctx, countSearches)
	if err != nil {
		return nil, fmt.Errorf("count matches: %w", err)
	}
	for i, result := range results {
		counts[i] += result.Hits.Total.Value
	}
	return counts, nil
}

// listStoredIDs returns the distinct _ids of the matches of query.
func (s *Searcher) listStoredIDs(ctx context.Context, indices []string, query elastic.Query) (storedIDs []string, err error) {
	search := elastic.Search{
		Indices: indices, Query: query, Size: elastic.DefaultResultWindow, Source: false,
		Sort: []elastic.Sort{elastic.Ascending("id"), elastic.Ascending("kind")},
	}
	for hits, err := range s.SearchPages(ctx, search) {
		if err != nil {
			return nil, fmt.Errorf("list the documents that are being archived: %w", err)
		}
		for _, hit := range hits {
			storedIDs = append(storedIDs, hit.ID)
		}
	}
	return slices.Compact(storedIDs), nil
}
