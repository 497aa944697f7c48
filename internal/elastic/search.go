package elastic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"iter"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// DefaultResultWindow is the maximum number of hits per search, unless an index sets another limit.
const DefaultResultWindow = 10_000

// unsortedPreFilterShardCount is the number of shards from which an unsorted search first excludes those that cannot match.
const unsortedPreFilterShardCount int64 = 128

// Search is one search request.
type Search struct {
	Indices []string `json:"-"`
	// IgnoreMissing makes a missing index or alias count as an empty one.
	IgnoreMissing bool `json:"-"`
	// Preference, when set, makes all searches with the same value use the same copy of each shard.
	Preference string `json:"-"`
	// Routing, when set, restricts the search to the shards of the documents that were indexed with this value.
	Routing string `json:"-"`
	// RequestCache overrides whether each shard caches its result until its next refresh. By default it does so only
	// if Size is 0.
	RequestCache *bool `json:"-"`
	// MaxBytes, when set, turns a larger response into ErrResponseTooLarge.
	MaxBytes int `json:"-"`

	// Query is a Query, or a typed clause that this package lacks.
	Query      any    `json:"query,omitzero"`
	PostFilter *Query `json:"post_filter,omitzero"`
	// Aggregations is a map of Aggregation by name, or a typed equivalent.
	Aggregations any              `json:"aggs,omitzero"`
	From         int              `json:"from,omitzero"`
	Size         int              `json:"size"`
	Sort         []Sort           `json:"sort,omitempty"`
	SearchAfter  []jsontext.Value `json:"search_after,omitempty"`
	// Source is false or a list of fields; nil returns whole documents.
	Source any `json:"_source,omitzero"`
	// StoredFields is "_none_" for hits that hold only their sort values, which are far cheaper.
	StoredFields string `json:"stored_fields,omitempty"`
	// TrackTotalHits is true for an exact total, or the number at which counting may stop. Nil counts nothing.
	TrackTotalHits  any  `json:"track_total_hits"`
	IncludeVersions bool `json:"seq_no_primary_term,omitzero"`
	// TerminateAfter makes each shard stop after that many matches.
	TerminateAfter int `json:"terminate_after,omitzero"`
}

// Version identifies one state of a document, for compare-and-set. The zero Version means "absent".
type Version struct {
	SeqNo       int64 `json:"_seq_no"`
	PrimaryTerm int64 `json:"_primary_term"`
}

// Exists reports whether the version belongs to a stored document.
func (v Version) Exists() bool { return v.PrimaryTerm > 0 }

// Hit is one document of a response.
type Hit struct {
	Index  string         `json:"_index"`
	ID     string         `json:"_id"`
	Source jsontext.Value `json:"_source"`
	Sort   SortValues     `json:"sort"`
	Version
}

// Hits are the documents of a search or of a top_hits aggregation.
type Hits struct {
	Total struct {
		Value int64 `json:"value"`
		// Relation is "gte" when counting stopped early.
		Relation string `json:"relation"`
	} `json:"total"`
	Hits []Hit `json:"hits"`
}

// SearchResult is a complete response: no shard failed or timed out.
type SearchResult struct {
	Hits         Hits           `json:"hits"`
	Aggregations jsontext.Value `json:"aggregations"`
	// TerminatedEarly reports that a shard reached Search.TerminateAfter.
	TerminatedEarly bool `json:"terminated_early"`
	// ResponseBytes is the size of the response, which approximates the memory of its hits.
	ResponseBytes int `json:"-"`
}

// DecodeAggregations leaves out untouched when no index was searched.
func (r *SearchResult) DecodeAggregations(out any) error {
	if len(r.Aggregations) == 0 {
		return nil
	}
	return jsoncodec.DecodeDocument(r.Aggregations, out)
}

type shardSummary struct {
	Total      int `json:"total"`
	Successful int `json:"successful"`
	Failed     int `json:"failed"`
	Failures   []struct {
		Reason *Cause `json:"reason"`
	} `json:"failures"`
}

type searchResponse struct {
	SearchResult
	TimedOut bool         `json:"timed_out"`
	Shards   shardSummary `json:"_shards"`
	Status   int          `json:"status"`
	Cause    *Cause       `json:"error"`
}

