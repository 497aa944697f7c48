package osdu_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/sources/osdu"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

var (
	wells         = osdu.Selection{Kind: osdusim.WellKind}
	serverOptions = map[string]osdusim.Options{
		"scroll":       {},
		"search_after": {SearchAfter: true, ChangingCursors: true},
	}
)

func startSimulator(t *testing.T, options osdusim.Options, records []osdusim.Record) (*osdusim.Server, *osdu.Client) {
	server := osdusim.Start(options)
	t.Cleanup(server.Close)
	server.Put(records...)
	return server, osdu.NewClient(server.Settings())
}

// readResult collects the results of a caller that retries every transient error.
type readResult struct {
	ids      []string
	versions []int64
	sizes    []int
	errors   []error
	ranges   []osdu.Range
}

func (r *readResult) readBatch(t *testing.T, reader *osdu.Reader, size int) {
	t.Helper()
	batch, err := reader.Next(t.Context(), size)
	if err != nil {
		require.False(t, osdu.IsPermanent(err), "%v", err)
		require.Less(t, len(r.errors), 20, "%v", err)
		r.errors = append(r.errors, err)
		return
	}
	records := slices.Concat(batch.Parts...)
	for _, record := range records {
		r.ids, r.versions = append(r.ids, record.ID), append(r.versions, record.Version)
	}
	r.ranges = batch.Ranges
	if len(records) > 0 {
		r.sizes = append(r.sizes, len(records))
	}
}

func readAll(t *testing.T, client *osdu.Client, selection osdu.Selection, size int, ranges ...osdu.Range) readResult {
	t.Helper()
	if len(ranges) == 0 {
		ranges = []osdu.Range{{}}
	}
	result := readResult{ranges: ranges}
	reader := client.NewReader(selection, ranges, max(size, 100))
	defer reader.Close()
	for !osdu.AllDone(result.ranges) {
		result.readBatch(t, reader, size)
	}
	return result
}

func injectOnPage(page int, fault osdusim.Fault) func(osdusim.Request) osdusim.Fault {
	return func(r osdusim.Request) osdusim.Fault {
		if r.Page == page {
			return fault
		}
		return osdusim.NoFault
	}
}

func requireEqualIDs(t *testing.T, expected, actual []string) {
	t.Helper()
	require.Len(t, actual, len(expected))
	require.True(t, slices.Equal(expected, actual), "the ids differ")
}

func TestReader_CursorExpiryAtEachBatchSizeAndDepth(t *testing.T) {
	testutil.SkipIfShort(t)
	const total = 12_345
	records := osdusim.GenerateWells(total)
	for name, options := range serverOptions {
		for _, size := range []int{1, 7, 999, 1000, 1005, 2500, 30_000} {
			t.Run(fmt.Sprint(name, " in batches of ", size), func(t *testing.T) {
				t.Parallel()
				server, client := startSimulator(t, options, records)
				pageSize := min(max(size, 100), 1000)
				for _, depth := range []int{pageSize, 5000, 11_000, total} {
					before := len(server.Requests())
					server.Intercept(injectOnPage(depth/pageSize+1, osdusim.CursorExpired))
					result := readAll(t, client, wells, size)

					requireEqualIDs(t, server.IDs(wells.Kind), result.ids)
					for i, length := range result.sizes {
						require.Equal(t, min(size, total-i*size), length, "batch %d", i)
					}
					require.Len(t, result.errors, 1)
					assert.ErrorIs(t, result.errors[0], osdu.ErrCursorLost)
					retry := server.Requests()[before+depth/pageSize+1]
					assert.Zero(t, retry.Page, "the retry is a plain query")
					assert.Equal(t, depth < 10_000, retry.Offset > 0)
					assert.Equal(t, depth > 10_000, strings.HasPrefix(retry.Query, `id:{"`))
				}
				for _, request := range server.Requests() {
					require.LessOrEqual(t, request.Limit, 1000)
				}
			})
		}
	}
}

func TestReader_FaultsCauseNoLossOrDuplicate(t *testing.T) {
	testutil.SkipIfShort(t) // Retries back off in real time.
	faults := map[string]osdusim.Fault{
		"expiry as a 500": osdusim.ContextExpired, "dropped response": osdusim.DroppedResponse, "short 200": osdusim.ShortPage,
		"401": osdusim.Unauthorized, "413": osdusim.TooLarge, "429": osdusim.TooManyRequests, "HTML": osdusim.BadGateway,
	}
	for name, options := range serverOptions {
		for faultName, fault := range faults {
			t.Run(name+" "+faultName, func(t *testing.T) {
				t.Parallel()
				for _, number := range []int{1, 2, 4} {
					server, client := startSimulator(t, options, osdusim.GenerateWells(350))
					server.Intercept(func(r osdusim.Request) osdusim.Fault {
						if r.Number == number {
							return fault
						}
						return osdusim.NoFault
					})
					requireEqualIDs(t, server.IDs(wells.Kind), readAll(t, client, wells, 100).ids)
				}
			})
		}
	}
}

func TestReader_IdleCursorExpiry(t *testing.T) {
	for ttl, status := range map[time.Duration]string{time.Minute: "400", time.Hour: "500"} {
		server, client := startSimulator(t, osdusim.Options{CursorTTL: ttl}, osdusim.GenerateWells(350))
		server.Intercept(func(osdusim.Request) osdusim.Fault {
			server.AdvanceClock(100 * time.Second)
			return osdusim.NoFault
		})
		result := readAll(t, client, wells, 100)
		requireEqualIDs(t, server.IDs(wells.Kind), result.ids)
		require.Len(t, result.errors, 1)
		assert.ErrorContains(t, result.errors[0], status)
	}
}

