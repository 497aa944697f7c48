// Package query searches live and archived tasks and process data, and joins them with their names, forms, variables and incidents.
// Every method with a caller parameter applies that caller's access rule.
package query

import (
	"context"
	"errors"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// NotFoundError describes a resource that does not exist, or belongs to a tenant that the caller may not access.
type NotFoundError string

func (n NotFoundError) Error() string { return string(n) + " was not found" }

// ErrForbidden means that the task is in the caller's tenant, but the caller is neither its assignee nor a candidate.
var ErrForbidden = errors.New("the task is neither assigned nor offered to you")

// ErrTooLarge means that a request needs more than MaxReadBytes of data.
var ErrTooLarge = elastic.ErrResponseTooLarge

const (
	nameCacheSize          = 4096
	rangeEstimateCacheSize = 16384
	// batchSize is the maximum number of hits of one search.
	batchSize = 1000
	// maxPageBytes is the size to which the pages of a long list adapt.
	maxPageBytes = 4 << 20
	// MaxReadBytes limits the data that one step loads, whether or not its context has a memory budget.
	MaxReadBytes = 128 << 20
)

// Reader is safe for concurrent use.
type Reader struct {
	client         *store.Searcher
	aliases        store.Aliases
	writer         *store.Writer
	projector      projection.Projector
	nameCache      *lru.Cache[string, *definitionNames]
	processCache   *lru.Cache[string, *projection.Process]
	rangeEstimates *lru.Cache[uint64, sortRangeEstimate]
	// maxProbeKeyCount is the number of keys from which a script lists them, and maxJoinKeyCount is MaxJoinKeyCount.
	maxProbeKeyCount, maxJoinKeyCount int
	// keyPageSize is the number of keys in one search of readKeyPages.
	keyPageSize int
	// repetitionPageSize is the mean number of element instances in one search of countInstancesByElement.
	repetitionPageSize int
	// joinWindowSize is the number of items that the searches in window.go join first.
	joinWindowSize int
	// rareValueLimit is the highest match count for which a variable filter lists the process instances.
	rareValueLimit int
	maxBytes       int
}

// NewReader returns a Reader of the indices of documents. It does not contact the cluster.
func NewReader(documents *store.Store, projector projection.Projector) *Reader {
	// lru.New fails only for a size below 1.
	nameCache, _ := lru.New[string, *definitionNames](nameCacheSize)
	processCache, _ := lru.New[string, *projection.Process](nameCacheSize)
	rangeEstimates, _ := lru.New[uint64, sortRangeEstimate](rangeEstimateCacheSize)
	return &Reader{
		client: documents.Searcher, aliases: documents.Aliases, writer: documents.Writer, projector: projector,
		nameCache: nameCache, processCache: processCache, rangeEstimates: rangeEstimates, rareValueLimit: defaultRareValueLimit, maxBytes: MaxReadBytes,
		joinWindowSize: defaultJoinWindowSize, maxProbeKeyCount: defaultMaxProbeKeyCount, maxJoinKeyCount: MaxJoinKeyCount,
		keyPageSize: maxGroupCount, repetitionPageSize: maxGroupCount / 2,
	}
}

// GetTask returns the current state of a task, even if it is not searchable yet.
func (r *Reader) GetTask(ctx context.Context, caller access.Principal, id string) (*projection.Task, error) {
	task, err := r.GetDocument[projection.Task](ctx, projection.KindTask, id)
	switch {
	case err != nil:
		return nil, err
	case task == nil || !caller.CanAccessTenant(task.TenantID):
		return nil, NotFoundError(fmt.Sprintf("task with id %.40s", id))
	case !caller.CanAccessTask(task):
		return nil, ErrForbidden
	}
	return task, nil
}

// document is a pointer to one of the projection's types.
type document[T any] interface {
	*T
	projection.Document
}

// GetDocument returns the current state of a live or archived document, or nil. It applies no access rule.
func (r *Reader) GetDocument[T any, D document[T]](ctx context.Context, kind projection.Kind, id string) (D, error) {
	ids, isDefinition := []string{projection.StoredID(kind, id)}, slices.Contains(projection.DefinitionKinds, kind)
	index := r.aliases.Live()
	if isDefinition {
		index = r.aliases.Definitions()
	}
	hits, err := r.client.MultiGet(ctx, index, ids, 0)
	if err != nil {
		return nil, fmt.Errorf("get a %s: %w", kind, err)
	}
	hits = slices.DeleteFunc(hits, func(hit elastic.Hit) bool { return !hit.Exists() })
	// The archive is read second, because a document is searchable there before it is deleted from the live index.
	if len(hits) == 0 && !isDefinition {
		archived, err := r.client.Search(ctx, elastic.Search{
			Indices: []string{r.aliases.Archive()}, IgnoreMissing: true, Query: elastic.IDs(ids...), Size: 2,
		})
		if err != nil {
			return nil, fmt.Errorf("get a %s: %w", kind, err)
		}
		hits = archived.Hits.Hits
	}
	found, err := decodeHits[T, D](hits)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// decodeHits preserves the order of hits, and merges the two copies of a document that is being archived.
func decodeHits[T any, D document[T]](hits []elastic.Hit) ([]D, error) {
	documents, indexByID := make([]D, 0, len(hits)), make(map[string]int, len(hits))
	for _, hit := range hits {
		decoded := D(new(T))
		if jsoncodec.Unmarshal(hit.Source, decoded) != nil {
			return nil, fmt.Errorf("document %s in index %s cannot be decoded: run `tidemark verify --repair`", hit.ID, hit.Index)
		}
		if index, seen := indexByID[hit.ID]; seen {
			projection.Merge(decoded, documents[index])
			continue
		}
		indexByID[hit.ID] = len(documents)
		documents = append(documents, decoded)
	}
	return documents, nil
}

// newSearch returns a search of the live index and, if includeArchive is set, of the archive.
func (r *Reader) newSearch(includeArchive bool, size int, clauses ...elastic.Query) elastic.Search {
	search := elastic.Search{Indices: []string{r.aliases.Live()}, Query: elastic.And(clauses...), Size: size, MaxBytes: r.maxBytes}
	if includeArchive {
		search.Indices, search.IgnoreMissing = append(search.Indices, r.aliases.Archive()), true
	}
	return search
}

// findFirst returns the first match of search, or nil.
func (r *Reader) findFirst[T any, D document[T]](ctx context.Context, search elastic.Search) (D, error) {
	result, err := r.client.Search(ctx, search)
	if err != nil {
		return nil, err
	}
	found, err := decodeHits[T, D](result.Hits.Hits)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// searchFirstPage returns all matches of search if they fit in one unsorted page, and otherwise reports false.
func (r *Reader) searchFirstPage[T any, D document[T]](ctx context.Context, search elastic.Search) (_ []D, isComplete bool, err error) {
	search.Size, search.Sort, search.MaxBytes = batchSize, elastic.IndexOrder(), min(maxPageBytes, r.maxBytes)
	result, err := r.client.Search(ctx, search)
	switch {
	case errors.Is(err, elastic.ErrResponseTooLarge):
		return nil, false, nil
	case err != nil:
		return nil, false, err
	case len(result.Hits.Hits) == batchSize:
		memory.Release(ctx, result.ResponseBytes)
		return nil, false, nil
	}
	documents, err := decodeHits[T, D](result.Hits.Hits)
	return documents, true, err
}

// searchAll returns all matches in unspecified order. It sorts only if they need more than one page.
func (r *Reader) searchAll[T any, D document[T]](ctx context.Context, search elastic.Search) ([]D, error) {
	documents, isComplete, err := r.searchFirstPage[T, D](ctx, search)
	if isComplete || err != nil {
		return documents, err
	}
	search.Sort = []elastic.Sort{elastic.Ascending("id"), elastic.Ascending("kind"), elastic.Ascending("_index")}
	pager := elastic.NewPager(batchSize/4, batchSize, maxPageBytes)
	for byteCount := 0; byteCount <= r.maxBytes; {
		result, isFull, err := pager.Search(ctx, r.client, func(size int) elastic.Search {
			search.Size = size
			return search
		})
		if err != nil {
			return nil, err
		}
		page, err := decodeHits[T, D](result.Hits.Hits)
		if err != nil {
			return nil, err
		}
		// The two copies of a document that is being archived are adjacent, and may be on different pages.
		if last := len(documents) - 1; last >= 0 && len(page) > 0 && documents[last].Head().StoredID() == page[0].Head().StoredID() {
			projection.Merge(page[0], documents[last])
			page = page[1:]
		}
		documents = append(documents, page...)
		if !isFull {
			return documents, nil
		}
		search.SearchAfter, byteCount = result.Hits.Hits[len(result.Hits.Hits)-1].Sort, byteCount+result.ResponseBytes
	}
	return nil, ErrTooLarge
}

// searchByIDs returns the documents of kind that have one of ids, in unspecified order. source is as Search.Source.
// Each request has only as many ids as fit in one unsorted page of searchAll.
func (r *Reader) searchByIDs[T any, D document[T]](ctx context.Context, includeArchive bool, kind projection.Kind, ids []string, source any) (documents []D, _ error) {
	for chunk := range slices.Chunk(ids, batchSize-1) {
		search := r.newSearch(includeArchive, 0, matchKind(kind), elastic.Terms("id", chunk...))
		search.Source = source
		page, err := r.searchAll[T, D](ctx, search)
		if err != nil {
			return nil, err
		}
		documents = append(documents, page...)
	}
	return documents, nil
}

// findDistinct returns at most elastic.DefaultResultWindow distinct values of field among the matches of search.
func (r *Reader) findDistinct(ctx context.Context, search elastic.Search, field string) ([]string, error) {
	groups := groupBy(field, nil)
	groups.Terms.Size = elastic.DefaultResultWindow
	search.Aggregations = map[string]groupAggregation{"groups": groups}
	result, err := r.client.Search(ctx, search)
	if err != nil {
		return nil, err
	}
	var root groupBucket
	err = result.DecodeAggregations(&root)
	return mapSlice(root.Groups.Buckets, getBucketKey), err
}

func (r *Reader) countMatches(ctx context.Context, searches []elastic.Search) ([]int64, error) {
	results, err := r.client.MultiSearch(ctx, searches)
	if err != nil {
		return nil, fmt.Errorf("count matches: %w", err)
	}
	totals := make([]int64, len(results))
	for i, result := range results {
		totals[i] = result.Hits.Total.Value
	}
	return totals, nil
}

func matchKind(kind projection.Kind) elastic.Query { return elastic.Term("kind", kind) }
