package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// maxSearchAttempts bounds the repetitions of a search during which the archiver copied one of its matches.
const maxSearchAttempts = 3

// SearchDistinct is Search, whose Query must be an elastic.Query, without the live copy of each match that the archiver
// has already copied. Hits, offsets, totals and aggregations therefore include such a document once. The archived copy
// is the one that is kept, because the live one can disappear at any time.
func (s *Searcher) SearchDistinct(ctx context.Context, search elastic.Search) (*elastic.SearchResult, error) {
	if !s.includesArchive(search) {
		return s.Search(ctx, search)
	}
	query, isQuery := search.Query.(elastic.Query)
	if !isQuery {
		return nil, fmt.Errorf("search distinct documents: Query has the type %T instead of elastic.Query", search.Query)
	}
	copiedIDs, version, err := s.listCopiedMatches(ctx, query)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		search.Query = query
		if len(copiedIDs) > 0 {
			search.Query = elastic.And(query, elastic.Not(elastic.And(elastic.Term("_index", s.aliases.Live()), elastic.IDs(copiedIDs...))))
		}
		result, err := s.Search(ctx, search)
		if err != nil || attempt == maxSearchAttempts {
			return result, err
		}
		latestIDs, latestVersion, err := s.listCopiedMatches(ctx, query)
		if err != nil || latestVersion == version && slices.Equal(latestIDs, copiedIDs) {
			return result, err
		}
		copiedIDs, version = latestIDs, latestVersion
	}
}

// listCopiedMatches returns the _ids of the archived matches of query whose move is unfinished, and the version of the
// list of unfinished moves.
func (s *Searcher) listCopiedMatches(ctx context.Context, query elastic.Query) (storedIDs []string, version elastic.Version, err error) {
	var moves openMoves
	if version, err = s.state.Load(ctx, openMovesStateID, &moves); err != nil {
		return nil, version, err
	}
	movingIDs, err := s.listMovingInstances(ctx, moves)
	if err != nil {
		return nil, version, err
	}
	for chunk := range slices.Chunk(movingIDs, maxTermCount) {
		copied, err := s.listStoredIDs(ctx, []string{s.aliases.Archive()}, elastic.And(query, belongsToInstances(chunk)))
		if err != nil {
			return nil, version, err
		}
		storedIDs = append(storedIDs, copied...)
	}
	slices.Sort(storedIDs)
	return storedIDs, version, nil
}
