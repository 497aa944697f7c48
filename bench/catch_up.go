package main

import (
	"time"

	"github.com/tidemark-project/tidemark/bench/baseline"
)

func benchCatchUp(h *harness) {
	printHeader("Instances", "Records", "Baseline's import and archive", "Tidemark", "Speedup", "Documents left to the archiver", "Peak memory")
	for _, lifetime := range []string{"short-lived", "long-lived"} {
		if h.includesRow(lifetime) {
			h.withScope(func() { h.compareCatchUps(lifetime) })
		}
	}
}

func (h *harness) compareCatchUps(lifetime string) {
	options := newBrokerOptions()
	options.LongLived = lifetime == "long-lived"
	source := h.exportBacklog(options, h.scaleSize(defaultInstanceCount))
	var moved baseline.ArchiveResult
	var maxLiveCount int64
	results := h.runAlternating(
		func() measurement {
			prefix := h.newIndexPrefix()
			return measureTime(func() {
				must(baseline.Import(h.ctx, h.client, source.prefix, prefix, source.partitions))
				moved = must(baseline.Archive(h.ctx, h.client, prefix, time.Now()))
			})
		},
		func() measurement {
			tidemark := h.newInstallation(source.prefix)
			run, liveCount := tidemark.measureCatchUp()
			h.checkArchived(tidemark, moved.DocumentCount)
			maxLiveCount = max(maxLiveCount, liveCount)
			return run
		},
	)
	printRow(lifetime, source.recordCount, results[0].duration, results[1].duration, formatSpeedup(results[0], results[1]), maxLiveCount, results[1].formatMemory())
}

// measureCatchUp times `run` from its start until the backlog is imported and archived. If the import leaves liveCount
// documents in the live index, it starts the archiver at once, so that the time does not depend on the Schedule's phase.
func (i installation) measureCatchUp() (run measurement, liveCount int64) {
	start := time.Now()
	service := i.startService("run")
	i.runCommand("import") // It waits for the service's import.
	liveCount = i.harness.countDocuments(i.prefix + "-live")
	if liveCount > 0 {
		i.runCommand("archive")
	}
	run = service.readUsage()
	run.duration = time.Since(start)
	return run, liveCount
}
