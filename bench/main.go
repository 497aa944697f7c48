// Command bench measures Tidemark and its baselines on one warm cluster, and prints Markdown tables.
//
//	go run ./bench [flags] SCENARIO...
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
)

// scenario is one benchmark. It aborts at its first error, through must or checkError.
type scenario struct {
	description string
	run         func(*harness)
}

var scenarios = map[string]scenario{
	"api":               {"pages of 50 among 100,000 open tasks with 20 concurrent clients", benchAPI},
	"archive":           {"`tidemark archive` from start to exit, compared with the baseline", benchArchive},
	"archive-freshness": {"import latency at 1,000 records/s while a backlog is archived", benchArchiveFreshness},
	"assign":            {"assignments among 100,000 open tasks, with one client and with 20", benchAssign},
	"backup":            {"`backup`, `restore` and `export LAYER` from start to exit, compared with the direct cluster request", benchBackup},
	"bulk":              {"a bulk reassignment of 1,000 job-based tasks among 100,000 open tasks", benchBulk},
	"catch-up":          {"`tidemark run` until an old backlog is imported and archived, compared with the baseline", benchCatchUp},
	"commands":          {"short commands and endpoints, after a service has imported a small and a large backlog", benchCommands},
	"endpoints":         {"every endpoint of API v2 and the web app, with one client, on a small and a large backlog", benchEndpoints},
	"freshness":         {"latency from searchable in the source to searchable in the read model, at 1,000 records/s", benchFreshness},
	"gis":               {"a map window of 1,000 features in a layer of a million, with one client", benchGIS},
	"history":           {"`import`, `archive` and searches of open tasks, without and with 365 dated indices", benchHistory},
	"idle":              {"`tidemark run` and `status` without new records (takes 12 minutes)", benchIdle},
	"import":            {"`tidemark import` from start to exit, compared with the baseline", benchImport},
	"maintenance":       {"`config`, `verify`, a rebuild, `erase`, `rejected dismiss` and `acknowledge` on a small and a large archive; with -compare-binary, the upgrade", benchMaintenance},
	"processes":         {"API v2 searches and statistics among a million instances, a tenth of them live, with 20 concurrent clients", benchProcesses},
	"query":             {"one page of 200 records at three offsets in a backlog, by position and by sequence", benchQuery},
	"requests":          {"peak memory of `tidemark run` under 50 concurrent requests near the API's limits", benchRequests},
	"scale":             {"`import`, `verify` and `archive` at the default size and at ten times that", benchScale},
	"shapes":            {"`tidemark import` on variants of the input, compared with the baseline", benchShapes},
	"sync":              {"`tidemark sync` from start to exit at 200 ms per request, compared with the baseline", func(h *harness) { benchSync(h, defaultBatchSize) }},
	"sync-ignite":       {"sync into the cluster and Apache Ignite, for the baseline too (needs Java and Maven)", benchSyncIgnite},
	"sync-large-batch":  {"sync with batches of 10,000, for the baseline too", func(h *harness) { benchSync(h, 10*defaultBatchSize) }},
	"sync-scale":        {"`tidemark sync` at the default size and at ten times that", benchSyncScale},
	"takeover":          {"`tidemark migrate --from` from start to exit, and its second run at the cut-over", benchTasklistCopy},
}

func main() {
	h := &harness{}
	flag.Float64Var(&h.scale, "scale", 1, "multiplier for the size of every input")
	flag.IntVar(&h.runCount, "runs", 5, "number of timed runs of each candidate; the median is reported")
	flag.IntVar(&h.warmUpCount, "warm-ups", 2, "number of untimed runs before the timed runs")
	flag.StringVar(&h.clusterURL, "elasticsearch", "", "URL of a running cluster, or \""+startElasticsearch+"\" to start Elasticsearch (default: start OpenSearch)")
	flag.StringVar(&h.rowFilter, "only", "", "run only the table rows whose name contains this text")
	flag.BoolVar(&h.keepBacklogs, "keep", false, "keep the generated backlogs in the cluster as benchkept*, and reuse existing ones")
	flag.BoolVar(&h.comparesTemporals, "compare-temporals", false, "make import and archive also time a command that starts its own Temporal server, and a server with default settings")
	flag.StringVar(&h.binary, "binary", "", "path of the tidemark binary (default: build it)")
	flag.StringVar(&h.compareBinary, "compare-binary", "", "path of a second tidemark binary, which the import scenario times in alternating runs, and from whose format 1 the maintenance scenario upgrades")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: go run ./bench [flags] SCENARIO...")
		for _, name := range slices.Sorted(maps.Keys(scenarios)) {
			fmt.Fprintf(os.Stderr, "  %-18s %s\n", name, scenarios[name].description)
		}
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() == 0 || slices.ContainsFunc(flag.Args(), func(name string) bool { return scenarios[name].run == nil }) {
		flag.Usage()
		os.Exit(2)
	}
	if err := h.runScenarios(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (h *harness) runScenarios(names []string) (err error) {
	var stop context.CancelFunc
	h.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case abort:
			err = recovered.err
		default:
			panic(recovered)
		}
	}()
	h.withScope(func() {
		h.setUp()
		for _, name := range names {
			fmt.Printf("\n### %s: %s\n\n", name, scenarios[name].description)
			h.withScope(func() { scenarios[name].run(h) })
		}
	})
	return nil
}

// abort is the panic value that runScenarios converts into an error.
type abort struct{ err error }

// checkError aborts the benchmark if err is not nil. Call it only on the scenario's goroutine.
func checkError(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func must[T any](value T, err error) T {
	checkError(err)
	return value
}

// checkCount aborts the benchmark if a run was incomplete, so that its time is not reported.
func checkCount(participle string, actual, expected int64) {
	if actual != expected {
		checkError(fmt.Errorf("%d documents were %s, expected %d", actual, participle, expected))
	}
}
