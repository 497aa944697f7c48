package store

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// Searcher has the read methods of elastic.Client for the aliases Live, Archive and Definitions. It ignores
// Search.IgnoreMissing, and returns a MissingIndex instead of a result that lacks the documents of a deleted fixed index
// or of an unreadable index. It inspects the indices only after a search has failed.
type Searcher struct {
	client  *elastic.Client
	indices *IndexManager
	state   *StateStore
	aliases Aliases
}

// Search is elastic.Client.Search.
func (s *Searcher) Search(ctx context.Context, search elastic.Search) (result *elastic.SearchResult, err error) {
	err = s.runSearches(ctx, []elastic.Search{search}, func(searches []elastic.Search) (err error) {
		result, err = s.client.Search(ctx, searches[0])
		return err
	})
	return result, err
}

// MultiSearch is elastic.Client.MultiSearch.
func (s *Searcher) MultiSearch(ctx context.Context, searches []elastic.Search) (results []*elastic.SearchResult, err error) {
	err = s.runSearches(ctx, searches, func(searches []elastic.Search) (err error) {
		results, err = s.client.MultiSearch(ctx, searches)
		return err
	})
	return results, err
}

// SearchPages is elastic.Client.SearchPages.
func (s *Searcher) SearchPages(ctx context.Context, search elastic.Search) iter.Seq2[[]elastic.Hit, error] {
	return elastic.Paginate(ctx, search, s.Search)
}

// MultiGet is elastic.Client.MultiGet.
func (s *Searcher) MultiGet(ctx context.Context, alias string, ids []string, maxBytes int) ([]elastic.Hit, error) {
	hits, err := s.client.MultiGet(ctx, alias, ids, maxBytes)
	return hits, s.indices.explainFailure(ctx, err, alias)
}

// Refresh is elastic.Client.Refresh.
func (s *Searcher) Refresh(ctx context.Context, aliases ...string) error {
	return s.client.Refresh(ctx, aliases...)
}

// runSearches calls send with strict copies of searches, and again without the dated indices that they can omit.
func (s *Searcher) runSearches(ctx context.Context, searches []elastic.Search, send func([]elastic.Search) error) error {
	searches = slices.Clone(searches)
	for i := range searches {
		searches[i].IgnoreMissing = false
	}
	err := send(searches)
	if elastic.IsIndexMissing(err) && slices.ContainsFunc(searches, s.includesArchive) {
		// The alias of the archive exists only while a dated index does. A pattern may match no index.
		for i := range searches {
			searches[i] = s.replaceArchive(searches[i], s.aliases.Archive()+"_*")
		}
		err = send(searches)
	} else if IsUnreadable(err) && slices.ContainsFunc(searches, s.includesArchive) {
		if err := s.omitUnreadableArchives(ctx, searches); err != nil {
			return err
		}
		err = send(searches)
	}
	if err == nil {
		return nil
	}
	return s.indices.explainFailure(ctx, err, searches[0].Indices[0])
}

func (s *Searcher) includesArchive(search elastic.Search) bool {
	return slices.Contains(search.Indices, s.aliases.Archive())
}

func (s *Searcher) replaceArchive(search elastic.Search, patterns ...string) elastic.Search {
	if i := slices.Index(search.Indices, s.aliases.Archive()); i >= 0 {
		search.Indices = slices.Concat(search.Indices[:i], search.Indices[i+1:], patterns)
	}
	return search
}

// omitUnreadableArchives restricts searches to the readable dated indices. It fails if another one can hold a match.
func (s *Searcher) omitUnreadableArchives(ctx context.Context, searches []elastic.Search) error {
	availability, err := s.indices.checkArchiveAvailability(ctx)
	if err != nil {
		return err
	}
	required := availability.listRequired(time.Time{})
	for i, search := range searches {
		if s.includesArchive(search) && len(required) > 0 {
			query, _ := search.Query.(elastic.Query)
			isIndependent, err := s.isStoredElsewhere(ctx, listConfiningDocuments(query), availability, required)
			if err != nil {
				return err
			}
			if !isIndependent {
				return required[0]
			}
		}
		searches[i] = s.replaceArchive(search, availability.readablePatterns...)
	}
	return nil
}

// listConfiningDocuments returns the _ids of documents whose instances contain every match of query, or nil if query
// can match in any instance.
func listConfiningDocuments(query elastic.Query) []string {
	if query.IDs != nil {
		return query.IDs.Values
	}
	if query.Bool == nil {
		return nil
	}
	var kind projection.Kind
	for _, clause := range query.Bool.Filter {
		if value, hasKind := clause.Term["kind"].(projection.Kind); hasKind {
			kind = value
		}
		for field, owner := range map[string]projection.Kind{"processInstanceId": projection.KindProcessInstance, "taskId": projection.KindTask, "id": kind} {
			ids, _ := clause.Terms[field].([]string)
			if id, isTerm := clause.Term[field].(string); isTerm {
				ids = []string{id}
			}
			if len(ids) > 0 && owner != "" {
				return toStoredIDs(owner, ids)
			}
		}
		if storedIDs := listConfiningDocuments(clause); storedIDs != nil {
			return storedIDs
		}
	}
	return nil
}

// isStoredElsewhere reports whether each of storedIDs is in a readable index, and none of their instances can have
// documents in one of the unreadable indices.
func (s *Searcher) isStoredElsewhere(ctx context.Context, storedIDs []string, availability archiveAvailability, unreadable []MissingIndex) (bool, error) {
	indices := append([]string{s.aliases.Live()}, availability.readablePatterns...)
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(storedIDs))), elastic.DefaultResultWindow/2) {
		found, err := s.client.Search(ctx, elastic.Search{Indices: indices, Query: elastic.IDs(chunk...), Size: 2 * len(chunk), Source: []string{"processInstanceId"}})
		if err != nil {
			return false, s.indices.explainFailure(ctx, err, s.aliases.Live())
		}
		instanceByDocument := map[string]string{}
		for _, hit := range found.Hits.Hits {
			var header projection.Header
			if jsoncodec.Unmarshal(hit.Source, &header) == nil {
				instanceByDocument[hit.ID] = header.ProcessInstanceID
			}
		}
		if len(instanceByDocument) < len(chunk) {
			return false, nil
		}
		query := elastic.And(matchInstanceDocuments(slices.Collect(maps.Values(instanceByDocument))), availability.matchPossibleMembers(unreadable))
		members, err := s.client.Search(ctx, elastic.Search{Indices: indices, Query: query, Size: 1, Source: false})
		if err != nil || len(members.Hits.Hits) > 0 {
			return false, err
		}
	}
	return len(storedIDs) > 0, nil
}
