package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// A terms aggregation lists a few keys. It is unsuitable for many: the cluster limits its buckets, and each further page
// would visit all remaining matches again. A script therefore collects a long list, in one pass. Pages are
// read only if the cluster rejects the script.

// The default limits of probeKeys: the keys in total, and the matches in one shard.
const defaultMaxProbeKeyCount, maxProbeShardMatchCount = 4096, 256

var errTooManyKeys = newRequestError(ReasonLimitExceeded, "a condition on related documents selects more than %d keys: add a more selective condition", MaxJoinKeyCount)

// listKeys returns the distinct values of the keyword field among the documents that match clauses.
func (r *Reader) listKeys(ctx context.Context, includeArchive bool, field string, clauses ...elastic.Query) (keySet, error) {
	query := elastic.And(clauses...)
	keys, isComplete, err := r.probeKeys(ctx, includeArchive, field, query)
	if err != nil || isComplete {
		return keys, err
	}
	matchCount, err := r.countUpTo(ctx, includeArchive, query, r.maxJoinKeyCount+1)
	if err != nil {
		return nil, err
	}
	located, err := r.scanKeys(ctx, includeArchive, field, query, matchCount)
	return located.toSet(), err
}

// probeKeys is listKeys for few matches. It stops early, and reports false, if there are many.
func (r *Reader) probeKeys(ctx context.Context, includeArchive bool, field string, query elastic.Query) (_ keySet, isComplete bool, err error) {
	search := r.newSearch(includeArchive, 0, query)
	search.TerminateAfter = maxProbeShardMatchCount
	return r.readKeyPage(ctx, search, field, r.maxProbeKeyCount)
}

// readKeyPage returns the first size distinct values of field among the matches of search. isComplete reports that there
// is no other.
func (r *Reader) readKeyPage(ctx context.Context, search elastic.Search, field string, size int) (_ keySet, isComplete bool, err error) {
	groups := groupBy(field, nil)
	groups.Terms.Size = size
	search.Aggregations = map[string]groupAggregation{"groups": groups}
	search.RequestCache = new(false) // A condition is rarely repeated, and caching its keys costs a third of the search.
	result, err := r.client.Search(ctx, search)
	if err != nil {
		return nil, false, fmt.Errorf("list the values of %s: %w", field, err)
	}
	var root groupBucket
	err = result.DecodeAggregations(&root)
	keys := mapSlice(root.Groups.Buckets, getBucketKey)
	return keys, !result.TerminatedEarly && len(keys) < size, err
}

// readKeyPages is listKeys without a script. It stops after the page that exceeds r.maxJoinKeyCount.
func (r *Reader) readKeyPages(ctx context.Context, includeArchive bool, field string, query elastic.Query) (keys keySet, _ error) {
	for remaining := query; ; remaining = elastic.And(query, elastic.Range(field, elastic.Bounds{GT: keys[len(keys)-1]})) {
		page, isComplete, err := r.readKeyPage(ctx, r.newSearch(includeArchive, 0, remaining), field, r.keyPageSize)
		keys = append(keys, page...)
		if err != nil || isComplete || len(keys) > r.maxJoinKeyCount {
			return keys, err
		}
	}
}

// countUpTo returns the number of matches of query, or limit if that is lower.
func (r *Reader) countUpTo(ctx context.Context, includeArchive bool, query elastic.Query, limit int) (int, error) {
	search := r.newSearch(includeArchive, 0, query)
	search.TrackTotalHits, search.RequestCache = limit, new(false)
	result, err := r.client.Search(ctx, search)
	if err != nil {
		return 0, fmt.Errorf("count matches: %w", err)
	}
	return min(int(result.Hits.Total.Value), limit), nil
}

// keyAggregation is a cardinality or a scripted_metric aggregation.
type keyAggregation struct {
	Cardinality *elastic.Field  `json:"cardinality,omitzero"`
	Script      *scriptedMetric `json:"scripted_metric,omitzero"`
}

type scriptedMetric struct {
	Parameters scriptParameters `json:"params"`
	Init       string           `json:"init_script"`
	Map        string           `json:"map_script"`
	Combine    string           `json:"combine_script"`
	Reduce     string           `json:"reduce_script"`
}

// shardKeys is the result of newKeyCollector for one shard. It is empty for a shard without a match.
type shardKeys struct {
	Index string   `json:"index"`
	Keys  []string `json:"keys"`
}

func newKeyCollector(field string) keyAggregation {
	return keyAggregation{Script: &scriptedMetric{
		Parameters: scriptParameters{Field: field},
		Init:       "state.keys = new HashSet();",
		Map: `def values = doc[params.field];
if (values.size() > 0) { state.keys.add(values.value); }
if (state.index == null) { state.index = doc['_index'].value; }`,
		Combine: "return ['index': state.index, 'keys': new ArrayList(state.keys)];",
		Reduce:  "return states;",
	}}
}

// scanKeys is listKeys for a query that has matchCount matches. A matchCount above MaxJoinKeyCount may be a lower bound.
func (r *Reader) scanKeys(ctx context.Context, includeArchive bool, field string, query elastic.Query, matchCount int) (locatedKeys, error) {
	search := r.newSearch(includeArchive, 0, query)
	search.RequestCache = new(false)
	if matchCount > r.maxJoinKeyCount {
		estimate, err := r.computeMetric[int](ctx, search, keyAggregation{Cardinality: &elastic.Field{Field: field}})
		// The estimate's error is a few percent. It keeps the cluster from collecting a list that would be rejected.
		if err != nil || estimate > r.maxJoinKeyCount+r.maxJoinKeyCount/10 {
			return locatedKeys{}, cmp.Or(err, errTooManyKeys)
		}
	}
	located, err := r.collectKeys(ctx, search, field)
	if mayBeScriptRejection(err) {
		located.unrestricted, err = r.readKeyPages(ctx, includeArchive, field, query)
	}
	if err == nil && matchCount > r.maxJoinKeyCount && len(located.toSet()) > r.maxJoinKeyCount {
		return locatedKeys{}, errTooManyKeys
	}
	return located, err
}

// collectKeys returns the distinct values of field among the matches of search, which a script collects.
func (r *Reader) collectKeys(ctx context.Context, search elastic.Search, field string) (locatedKeys, error) {
	located := locatedKeys{archived: map[string][]string{}}
	// The archive is read second, because a document is searchable there before it is deleted from the live index.
	for _, alias := range search.Indices {
		search.Indices = []string{alias}
		shards, err := r.computeMetric[[]shardKeys](ctx, search, newKeyCollector(field))
		if err != nil {
			return locatedKeys{}, fmt.Errorf("list the values of %s: %w", field, err)
		}
		for _, shard := range shards {
			if alias == r.aliases.Live() {
				located.unrestricted = append(located.unrestricted, shard.Keys...)
			} else if len(shard.Keys) > 0 {
				located.archived[shard.Index] = append(located.archived[shard.Index], shard.Keys...)
			}
		}
	}
	return located, nil
}

// mayBeScriptRejection reports whether err is an error response to a search. A missing Painless module, a setting that
// forbids a script and the compilation rate limit have no common status or type. An error with another cause recurs in
// the search without the script.
func mayBeScriptRejection(err error) bool {
	_, isResponse := errors.AsType[*elastic.Error](err)
	return isResponse
}
