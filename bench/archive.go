package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/bench/baseline"
)

// importAndArchive imports source, untimed, and then measures archiving it.
func (h *harness) importAndArchive(source backlog, env ...string) measurement {
	tidemark := h.newInstallation(source.prefix, env...)
	tidemark.runCommand("import")
	return h.measureArchive(tidemark)
}

func (h *harness) measureArchive(tidemark installation) measurement {
	h.waitForMerges(tidemark.prefix)
	documentCount := h.countDocuments(tidemark.prefix+"-live") + h.countDocuments(tidemark.prefix+"-archive")
	run := tidemark.runCommand("archive")
	h.checkArchived(tidemark, documentCount)
	return run
}

// checkArchived aborts the benchmark unless the archive has documentCount documents and the live index has none.
func (h *harness) checkArchived(tidemark installation, documentCount int64) {
	checkCount("archived", h.countDocuments(tidemark.prefix+"-archive"), documentCount)
	checkCount("left in the live index", h.countDocuments(tidemark.prefix+"-live"), 0)
}

func benchArchive(h *harness) {
	source := h.exportBacklog(newBrokerOptions(), h.scaleSize(defaultInstanceCount))
	var moved baseline.ArchiveResult
	names, candidates := []string{"Baseline"}, []func() measurement{func() measurement {
		prefix := h.newIndexPrefix()
		must(baseline.Import(h.ctx, h.client, source.prefix, prefix, source.partitions))
		h.waitForMerges(prefix)
		return measureTime(func() { moved = must(baseline.Archive(h.ctx, h.client, prefix, time.Now())) })
	}}
	for _, setup := range h.startTemporalSetups() {
		names, candidates = append(names, setup.name), append(candidates, func() measurement { return h.importAndArchive(source, setup.env...) })
	}
	results := h.runAlternating(candidates...)
	printHeader("Archiver", "Instances", "Documents", "Time", "Instances per second", "Speedup", "Peak memory")
	for i, name := range names {
		run, peak := results[i], ""
		if run.peakMB > 0 {
			peak = run.formatMemory()
		}
		printRow(name, moved.InstanceCount, moved.DocumentCount, run.duration, computeRate(int(moved.InstanceCount), run), formatSpeedup(results[0], run), peak)
	}
}

func benchArchiveFreshness(h *harness) {
	instanceCount := 2 * h.scaleSize(defaultInstanceCount)
	runs, archiveRuns := make(latencyRuns, h.runCount), make([]measurement, h.runCount)
	for i := range runs {
		h.withScope(func() { runs[i], archiveRuns[i] = h.measureLatenciesWhileArchiving(instanceCount) })
	}
	printHeader("Instances archived", "Time", "Samples", "Median", "p95", "Slowest")
	printRow(instanceCount, summarizeRuns(archiveRuns).duration, len(slices.Concat(runs...)), runs.computeMedianOf(50), runs.computeMedianOf(95), runs.computeMedianOf(100))
}

func (h *harness) measureLatenciesWhileArchiving(instanceCount int) ([]time.Duration, measurement) {
	source := h.newIndexPrefix()
	tidemark := h.newInstallation(source)
	load := newLoadGenerator(tidemark, source)
	must(exportBatches(h.ctx, load.exporter, load.broker.StreamInstances(instanceCount)))
	tidemark.runCommand("import")
	h.waitForMerges(source)
	h.waitForMerges(tidemark.prefix)
	load.broker.AdvanceClock(time.Now()) // Instances that end from now on are not due for archiving.
	tidemark.startService("run")
	load.measureLatencies(newDeadlineCheck(time.Duration(h.warmUpCount+1) * 3 * time.Second))

	archiveProcess := tidemark.startCommand("archive")
	latencies := load.measureLatencies(func() bool { return len(archiveProcess.result) > 0 })
	return latencies, archiveProcess.waitForSuccess()
}

func benchScale(h *harness) {
	printHeader("Records", "Import, records per second", "Verify, records per second", "Archive, instances per second", "Peak memory of each")
	temporalEnv := temporalVariable + h.startTemporal(false)
	for _, factor := range []int{1, 10} {
		h.withScope(func() {
			source := h.exportBacklog(newBrokerOptions(), factor*h.scaleSize(defaultInstanceCount))
			for range h.warmUpCount / factor {
				h.withScope(func() { h.importAndArchive(source, temporalEnv) })
			}
			var imports, verifications, archiveRuns []measurement
			var instanceCount int
			for range h.runCount {
				h.withScope(func() {
					tidemark := h.newInstallation(source.prefix, temporalEnv)
					imports = append(imports, tidemark.runCommand("import"))
					instanceCount = int(h.countDocuments(tidemark.prefix + "-process-instance"))
					h.waitForMerges(tidemark.prefix)
					verifications = append(verifications, tidemark.runCommand("verify"))
					archiveRuns = append(archiveRuns, h.measureArchive(tidemark))
				})
			}
			imported, verified, archived := summarizeRuns(imports), summarizeRuns(verifications), summarizeRuns(archiveRuns)
			printRow(source.recordCount, computeRate(source.recordCount, imported), computeRate(source.recordCount, verified), computeRate(instanceCount, archived),
				fmt.Sprintf("%d, %d and %d MB", imported.peakMB, verified.peakMB, archived.peakMB))
		})
	}
}
