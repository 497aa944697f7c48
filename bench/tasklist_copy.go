package main

import (
	"fmt"
	"time"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
	"github.com/tidemark-project/tidemark/internal/testutil/tasklisttest"
)

const (
	// tasklistInstanceCount instances produce about a million documents.
	tasklistInstanceCount = 110_000
	// Each partition is simulated separately, which bounds the memory of the simulated broker.
	tasklistPartitionCount = 10
)

func benchTasklistCopy(h *harness) {
	temporalEnv := temporalVariable + h.startTemporal(false)
	printHeader("Tasklist's data", "Documents", "Direct bulk write", "First run", "Over the direct write", "Peak memory", "Second run")
	for _, shape := range []string{"live", "archived"} {
		if h.includesRow(shape) {
			h.withScope(func() { h.compareTasklistCopy(shape, temporalEnv) })
		}
	}
}

func (h *harness) compareTasklistCopy(shape, temporalEnv string) {
	partitions := h.buildTasklistData(shape == "archived")
	source := h.newIndexPrefix()
	if h.keepBacklogs {
		source = fmt.Sprint("benchkept", shape, h.scaleSize(tasklistInstanceCount))
	}
	if h.countDocuments(source+"-*") == 0 {
		h.writeTasklistData(source, partitions)
		checkError(h.client.Refresh(h.ctx, source+"-*"))
		h.waitForMerges(source)
	}
	taskCount := h.countDocuments(source + "-" + tasklisttest.Tasks + "*")

	var secondDurations []time.Duration
	results := h.runAlternating(
		func() measurement { return measureTime(func() { h.writeTasklistData(h.newIndexPrefix(), partitions) }) },
		func() measurement {
			tidemark := h.newInstallation(h.newIndexPrefix(), temporalEnv)
			first := tidemark.runCommand("migrate", "--from", source)
			checkCount("copied", h.countDocuments(tidemark.prefix+"-task"), taskCount)
			h.waitForMerges(tidemark.prefix)
			secondDurations = append(secondDurations, tidemark.runCommand("migrate", "--from", source).duration)
			return first
		})
	direct, first := results[0], results[1]
	printRow(shape, h.countDocuments(source+"-*"), direct.duration, first.duration, formatSpeedup(first, direct), first.formatMemory(),
		computePercentile(secondDurations[h.warmUpCount:], 50))
}

// buildTasklistData returns Tasklist's documents and cursors for each partition. All instances are finished.
func (h *harness) buildTasklistData(isArchived bool) (partitions []tasklisttest.Data) {
	for _, partition := range listPartitions(tasklistPartitionCount) {
		broker := must(zeebesim.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{partition}}))
		cursors := tasklisttest.Data{}
		for records := range broker.StreamInstances(h.scaleSize(tasklistInstanceCount / tasklistPartitionCount)) {
			cursors.WithCursors(tasklisttest.Positions, records)
		}
		data := tasklisttest.BuildData(reference.BuildExpected(broker))
		data[tasklisttest.Positions] = cursors[tasklisttest.Positions]
		if isArchived {
			data.Archive()
		}
		partitions = append(partitions, data)
	}
	return partitions
}

func (h *harness) writeTasklistData(prefix string, partitions []tasklisttest.Data) {
	tasklist := &tasklisttest.Installation{Client: h.client, Prefix: prefix}
	for _, data := range partitions {
		checkError(tasklist.Write(h.ctx, data))
	}
}