func (r *searchResponse) decode(body []byte) error {
	sources, err := decodeWithoutSources(body, searchHitDepth, r)
	return errors.Join(err, sources.restoreAll(r.Hits.Hits))
}

func (r *searchResponse) validate() error {
	switch {
	case r.Cause != nil:
		return &Error{Status: r.Status, Cause: r.Cause}
	case r.TimedOut:
		return fmt.Errorf("the search timed out: %w", ErrPartialResponse)
	case len(r.Shards.Failures) > 0 && r.Shards.Failures[0].Reason != nil && r.Shards.Failures[0].Reason.Type != "no_shard_available_action_exception":
		return fmt.Errorf("a shard failed with %s: %w", r.Shards.Failures[0].Reason, ErrPartialResponse)
	case r.Shards.Successful < r.Shards.Total:
		return fmt.Errorf("%d of %d shards responded: %w", r.Shards.Successful, r.Shards.Total, errShardsNotStarted)
	case r.Shards.Failed > 0:
		return fmt.Errorf("%d shards failed: %w", r.Shards.Failed, ErrPartialResponse)
	}
	return nil
}

func (r *searchResponse) toResult(responseBytes int) (*SearchResult, error) {
	if err := r.validate(); err != nil {
		return nil, err
	}
	r.ResponseBytes = responseBytes
	return &r.SearchResult, nil
}

func (s Search) withDefaults() Search {
	if s.TrackTotalHits == nil {
		s.TrackTotalHits = false
	}
	return s
}

// Search returns an error that wraps ErrPartialResponse instead of a page that may lack documents.
func (c *Client) Search(ctx context.Context, search Search) (result *SearchResult, err error) {
	c.retryWhileShardsStart(ctx, []Search{search}, func() []error {
		result, err = c.searchOnce(ctx, search)
		return []error{err}
	})
	return result, err
}

func (c *Client) searchOnce(ctx context.Context, search Search) (*SearchResult, error) {
	maxBytes := cmp.Or(search.MaxBytes, MaxResponseBytes)
	if countIndicesInURL(search.Indices) < len(search.Indices) {
		// A multi-search has the index names in its body.
		responses, size, err := c.sendMultiSearch(ctx, []Search{search}, maxBytes)
		if err != nil {
			return nil, err
		}
		return responses[0].toResult(size)
	}
	request := esapi.SearchRequest{Index: search.Indices, Body: EncodeBody(search.withDefaults()), AllowPartialSearchResults: new(false), Preference: search.Preference, RequestCache: search.RequestCache}
	if search.Routing != "" {
		request.Routing = []string{search.Routing}
	}
	if search.IgnoreMissing {
		request.IgnoreUnavailable = new(true)
	}
	if search.TrackTotalHits == true && len(search.Sort) > 0 {
		// A sorted search first asks each shard for its range of values, but an exact total lets it skip none of them.
		request.PreFilterShardSize = new(unsortedPreFilterShardCount)
	}
	var response searchResponse
	size, err := c.send(ctx, request, maxBytes, response.decode)
	if err != nil {
		return nil, err
	}
	return response.toResult(size)
}

// MultiSearch runs the searches in one request and fails if any of them does.
func (c *Client) MultiSearch(ctx context.Context, searches []Search) ([]*SearchResult, error) {
	results, failures, err := c.MultiSearchEach(ctx, searches)
	if err := cmp.Or(err, cmp.Or(failures...)); err != nil {
		return nil, err
	}
	return results, nil
}

// MultiSearchEach runs the searches in one request, and returns either a result or a failure for each.
func (c *Client) MultiSearchEach(ctx context.Context, searches []Search) (results []*SearchResult, failures []error, err error) {
	c.retryWhileShardsStart(ctx, searches, func() []error {
		results, failures, err = c.multiSearchOnce(ctx, searches)
		return failures
	})
	return results, failures, err
}

func (c *Client) multiSearchOnce(ctx context.Context, searches []Search) (results []*SearchResult, failures []error, err error) {
	if len(searches) == 0 {
		return nil, nil, nil
	}
	responses, _, err := c.sendMultiSearch(ctx, searches, MaxResponseBytes)
	if err != nil {
		return nil, nil, err
	}
	results, failures = make([]*SearchResult, len(searches)), make([]error, len(searches))
	for i := range responses {
		results[i], err = responses[i].toResult(0)
		if err != nil {
			failures[i] = fmt.Errorf("search %v: %w", searches[i].Indices, err)
		}
	}
	return results, failures, nil
}

