package zeebe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

const (
	// maxWindowBytes bounds one response, unless it contains a single record.
	maxWindowBytes = 16 << 20
	// initialWindowSize is the size of a stream's first query, when the size of its records is unknown.
	initialWindowSize = 1000
	// maxLargeRecordsPerWindow keeps the cluster from building a response out of hundreds of large records.
	maxLargeRecordsPerWindow = 32
)

var errWindowOverflow = fmt.Errorf("more records share these sequences or positions than one search can return: %w", elastic.ErrResponseTooLarge)

// recordWindow is the result of one query. Its hits, count and last record come from one snapshot of the index.
type recordWindow struct {
	// hits are the records that may produce documents, unordered.
	hits  []elastic.Hit
	bytes int
	// count includes the records that the prefilter excluded.
	count int64
	// first is set only if the window follows no record with a sequence.
	first, last Offset
	lastIndex   string
	indices     []windowPart
	// through is the position at which the query was truncated, or 0 if it covers the whole requested range.
	through int64
	// isFull reports that the window has the maximum size, so more records probably follow.
	isFull bool
	// hasDuplicates reports that one index has a sequence twice.
	hasDuplicates bool
}

// countSequences returns the length of the range of sequences that the window covers, given the offset that it follows.
func (w *recordWindow) countSequences(after Offset) int64 {
	return w.last.Sequence - cmp.Or(w.first.Sequence, after.Sequence+1) + 1
}

// windowPart describes a window's records in one index.
type windowPart struct {
	name                                  string
	count, firstPosition, newestTimestamp int64
}

// windowRequest describes the next window of a stream in (after.Position, through].
type windowRequest struct {
	stream Stream
	// indices, if set, restricts the window to some of the stream's indices.
	indices []string
	after   Offset
	through int64
	// bySequence searches the bounded range of sequences that follows after.Sequence.
	bySequence bool
	// isRouted searches only the shards to which the exporter routes the partition's records. It requires bySequence.
	isRouted bool
	// allowsColumns allows records that have only the fields that the projection reads.
	allowsColumns bool
	// expectedCount is the last count of the records that follow after, or 0 if it is unknown.
	expectedCount int64
}

// getPager returns the pager that adapts the window size of stream to its records. Partitions do not share one, because
// the small responses of an idle partition would widen a window that has just been too large for another.
func (s *Source) getPager(stream Stream) *elastic.Pager {
	s.pagersLock.Lock()
	defer s.pagersLock.Unlock()
	if s.pagers[stream] == nil {
		s.pagers[stream] = s.newPager(stream.Type)
	}
	return s.pagers[stream]
}

func (s *Source) newPager(valueType record.ValueType) *elastic.Pager {
	initialSize := s.getMaxWindowSize()
	// An element's record is always small, and maxLargeRecordsPerWindow applies to every definition.
	if s.BatchSize == 0 && valueType != record.ProcessInstance && valueType != record.Process && valueType != record.Form {
		initialSize = initialWindowSize
	}
	return elastic.NewPager(initialSize, s.getMaxWindowSize(), maxWindowBytes)
}

func (s *Source) getMaxWindowSize() int {
	return min(cmp.Or(s.BatchSize, elastic.DefaultResultWindow), int(s.resultWindow.Load()))
}

// readWindow reads the next window, at the largest size whose response fits maxWindowBytes.
func (s *Source) readWindow(ctx context.Context, request windowRequest) (window *recordWindow, err error) {
	pager := s.getPager(request.stream)
	err = pager.Fetch(func(size, maxBytes int) (int, error) {
		for {
			resultWindow := int(s.resultWindow.Load())
			window, err = s.tryWindow(ctx, request, min(size, resultWindow), maxBytes)
			if err == nil {
				return window.bytes, nil
			}
			if !s.learnResultWindow(err, resultWindow) {
				return 0, err
			}
		}
	})
	if errors.Is(err, context.DeadlineExceeded) || elastic.HasStatus(err, http.StatusTooManyRequests) {
		pager.Shrink()
	}
	if err != nil {
		return nil, fmt.Errorf("read %s records: %w", request.stream.Type, err)
	}
	return window, nil
}

