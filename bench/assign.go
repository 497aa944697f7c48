package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/prometheus/procfs"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// assignWarmUpRounds is the length of one warm-up, in which the cluster compiles its code for writes and refreshes.
const assignWarmUpRounds = 3

// benchAssign measures operations through the local Temporal server and the cluster.
// Each client has its own job-based task, whose assignment sends no command to Zeebe.
func benchAssign(h *harness) {
	tidemark := h.newInstallation(h.newIndexPrefix(), "CAMUNDA_TASKLIST_IMPORTERENABLED=false", "CAMUNDA_TASKLIST_ARCHIVERENABLED=false")
	tidemark.storeOpenTasks(h.scaleSize(openTaskCount))
	service := tidemark.startService("run")
	tasksURL := service.findURL() + "/v1/tasks/"
	tasks := fetchTaskPage(tasksURL+"search", fmt.Sprintf(`{"state":"CREATED","implementation":%q,"pageSize":%d}`, projection.ImplementationJob, apiClientCount))
	checkCount("found", int64(len(tasks)), apiClientCount)
	assignTask := func(client *http.Client, clientIndex int) error {
		return sendRequest(client, http.MethodPatch, tasksURL+tasks[clientIndex].ID+"/assign", fmt.Sprintf(`{"assignee":"clerk-%d"}`, rand.Int()), io.Discard)
	}
	h.measureRequests(apiClientCount, assignTask, 0, assignWarmUpRounds*h.warmUpCount)
	printHeader("Operation", "Median", "p95", "Operations per second", "Tidemark's CPU time", "Temporal's CPU time", "Refreshes per operation")
	for _, clientCount := range []int{1, apiClientCount} {
		title := fmt.Sprintf("Assign, %d at a time", clientCount)
		if !h.includesRow(title) {
			continue
		}
		var runs latencyRuns
		var rates []int
		operationCount, before := 0, tidemark.readCosts(service)
		for range h.runCount {
			var latencies []time.Duration
			run := measureTime(func() { latencies = h.measureRequests(clientCount, assignTask, 0, 1) })
			runs = append(runs, latencies)
			rates, operationCount = append(rates, computeRate(len(latencies), run)), operationCount+len(latencies)
		}
		after := tidemark.readCosts(service)
		printRow(title, runs.computeMedianOf(50), runs.computeMedianOf(95), computePercentile(rates, 50),
			(after.tidemarkCPU-before.tidemarkCPU)/time.Duration(operationCount), (after.temporalCPU-before.temporalCPU)/time.Duration(operationCount),
			fmt.Sprintf("%.2f", float64(after.refreshCount-before.refreshCount)/float64(operationCount)))
	}
}

// serviceCosts are totals since the start of a service.
type serviceCosts struct {
	tidemarkCPU, temporalCPU time.Duration
	refreshCount             int
}

func (i installation) readCosts(service *process) serviceCosts {
	var stats struct {
		All struct {
			Total struct {
				Refresh struct {
					Count int `json:"external_total"`
				} `json:"refresh"`
			} `json:"total"`
		} `json:"_all"`
	}
	checkError(i.harness.client.Do(i.harness.ctx, esapi.IndicesStatsRequest{Index: []string{i.prefix + "-live"}, Metric: []string{"refresh"}}, &stats))
	return serviceCosts{service.readUsage().cpuTime, readDescendantCPU(service.cmd.Process.Pid), stats.All.Total.Refresh.Count}
}

// readDescendantCPU returns the CPU time of the running descendants of the process pid, or 0 without /proc.
func readDescendantCPU(pid int) (total time.Duration) {
	processes, _ := procfs.AllProcs()
	for _, candidate := range processes {
		if stat, err := candidate.Stat(); err == nil && stat.PPID == pid {
			total += time.Duration(stat.CPUTime()*float64(time.Second)) + readDescendantCPU(stat.PID)
		}
	}
	return total
}
