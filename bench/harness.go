package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/localserver"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/maven"
)

const (
	clusterHeapMB = 4096
	setUpTimeout  = 10 * time.Minute
	// startElasticsearch is the value of -elasticsearch that starts Elasticsearch instead of OpenSearch.
	startElasticsearch = "local"
)

// harness holds the flags, the cluster and the binary that the scenarios share.
type harness struct {
	ctx                   context.Context
	scale                 float64
	runCount, warmUpCount int
	clusterURL            string
	binary, compareBinary string
	rowFilter             string
	keepBacklogs          bool
	comparesTemporals     bool

	client *elastic.Client
	// tempDir is deleted when the benchmark ends.
	tempDir  string
	cleanups []func()
}

func (h *harness) setUp() {
	h.tempDir = must(os.MkdirTemp("", "tidemark-bench"))
	h.addCleanup(func() { _ = os.RemoveAll(h.tempDir) })
	if h.binary == "" {
		h.binary = filepath.Join(h.tempDir, "tidemark")
		build := exec.CommandContext(h.ctx, "go", "build", "-o", h.binary, "github.com/tidemark-project/tidemark")
		build.Stderr = os.Stderr
		checkError(build.Run())
	}
	isOwnCluster := h.clusterURL == "" || h.clusterURL == startElasticsearch
	if isOwnCluster {
		options := localserver.OpenSearchOptions{HeapMB: clusterHeapMB, Progress: os.Stderr}
		if h.clusterURL == startElasticsearch {
			options.Distribution = must(maven.InstallElasticsearch(h.ctx))
		}
		server := must(localserver.StartOpenSearch(h.ctx, options))
		h.addCleanup(server.Stop)
		h.clusterURL = server.URL
	}
	h.client = must(elastic.New(elastic.Options{URL: h.clusterURL, Timeout: setUpTimeout}))
	if isOwnCluster {
		// Ninety days of exporter indices exceed the default shard limit.
		limit := strings.NewReader(`{"persistent":{"cluster.max_shards_per_node":5000}}`)
		checkError(h.client.Do(h.ctx, esapi.ClusterPutSettingsRequest{Body: limit}, nil))
	}
}

// addCleanup registers cleanup to run when the innermost withScope call returns.
func (h *harness) addCleanup(cleanup func()) { h.cleanups = append(h.cleanups, cleanup) }

// withScope calls action, and then removes the indices, processes and servers that it created.
func (h *harness) withScope(action func()) {
	outerCount := len(h.cleanups)
	defer func() {
		innerCleanups := slices.Clone(h.cleanups[outerCount:])
		h.cleanups = h.cleanups[:outerCount]
		for _, cleanup := range slices.Backward(innerCleanups) {
			cleanup()
		}
	}()
	action()
}

func (h *harness) scaleSize(defaultSize int) int { return max(int(float64(defaultSize)*h.scale), 1) }

func (h *harness) includesRow(name string) bool { return strings.Contains(name, h.rowFilter) }

// newIndexPrefix returns a random prefix whose indices are deleted when the scope ends.
func (h *harness) newIndexPrefix() string {
	prefix := "bench" + strings.ToLower(rand.Text()[:8])
	h.addCleanup(func() {
		if err := testutil.DeleteByPrefix(context.WithoutCancel(h.ctx), h.client, prefix); err != nil {
			fmt.Fprintf(os.Stderr, "bench: delete %s*: %v\n", prefix, err)
		}
	})
	return prefix
}

// startTemporal starts a Temporal server for the scope, and returns its address.
func (h *harness) startTemporal(defaultSettings bool) string {
	server := must(localserver.StartTemporal(h.ctx, localserver.TemporalOptions{Headless: true, DefaultSettings: defaultSettings}))
	h.addCleanup(server.Stop)
	return server.Address
}

// temporalSetup is a way in which a command can reach Temporal.
type temporalSetup struct {
	name string
	env  []string
}

// startTemporalSetups starts a Temporal server, and with -compare-temporals adds the other setups.
func (h *harness) startTemporalSetups() []temporalSetup {
	setups := []temporalSetup{{"Running Temporal", []string{temporalVariable + h.startTemporal(false)}}}
	if !h.comparesTemporals {
		return setups
	}
	return append(setups, temporalSetup{name: "Own local Temporal"}, temporalSetup{"Temporal with default settings", []string{temporalVariable + h.startTemporal(true)}})
}

// backlog is a set of source indices with exported records.
type backlog struct {
	prefix      string
	partitions  []int
	recordCount int
}

// exportBacklog exports the records of instanceCount finished instances, and waits for segment merges.
func (h *harness) exportBacklog(options zeebesim.Options, instanceCount int) backlog {
	source := backlog{prefix: h.newIndexPrefix(), partitions: options.Partitions}
	if h.keepBacklogs {
		source.prefix = fmt.Sprintf("benchkept%08x", crc32.ChecksumIEEE(fmt.Append(nil, options, instanceCount)))
	}
	options.NoHistory = true
	markerIndex := source.prefix + "-complete"
	if h.countDocuments(markerIndex) == 0 {
		must(exportBatches(h.ctx, zeebesim.NewExporter(h.client, source.prefix), must(zeebesim.NewBroker(options)).StreamInstances(instanceCount)))
		checkError(h.client.Do(h.ctx, esapi.IndexRequest{Index: markerIndex, Body: strings.NewReader("{}"), Refresh: "true"}, nil))
		h.waitForMerges(source.prefix)
	}
	source.recordCount = int(h.countDocuments(source.prefix + "_*"))
	return source
}

// waitForMerges flushes the indices of prefix and waits for their segment merges, which would distort a timed run.
func (h *harness) waitForMerges(prefix string) {
	indices := []string{prefix + "*"}
	checkError(h.client.Do(h.ctx, esapi.IndicesFlushRequest{Index: indices}, nil))
	h.waitUntil(func() bool {
		var stats struct {
			All struct {
				Total struct {
					Merges struct {
						Current int `json:"current"`
					} `json:"merges"`
				} `json:"total"`
			} `json:"_all"`
		}
		checkError(h.client.Do(h.ctx, esapi.IndicesStatsRequest{Index: indices, Metric: []string{"merge"}}, &stats))
		return stats.All.Total.Merges.Current == 0
	})
}

func (h *harness) countDocuments(alias string) int64 {
	return must(h.client.Count(h.ctx, alias, elastic.MatchAll()))
}

func listPartitions(count int) []int {
	partitions := make([]int, count)
	for i := range partitions {
		partitions[i] = i + 1
	}
	return partitions
}