// learnResultWindow reports whether err names a max_result_window below assumed, and applies it to later searches.
func (s *Source) learnResultWindow(err error, assumed int) bool {
	limit, ok := elastic.ParseResultWindow(err)
	if !ok || limit >= assumed {
		return false
	}
	s.resultWindow.Store(int64(limit))
	return true
}

func (s *Source) tryWindow(ctx context.Context, next windowRequest, size, maxBytes int) (*recordWindow, error) {
	stream, through := next.stream, next.through
	query := func() elastic.Query {
		byPosition := matchPositions(stream.Partition, next.after.Position, through)
		if !next.bySequence {
			return byPosition
		}
		// The position range excludes older records whose sequences a restarted counter has reused.
		sequences := elastic.Range("sequence", elastic.Bounds{GT: next.after.Sequence, LTE: next.after.Sequence + int64(size)})
		return elastic.And(sequences, byPosition.Bool.Filter[0])
	}
	var truncatedAt int64
	// assumedCount is the lowest limit that was not enforced, because the expected records are within it.
	var assumedCount int
	truncate := func(matching elastic.Query, limit int) error {
		if next.expectedCount > 0 && next.expectedCount <= int64(limit) {
			assumedCount = limit
			return nil
		}
		position, err := s.findNthPosition(ctx, s.newWindowSearch(next, matching), limit)
		if position > 0 {
			truncatedAt, through = position, position
		}
		return err
	}
	if !next.bySequence {
		if err := truncate(query(), size); err != nil {
			return nil, err
		}
	}
	largeRecordLimit := max(maxLargeRecordsPerWindow*size/s.getMaxWindowSize(), 1)
	if largeRecords := newLargeRecordQuery(stream.Type); largeRecords != nil && size > largeRecordLimit {
		if err := truncate(elastic.And(query(), *largeRecords), largeRecordLimit); err != nil {
			return nil, err
		}
	}
	window, err := s.fetchWindow(ctx, next, query(), cmp.Or(assumedCount, size), maxBytes)
	if assumedCount > 0 && (errors.Is(err, errWindowOverflow) || err == nil && window.count > int64(assumedCount)) {
		next.expectedCount = 0
		return s.tryWindow(ctx, next, size, maxBytes)
	}
	if err != nil {
		return nil, err
	}
	window.through = truncatedAt
	window.isFull = through > 0 || window.last.Sequence == next.after.Sequence+int64(size)
	return window, nil
}

func (s *Source) newWindowSearch(request windowRequest, query elastic.Query) elastic.Search {
	search := s.newSearch(request.stream.Type, query)
	if request.indices != nil {
		search.Indices = request.indices
	}
	if request.isRouted {
		search.Routing = strconv.Itoa(request.stream.Partition)
	}
	return search
}

// findNthPosition returns the position of the nth match, or 0 if there are fewer.
func (s *Source) findNthPosition(ctx context.Context, search elastic.Search, n int) (int64, error) {
	search.From, search.Size, search.StoredFields, search.Sort = n-1, 1, "_none_", []elastic.Sort{elastic.Ascending("position")}
	result, err := s.client.Search(ctx, search)
	if err != nil || len(result.Hits.Hits) == 0 {
		return 0, err
	}
	offset, err := parseOffset(result.Hits.Hits[0])
	return offset.Position, err
}

