package main

import (
	"cmp"
	"time"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

// shape is an input that differs from the default in one parameter.
type shape struct {
	name          string
	instanceCount int
	options       zeebesim.Options
	env           []string
	latency       time.Duration
}

func benchShapes(h *harness) {
	const defaultCount, requestsPerInstance = 8000, 3
	threePartitions := listPartitions(3)
	shapes := []shape{
		{name: "a small backlog", instanceCount: 280, options: zeebesim.Options{Partitions: threePartitions}},
		{name: "1 partition", options: zeebesim.Options{Partitions: listPartitions(1)}},
		{name: "24 partitions", options: zeebesim.Options{Partitions: listPartitions(24)}},
		{name: "no sequences (8.1)", options: zeebesim.Options{Partitions: threePartitions, Version: "8.1.0"}},
		{name: "batch size 200", options: zeebesim.Options{Partitions: threePartitions}, env: []string{"CAMUNDA_TASKLIST_ZEEBEELASTICSEARCH_BATCHSIZE=200"}},
		{name: "100 KB variables", instanceCount: 2000, options: zeebesim.Options{Partitions: threePartitions, VariableBytes: 100_000}},
		{name: "90 daily indices", options: zeebesim.Options{Partitions: threePartitions, RequestInterval: 90 * 24 * time.Hour / time.Duration(requestsPerInstance*h.scaleSize(defaultCount))}},
		{name: "20 ms of latency", options: zeebesim.Options{Partitions: threePartitions}, latency: 20 * time.Millisecond},
	}
	temporalEnv := temporalVariable + h.startTemporal(false)
	printHeader("Shape", "Records", "Baseline", "Tidemark", "Ratio", "Peak memory")
	for i, shape := range shapes {
		if !h.includesRow(shape.name) {
			continue
		}
		h.withScope(func() {
			shape.options.Seed = uint64(100 + i)
			source := h.exportBacklog(shape.options, h.scaleSize(cmp.Or(shape.instanceCount, defaultCount)))
			if shape.latency > 0 {
				h.addClusterLatency(shape.latency)
			}
			comparison := &importComparison{harness: h, source: source}
			results := h.runAlternating(comparison.measureBaseline, comparison.newCandidate(h.binary, append(shape.env, temporalEnv)...))
			printRow(shape.name, source.recordCount, results[0].duration, results[1].duration, formatSpeedup(results[0], results[1]), results[1].formatMemory())
		})
	}
}

// addClusterLatency delays every cluster request, including the baseline's, until the scope ends.
func (h *harness) addClusterLatency(latency time.Duration) {
	proxy := must(faultproxy.Start(h.clusterURL))
	proxy.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.Delay(latency) })
	url, client := h.clusterURL, h.client
	h.clusterURL, h.client = proxy.URL, must(elastic.New(elastic.Options{URL: proxy.URL}))
	h.addCleanup(func() {
		h.clusterURL, h.client = url, client
		proxy.Close()
	})
}
