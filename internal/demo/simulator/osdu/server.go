// Package osdu simulates OSDU Search and its token server, for tests, benchmarks and the demo. It reproduces the real
// service's pitfalls: both cursor implementations and their timeouts, the silently clamped limit, the result window of
// 10,000, the capped count, and an unstable order without a sort.
package osdu

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidemark-project/tidemark/internal/config"
)

// The credentials that the simulator accepts.
const (
	Partition    = "opendes"
	Token        = "static-token"
	ClientID     = "tidemark"
	ClientSecret = "client-secret"
	RefreshToken = "refresh-0"
)

// Options configure the simulator. The zero value selects scroll cursors.
type Options struct {
	// SearchAfter makes search_after the partition's cursor implementation.
	SearchAfter bool
	// ChangingCursors gives each page a new cursor token.
	ChangingCursors bool
	// CursorTTL is the idle timeout of a cursor token, by default Azure's 60 s. If it exceeds the search context's
	// 90 s, expiry yields a 500 instead of a 400.
	CursorTTL time.Duration
	// MaxLimit is the value to which the limit is silently clamped, by default 1,000.
	MaxLimit int
	// Latency is added to every search.
	Latency time.Duration
}

// Server is a running simulator.
type Server struct {
	// URL is the base URL of the platform.
	URL        string
	options    Options
	httpServer *httptest.Server

	mu sync.Mutex
	// records is sorted by ID and kind. It is copy-on-write, so a cursor can keep the slice as its snapshot.
	records []*Record
	// byKind caches the records of each requested kind. Any change clears it.
	byKind       map[string][]*Record
	cursors      map[string]*cursor
	cursorCount  int
	skew         time.Duration
	accessTokens map[string]time.Time
	grantCount   int
	refreshCount int
	interceptor  func(Request) Fault
	requests     []Request
	inFlight     int
	peakInFlight int
}

// Start serves on a free loopback port until Close.
func Start(options Options) *Server {
	options.CursorTTL = cmp.Or(options.CursorTTL, time.Minute)
	options.MaxLimit = cmp.Or(options.MaxLimit, 1000)
	s := &Server{options: options, byKind: map[string][]*Record{}, cursors: map[string]*cursor{}, accessTokens: map[string]time.Time{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", s.grantToken)
	mux.HandleFunc("POST /api/search/v2/query", s.requireAuthorization(s.handleSearch))
	mux.HandleFunc("POST /api/search/v2/query_with_cursor", s.requireAuthorization(s.handleSearch))
	mux.HandleFunc("DELETE /api/search/v2/query_with_cursor/{cursor}", s.requireAuthorization(s.deleteCursor))
	s.httpServer = httptest.NewServer(mux)
	s.URL = s.httpServer.URL
	return s
}

// Close stops the server.
func (s *Server) Close() {
	s.httpServer.CloseClientConnections()
	s.httpServer.Close()
}

// Settings returns a configuration that syncs the kinds from the simulator, using the static token.
func (s *Server) Settings(kinds ...config.Kind) config.OSDU {
	const batchSize = 1000
	for i := range kinds {
		kinds[i].BatchSize = cmp.Or(kinds[i].BatchSize, batchSize)
	}
	return config.OSDU{
		URL: s.URL, DataPartitionID: Partition, Token: Token,
		BatchSize: batchSize, Cron: "0 * * * *", MaxRequests: 8, Kinds: kinds,
	}
}

// Put stores records, replacing those with the same id and kind.
func (s *Server) Put(records ...Record) {
	all := make([]*Record, len(records))
	for i, record := range records {
		all[i] = &record
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.byKind)
	all = append(all, s.records...)
	order := func(a, b *Record) int { return cmp.Or(strings.Compare(a.ID, b.ID), strings.Compare(a.Kind, b.Kind)) }
	slices.SortStableFunc(all, order)
	s.records = slices.CompactFunc(all, func(a, b *Record) bool { return order(a, b) == 0 })
}

// Delete removes records. As in OSDU, no tombstone remains.
func (s *Server) Delete(ids ...string) {
	ids = slices.Sorted(slices.Values(ids))
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.byKind)
	s.records = slices.DeleteFunc(slices.Clone(s.records), func(r *Record) bool {
		_, found := slices.BinarySearch(ids, r.ID)
		return found
	})
}

// IDs returns the distinct ids of a kind, in order. The kind may have wildcards.
func (s *Server) IDs(kind string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []string
	for _, record := range filterRecords(s.records, matchKind(kind)) {
		ids = append(ids, record.ID)
	}
	return slices.Compact(ids)
}

// AdvanceClock advances the clock that expires cursors and access tokens.
func (s *Server) AdvanceClock(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.skew += d
}

func (s *Server) now() time.Time { return time.Now().Add(s.skew) }

// Intercept sets a function that selects the fault for each search, or removes it if interceptor is nil.
// The function may block, and may call the server's other methods.
func (s *Server) Intercept(interceptor func(Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interceptor = interceptor
}

// Requests returns the searches received so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// PeakInFlight returns the maximum number of concurrent searches so far.
func (s *Server) PeakInFlight() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.peakInFlight
}