func (s *Source) fetchWindow(ctx context.Context, request windowRequest, query elastic.Query, size, maxBytes int) (*recordWindow, error) {
	search := s.newWindowSearch(request, query)
	search.PostFilter = newPrefilter(request.stream.Type)
	// After an upgrade the same record can be in two indices.
	search.Size = min(2*size+8, int(s.resultWindow.Load()))
	search.MaxBytes = maxBytes
	summary := map[string]elastic.Aggregation{
		"last": {TopHits: &elastic.TopHits{Size: 1, Source: false, Sort: sortByOffset("desc")}},
		// Each shard reports only its most frequent sequences, so this misses a duplicate in another index.
		"sequences": {Terms: &elastic.TermsAggregation{Field: "sequence", Size: 1}},
		"indices": {Terms: &elastic.TermsAggregation{Field: "_index", Size: elastic.DefaultResultWindow}, Nested: map[string]elastic.Aggregation{
			"newest": newestTimestampAggregation["newest"], "firstPosition": {Min: &elastic.Field{Field: "position"}},
		}},
	}
	if request.after.Sequence == 0 {
		summary["first"] = elastic.Aggregation{TopHits: &elastic.TopHits{Size: 1, Source: false, Sort: sortByOffset("asc")}}
	}
	search.Aggregations = summary
	result, err := s.searchHits(ctx, search, s.prefersColumns(request, size))
	if err != nil {
		return nil, err
	}
	var aggregations struct {
		First     topHits            `json:"first"`
		Last      topHits            `json:"last"`
		Sequences bucketList[int64]  `json:"sequences"`
		Indices   bucketList[string] `json:"indices"`
	}
	if err := result.DecodeAggregations(&aggregations); err != nil {
		return nil, err
	}
	all := aggregations.Last.Hits
	window := &recordWindow{hits: result.Hits.Hits, bytes: result.ResponseBytes, count: all.Total.Value}
	if len(window.hits) == search.Size && window.count > int64(search.Size) {
		return nil, errWindowOverflow
	}
	if len(all.Hits) == 0 {
		return &recordWindow{}, nil
	}
	for _, index := range aggregations.Indices.Buckets {
		window.indices = append(window.indices, windowPart{index.Key, index.Count, int64(index.FirstPosition.Value), int64(index.Newest.Value)})
	}
	window.hasDuplicates = aggregations.Sequences.hasRepeatedKey()
	window.lastIndex = all.Hits[0].Index
	window.last, err = parseOffset(all.Hits[0])
	if err == nil && len(aggregations.First.Hits.Hits) > 0 {
		window.first, err = parseOffset(aggregations.First.Hits.Hits[0])
	}
	return window, err
}

// checkConsecutive reports whether window has each sequence that follows after exactly once. A duplicate would hide a
// gap from the window's count.
func (s *Source) checkConsecutive(ctx context.Context, stream Stream, after Offset, window *recordWindow) (bool, error) {
	if window.hasDuplicates || window.countSequences(after) != window.count {
		return false, nil
	}
	if len(window.indices) == 1 {
		return true, nil
	}
	search := s.newIndexSearch(matchPositions(stream.Partition, after.Position, window.last.Position))
	for _, part := range window.indices {
		search.Indices = append(search.Indices, part.name)
	}
	search.RequestCache = new(false)
	search.Aggregations = map[string]elastic.Aggregation{"sequences": {Terms: &elastic.TermsAggregation{Field: "sequence", Size: 1, ShardSize: int(window.count)}}}
	result, err := s.client.Search(ctx, search)
	if err != nil {
		return false, fmt.Errorf("search for duplicate sequences: %w", err)
	}
	var aggregations struct {
		Sequences bucketList[int64] `json:"sequences"`
	}
	err = result.DecodeAggregations(&aggregations)
	return !aggregations.Sequences.hasRepeatedKey(), err
}

// sortByOffset sorts so that each hit carries its Offset. Sort values are exact, where aggregation values are doubles.
func sortByOffset(order string) []elastic.Sort {
	return []elastic.Sort{
		{"position": {Order: order}},
		{"sequence": {Order: order, Missing: 0, UnmappedType: "long"}},
	}
}

func parseOffset(hit elastic.Hit) (Offset, error) {
	var values [2]int64
	if len(hit.Sort) == 0 {
		return Offset{}, errors.New("a hit has no sort values")
	}
	for i, raw := range hit.Sort[:min(len(hit.Sort), len(values))] {
		value, err := strconv.ParseInt(string(raw), 10, 64)
		if err != nil {
			return Offset{}, fmt.Errorf("position and sequence must be mapped as long in %s: %w", hit.Index, err)
		}
		values[i] = value
	}
	// An index that does not map the sequence may sort it as the lowest long.
	return Offset{Position: values[0], Sequence: max(values[1], 0)}, nil
}
