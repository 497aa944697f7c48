package osdu

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

const (
	defaultLimit = 10
	resultWindow = 10_000
)

type searchBody struct {
	Kind   string `json:"kind"`
	Query  string `json:"query"`
	Limit  int    `json:"limit"`
	Offset *int   `json:"offset"`
	Cursor string `json:"cursor"`
	Sort   *struct {
		Field []string `json:"field"`
		Order []string `json:"order"`
	} `json:"sort"`
	ReturnedFields  []string `json:"returnedFields"`
	TrackTotalCount bool     `json:"trackTotalCount"`
}

// searchCall is one search in progress.
type searchCall struct {
	searchBody
	Request    Request
	withCursor bool
	matches    predicate
	fault      Fault
}

type searchResult struct {
	hits   []*Record
	fields []string
	total  int
	cursor string
}

func (s *Server) handleSearch(w http.ResponseWriter, r *http.Request) {
	c, failure := s.parseRequest(r)
	if failure != nil {
		failure.write(w)
		return
	}
	interceptor := s.recordRequest(c)
	if interceptor != nil {
		c.fault = interceptor(c.Request)
	}
	_ = concurrency.Sleep(r.Context(), s.options.Latency) // The search runs even if the client has disconnected.
	result, failure := s.executeSearch(c)
	switch {
	case c.fault == BadGateway:
		http.Error(w, "<html><body><h1>502 Bad Gateway</h1></body></html>", http.StatusBadGateway)
	case c.fault == DroppedResponse:
		panic(http.ErrAbortHandler)
	case failure != nil:
		failure.write(w)
	default:
		body := result.encodeJSON(c.withCursor)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body) // The client may have disconnected.
	}
}

// parseRequest rejects unknown fields, as the strictest deployments do.
func (s *Server) parseRequest(r *http.Request) (*searchCall, *errorResponse) {
	c := &searchCall{withCursor: strings.HasSuffix(r.URL.Path, "_with_cursor")}
	err := jsoncodec.Read(r.Body, &c.searchBody, json.RejectUnknownMembers(true))
	if err == nil {
		c.matches, err = parseQuery(c.Query)
	}
	c.Request = Request{Kind: c.Kind, Query: c.Query, Limit: c.Limit}
	if c.Offset != nil {
		c.Request.Offset = *c.Offset
	}
	switch {
	case err != nil:
		return nil, newBadRequest(err.Error())
	case c.withCursor && c.Offset != nil, !c.withCursor && c.Cursor != "":
		return nil, newBadRequest("Unrecognized field")
	case c.Kind == "":
		return nil, newBadRequest("Record kind can't be null or empty")
	case strings.Count(c.Kind, ":") != 3:
		return nil, newBadRequest("Not a valid record kind format. Found: " + c.Kind)
	case c.Limit < 0:
		return nil, newBadRequest("'limit' must be equal or greater than 0")
	case c.Request.Offset < 0:
		return nil, newBadRequest("'offset' must be equal or greater than 0")
	case c.Request.Offset+s.clampLimit(c) > resultWindow:
		return nil, newBadRequest("Invalid combination of limit and offset values, offset + limit cannot be greater than 10000")
	case c.Sort != nil && (len(c.Sort.Field) == 0 || len(c.Sort.Field) != len(c.Sort.Order)):
		return nil, newBadRequest("'sort.field' and 'sort.order' size do not match")
	}
	return c, nil
}

func (s *Server) clampLimit(c *searchCall) int {
	return min(cmp.Or(c.Limit, defaultLimit), s.options.MaxLimit)
}

func (s *Server) recordRequest(c *searchCall) func(Request) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.Request.Number = len(s.requests) + 1
	if c.withCursor {
		c.Request.Page = 1
		if state := s.cursors[c.Cursor]; state != nil {
			c.Request.Page += state.pageCount
		}
	}
	s.requests = append(s.requests, c.Request)
	s.inFlight++
	s.peakInFlight = max(s.peakInFlight, s.inFlight)
	return s.interceptor
}

func (s *Server) executeSearch(c *searchCall) (searchResult, *errorResponse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight--
	if failure := faultResponses[c.fault]; failure != nil {
		if c.Cursor != "" && (c.fault == TooManyRequests || c.fault == Unavailable) {
			failure = errSearch
		}
		return searchResult{}, failure
	}
	if c.withCursor {
		return s.readCursorPage(c)
	}
	hits, total := selectPage(s.takeSnapshot(c), c.matches, c.Request.Offset, s.clampLimit(c))
	result := searchResult{hits: c.applyShortPageFault(hits), fields: c.ReturnedFields, total: total}
	if !c.TrackTotalCount {
		result.total = min(result.total, resultWindow)
	}
	return result, nil
}

// takeSnapshot returns the records of the call's kind in the call's order. Only id is sortable. Any other field is
// accepted, but the order then alternates between two simulated replicas.
func (s *Server) takeSnapshot(c *searchCall) []*Record {
	records, isCached := s.byKind[c.Kind]
	if !isCached {
		records = filterRecords(s.records, matchKind(c.Kind))
		s.byKind[c.Kind] = records
	}
	if c.fault == NoAccess || c.fault == LostShard {
		records = filterRecords(records, func(r *Record) bool { return c.fault == LostShard && crc32.ChecksumIEEE([]byte(r.ID))%3 != 0 })
	}
	switch {
	case c.Sort == nil || c.Sort.Field[0] != "id":
		records = slices.Clone(records)
		replica := strconv.Itoa(c.Request.Number % 2)
		slices.SortFunc(records, func(a, b *Record) int {
			return cmp.Compare(crc32.ChecksumIEEE([]byte(replica+a.ID)), crc32.ChecksumIEEE([]byte(replica+b.ID)))
		})
	case strings.EqualFold(c.Sort.Order[0], "DESC"):
		records = slices.Clone(records)
		slices.Reverse(records)
	}
	return records
}

func (c *searchCall) applyShortPageFault(hits []*Record) []*Record {
	if c.fault != ShortPage {
		return hits
	}
	keep := true
	return filterRecords(hits, func(*Record) bool { keep = !keep; return keep })
}

// selectPage returns a page of the matching records, and their total count.
func selectPage(records []*Record, matches predicate, offset, limit int) (hits []*Record, total int) {
	for _, record := range records {
		if !matches(record) {
			continue
		}
		total++
		if total > offset && len(hits) < limit {
			hits = append(hits, record)
		}
	}
	return hits, total
}

func filterRecords(records []*Record, keep predicate) (kept []*Record) {
	for _, record := range records {
		if keep(record) {
			kept = append(kept, record)
		}
	}
	return kept
}

func (a searchResult) encodeJSON(withCursor bool) []byte {
	body := append(make([]byte, 0, 1024*len(a.hits)), `{"results":[`...)
	for i, hit := range a.hits {
		if i > 0 {
			body = append(body, ',')
		}
		body = hit.appendHit(body, a.fields)
	}
	body = fmt.Appendf(body, `],"totalCount":%d,`, a.total)
	switch {
	case !withCursor:
		return append(body, `"aggregations":null,"phraseSuggestions":[]}`...)
	case a.cursor == "":
		return append(body, `"cursor":null}`...)
	}
	return fmt.Appendf(body, `"cursor":%q}`, a.cursor)
}