func TestReader_DiscardsMisalignedOffsetPage(t *testing.T) {
	changes := map[string]func(*osdusim.Server, []string){
		"earlier records deleted": func(s *osdusim.Server, ids []string) { s.Delete(ids[3:9]...) },
		"last record deleted":     func(s *osdusim.Server, ids []string) { s.Delete(ids[198]) },
		"earlier record added":    func(s *osdusim.Server, _ []string) { s.Put(osdusim.Record{ID: "a:a:a", Kind: wells.Kind}) },
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			server, client := startSimulator(t, osdusim.Options{}, osdusim.GenerateWells(450))
			ids := server.IDs(wells.Kind)
			server.Intercept(func(r osdusim.Request) osdusim.Fault {
				if r.Page == 3 {
					change(server, ids)
				}
				return injectOnPage(3, osdusim.CursorExpired)(r)
			})
			requireEqualIDs(t, ids, readAll(t, client, wells, 100).ids)
			assert.Contains(t, server.Requests()[4].Query, ids[198])
		})
	}
}

func TestNewReader_ResumesAfterEachBatch(t *testing.T) {
	testutil.SkipIfShort(t)
	server, client := startSimulator(t, osdusim.Options{}, osdusim.GenerateWells(12_000))
	result := readResult{ranges: []osdu.Range{{}}}
	for !osdu.AllDone(result.ranges) {
		reader := client.NewReader(wells, result.ranges, 1005)
		result.readBatch(t, reader, 1005)
		reader.Close()
	}
	requireEqualIDs(t, server.IDs(wells.Kind), result.ids)
}

func TestReader_AppliesQueryToEveryPage(t *testing.T) {
	testutil.SkipIfShort(t)
	for _, query := range []string{`data.TotalDepth:"unknown"`, `data.TotalDepth:"unknown" OR data.FacilityName:"no AND such"`} {
		server, client := startSimulator(t, serverOptions["search_after"], osdusim.GenerateWells(5000))
		server.Intercept(injectOnPage(3, osdusim.CursorExpired))
		result := readAll(t, client, osdu.Selection{Kind: wells.Kind, Query: query}, 100, osdu.Range{After: "a"})
		assert.Len(t, result.ids, 250, query)
	}
}

func TestChangedSince_ParenthesizesDisjunction(t *testing.T) {
	for query, isParenthesized := range map[string]bool{
		`(a:1)OR(b:2)`: true, `a:"x"OR(b:2)`: true, `(a:1)||(b:2)`: true, `a:1 b:2`: true,
		`a:"x OR y" AND (b:1 OR b:2)`: false, `nested(a, (b:1)) AND c:[1 TO 2]`: false,
	} {
		narrowed := osdu.Selection{Query: query}.ChangedSince(time.Now()).Query
		assert.Equal(t, isParenthesized, strings.HasPrefix(narrowed, "("+query+") AND "), narrowed)
	}
}

func TestReader_KeepsNewestHitOfDuplicateID(t *testing.T) {
	records := osdusim.GenerateWells(300)
	for i, record := range records[:299] {
		record.Kind, record.Version = fmt.Sprintf("osdu:wks:master-data--Well:1.%d.0", 1+i%2*2), 1<<60+1
		records = append(records, record)
	}
	for _, expiry := range []int{-1, 2} {
		server, client := startSimulator(t, osdusim.Options{}, records)
		server.Intercept(injectOnPage(expiry, osdusim.CursorExpired))
		result := readAll(t, client, osdu.Selection{Kind: "osdu:wks:master-data--Well:1.*.*"}, 101)
		requireEqualIDs(t, server.IDs(wells.Kind), result.ids)
		assert.Len(t, slices.DeleteFunc(result.versions, func(v int64) bool { return v == 1<<60+1 }), 1)
		assert.Equal(t, 599, result.ranges[0].HitCount)
	}
}

func TestReader_ServerWithLowerLimit(t *testing.T) {
	server, client := startSimulator(t, osdusim.Options{SearchAfter: true, MaxLimit: 200}, osdusim.GenerateWells(1100))
	ids := server.IDs(wells.Kind)
	requireEqualIDs(t, ids, readAll(t, client, wells, 1000).ids)

	found, err := client.Lookup(t.Context(), wells, append(ids, `not "there" \`))
	require.NoError(t, err)
	assert.Len(t, found, len(ids))
}

func TestSplit_BalancesRangesForEachIDScheme(t *testing.T) {
	testutil.SkipIfShort(t)
	const total = 40_000
	styles := map[string]func(int) string{
		"hex":     nil,
		"numbers": func(i int) string { return fmt.Sprint(1000 + i) },
		"names":   func(i int) string { return fmt.Sprintf("%s%%2F%d", []string{"NO-15", "NO-34", "nz-10000"}[i%3], i) },
	}
	for name, key := range styles {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			records := osdusim.GenerateWells(total)
			for i := 0; key != nil && i < total; i++ {
				records[i].ID = "opendes:master-data--Well:" + key(i)
			}
			server, client := startSimulator(t, osdusim.Options{}, records)
			ranges, count, err := client.Split(t.Context(), wells)
			require.NoError(t, err)
			assert.Equal(t, total, count)

			server.Intercept(injectOnPage(3, osdusim.CursorExpired))
			result := readAll(t, client, wells, 1005, ranges...)
			slices.Sort(result.ids)
			requireEqualIDs(t, server.IDs(wells.Kind), result.ids)
			assert.Len(t, result.sizes, total/1005+1, "only the last batch is short")
			for _, part := range result.ranges {
				assert.Less(t, part.HitCount, total/2, "%+v", result.ranges)
			}
		})
	}
}