// sendMultiSearch returns a response for each search, and their total size in bytes.
func (c *Client) sendMultiSearch(ctx context.Context, searches []Search, maxBytes int) ([]searchResponse, int, error) {
	type header struct {
		Index             []string `json:"index"`
		IgnoreUnavailable bool     `json:"ignore_unavailable,omitzero"`
		Preference        string   `json:"preference,omitempty"`
		Routing           string   `json:"routing,omitempty"`
		RequestCache      *bool    `json:"request_cache,omitzero"`
	}
	var body bytes.Buffer
	for _, search := range searches {
		for _, line := range []any{header{search.Indices, search.IgnoreMissing, search.Preference, search.Routing, search.RequestCache}, search.withDefaults()} {
			if err := jsoncodec.WriteLine(&body, line); err != nil {
				return nil, 0, err
			}
		}
	}
	var response struct {
		Responses []searchResponse `json:"responses"`
	}
	size, err := c.send(ctx, esapi.MsearchRequest{Body: &body}, maxBytes, func(body []byte) error {
		sources, err := decodeWithoutSources(body, multiSearchHitDepth, &response)
		for _, part := range response.Responses {
			err = errors.Join(err, sources.restoreAll(part.Hits.Hits))
		}
		return err
	})
	if err == nil && len(response.Responses) != len(searches) {
		err = fmt.Errorf("%d responses to %d searches: %w", len(response.Responses), len(searches), ErrPartialResponse)
	}
	return response.Responses, size, err
}

// SearchPages yields every match of search, Size hits at a time. search.Sort must be a total order.
func (c *Client) SearchPages(ctx context.Context, search Search) iter.Seq2[[]Hit, error] {
	return Paginate(ctx, search, c.Search)
}

// Paginate is SearchPages with send in place of Client.Search.
func Paginate(ctx context.Context, search Search, send func(context.Context, Search) (*SearchResult, error)) iter.Seq2[[]Hit, error] {
	return func(yield func([]Hit, error) bool) {
		for {
			result, err := send(ctx, search)
			if err != nil {
				yield(nil, err)
				return
			}
			hits := result.Hits.Hits
			if len(hits) == 0 || !yield(hits, nil) || len(hits) < search.Size {
				return
			}
			search.SearchAfter = hits[len(hits)-1].Sort
		}
	}
}

// Count returns the exact number of matches. A missing index counts as empty.
func (c *Client) Count(ctx context.Context, index string, query Query) (int64, error) {
	result, err := c.Search(ctx, Search{Indices: []string{index}, IgnoreMissing: true, Query: query, TrackTotalHits: true})
	if err != nil {
		return 0, err
	}
	return result.Hits.Total.Value, nil
}

// MultiGet returns the current state of each document, whether or not it is searchable yet, in the order of ids.
// An absent document has no Version. index must name one index. maxBytes is as Search.MaxBytes.
func (c *Client) MultiGet(ctx context.Context, index string, ids []string, maxBytes int) ([]Hit, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var response struct {
		Docs []struct {
			Hit
			Cause *Cause `json:"error"`
		} `json:"docs"`
	}
	request := esapi.MgetRequest{Index: index, Body: EncodeBody(struct {
		IDs []string `json:"ids"`
	}{ids})}
	_, err := c.send(ctx, request, cmp.Or(maxBytes, MaxResponseBytes), func(body []byte) error {
		sources, err := decodeWithoutSources(body, multiGetHitDepth, &response)
		for i := range response.Docs {
			err = errors.Join(err, sources.restore(&response.Docs[i].Hit))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(response.Docs) != len(ids) {
		return nil, fmt.Errorf("%d responses to %d ids: %w", len(response.Docs), len(ids), ErrPartialResponse)
	}
	hits := make([]Hit, len(ids))
	for i, doc := range response.Docs {
		if doc.Cause != nil {
			return nil, fmt.Errorf("get from %s: %w", index, &Error{Status: inferMultiGetStatus(doc.Cause), Cause: doc.Cause})
		}
		hits[i] = doc.Hit
	}
	return hits, nil
}
