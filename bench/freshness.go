package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
)

const (
	recordsPerSecond  = 1000
	exportInterval    = 250 * time.Millisecond
	searchInterval    = 25 * time.Millisecond
	maxPendingExports = 1000
)

func benchFreshness(h *harness) {
	printHeader("Temporal", "Samples", "Median", "p95", "Slowest")
	for _, server := range []string{"local", "default settings"} {
		if !h.includesRow(server) {
			continue
		}
		h.withScope(func() {
			source := h.newIndexPrefix()
			var env []string
			if server != "local" {
				env = append(env, temporalVariable+h.startTemporal(true))
			}
			tidemark := h.newInstallation(source, env...)
			tidemark.startService("run")
			load := newLoadGenerator(tidemark, source)
			load.measureLatencies(newDeadlineCheck(time.Duration(h.warmUpCount) * 10 * time.Second))
			var runs latencyRuns
			for range h.runCount {
				runs = append(runs, load.measureLatencies(newDeadlineCheck(time.Duration(h.scaleSize(60))*time.Second)))
			}
			printRow(server, len(slices.Concat(runs...)), runs.computeMedianOf(50), runs.computeMedianOf(95), runs.computeMedianOf(100))
		})
	}
}

// loadGenerator exports recordsPerSecond records per second to the source of a running installation.
type loadGenerator struct {
	broker   *zeebesim.Broker
	exporter *zeebesim.Exporter
	tidemark installation
}

func newLoadGenerator(tidemark installation, sourcePrefix string) loadGenerator {
	options := newBrokerOptions()
	options.NoHistory = true
	return loadGenerator{broker: must(zeebesim.NewBroker(options)), exporter: zeebesim.NewExporter(tidemark.harness.client, sourcePrefix), tidemark: tidemark}
}

// exportedBatch is the records of one export, and the time at which they became searchable in the source.
type exportedBatch struct {
	records     []zeebesim.Record
	refreshTime time.Time
}

// measureLatencies exports records until isDone. For each export, it returns the time from the source's refresh
// until a search of the read model finds all instances that the export started.
func (g loadGenerator) measureLatencies(isDone func() bool) (latencies []time.Duration) {
	group, ctx := errgroup.WithContext(g.tidemark.harness.ctx)
	pending := make(chan exportedBatch, maxPendingExports)
	// Only the oldest export is polled, so that the searches do not load the cluster more when the import falls behind.
	group.Go(func() error {
		for batch := range pending {
			if err := g.waitForInstances(ctx, batch.records); err != nil {
				return err
			}
			latencies = append(latencies, time.Since(batch.refreshTime))
		}
		return nil
	})
	start, exportedCount, ticks := time.Now(), 0, time.Tick(exportInterval)
	for !isDone() && ctx.Err() == nil {
		var records []zeebesim.Record
		for float64(exportedCount+len(records)) < (time.Since(start)+exportInterval).Seconds()*recordsPerSecond {
			records = append(append(records, g.broker.StartInstances(1)...), g.broker.AdvanceInstances(2)...)
		}
		exportedCount += len(records)
		if len(records) > 0 {
			checkError(g.exporter.Export(ctx, records))
			checkError(g.exporter.Refresh(ctx))
			pending <- exportedBatch{records, time.Now()}
		}
		<-ticks
	}
	close(pending)
	checkError(group.Wait())
	return latencies
}

func (g loadGenerator) waitForInstances(ctx context.Context, records []zeebesim.Record) error {
	var ids []string
	for _, record := range records {
		if value, ok := record.Value.(zeebesim.ProcessInstanceValue); ok && value.BpmnElementType == "PROCESS" && record.Intent == "ELEMENT_ACTIVATING" {
			ids = append(ids, strconv.FormatInt(record.Key, 10))
		}
	}
	if len(ids) == 0 {
		return fmt.Errorf("none of the %d exported records starts an instance", len(records))
	}
	return concurrency.Poll(ctx, searchInterval, func() (bool, error) {
		count, err := g.tidemark.harness.client.Count(ctx, g.tidemark.prefix+"-process-instance", elastic.Terms("id", ids...))
		return count >= int64(len(ids)), err
	})
}
