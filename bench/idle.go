package main

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

const (
	// idleWarmUp outlasts the faster polling that follows the last record.
	idleWarmUp   = 15 * time.Second
	idleDuration = 2 * time.Minute
)

// benchIdle measures a service that has caught up. The cluster's CPU time is given above that of the same cluster without it.
func benchIdle(h *harness) {
	printHeader("Source", "Indices", "Tidemark, share of one core", "Cluster, share of one core", "Requests per second", "Peak memory", "`status`")
	for _, shape := range []struct {
		name                     string
		partitionCount, dayCount int
	}{{"12 partitions", 12, 1}, {"12 partitions, 90 days", 12, 90}, {"500 partitions", 500, 1}} {
		if h.includesRow(shape.name) {
			h.withScope(func() { h.measureIdle(shape.name, shape.partitionCount, shape.dayCount) })
		}
	}
}

func (h *harness) measureIdle(name string, partitionCount, dayCount int) {
	const requestsPerInstance = 3
	instanceCount := max(4*partitionCount, 100*dayCount)
	options := zeebesim.Options{Seed: 1, Partitions: listPartitions(partitionCount)}
	options.RequestInterval = time.Duration(dayCount-1) * 24 * time.Hour / time.Duration(requestsPerInstance*instanceCount)
	source := h.exportBacklog(options, instanceCount)
	inventory := must(zeebe.NewSource(h.client, zeebe.Options{Prefix: source.prefix}).TakeInventory(h.ctx, nil))

	var requestCount atomic.Int64
	proxy := must(faultproxy.Start(h.clusterURL))
	defer proxy.Close()
	proxy.SetHook(func(faultproxy.Request) faultproxy.Action {
		requestCount.Add(1)
		return faultproxy.Pass()
	})
	duration := time.Duration(float64(idleDuration) * h.scale)
	var cells []any
	var clusterShare float64
	h.withScope(func() {
		tidemark := h.newInstallation(source.prefix, temporalVariable+h.startTemporal(false), "CAMUNDA_TASKLIST_ELASTICSEARCH_URL="+proxy.URL)
		service := tidemark.startService("run")
		tidemark.runCommand("import")
		checkError(concurrency.Sleep(h.ctx, idleWarmUp))
		usageBefore := service.readUsage()
		requestCount.Store(0)
		clusterShare = h.measureClusterShare(duration)
		usage, requestRate := service.readUsage(), float64(requestCount.Load())/duration.Seconds()
		cells = []any{formatShare((usage.cpuTime - usageBefore.cpuTime).Seconds() / duration.Seconds()),
			fmt.Sprintf("%.1f", requestRate), usage.formatMemory(), tidemark.runCommand("status").duration}
	})
	clusterShare -= h.measureClusterShare(duration / 2)
	printRow(name, len(inventory.All()), cells[0], formatShare(clusterShare), cells[1], cells[2], cells[3])
}

// measureClusterShare returns the cluster's CPU time during the next duration, divided by duration.
func (h *harness) measureClusterShare(duration time.Duration) float64 {
	readCPUMillis := func() (total int64) {
		var stats struct {
			Nodes map[string]struct {
				Process struct {
					CPU struct {
						Millis int64 `json:"total_in_millis"`
					} `json:"cpu"`
				} `json:"process"`
			} `json:"nodes"`
		}
		checkError(h.client.Do(h.ctx, esapi.NodesStatsRequest{Metric: []string{"process"}}, &stats))
		for _, node := range stats.Nodes {
			total += node.Process.CPU.Millis
		}
		return total
	}
	before := readCPUMillis()
	checkError(concurrency.Sleep(h.ctx, duration))
	return float64(readCPUMillis()-before) / float64(duration.Milliseconds())
}

func formatShare(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
