package scaling

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

var partitionField = regexp.MustCompile(`"partitionId":(\d+)`)

// node is a service whose requests pass through a dedicated proxy.
type node struct {
	*testenv.Process
	mu    sync.Mutex
	saved map[int]bool
}

// startNode starts a node with the given lines under camunda.tasklist in its configuration file.
func startNode(env *testenv.Environment, settings ...string) *node {
	n, proxied := &node{saved: map[int]bool{}}, env.WithEnv()
	proxied.StartProxy().SetHook(func(request faultproxy.Request) faultproxy.Action {
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, partition := range findSavedPartitions(request) {
			n.saved[partition] = true
		}
		return faultproxy.Pass()
	})
	file := filepath.Join(env.T.TempDir(), "application.yml")
	require.NoError(env.T, os.WriteFile(file, []byte("camunda.tasklist:\n  "+strings.Join(settings, "\n  ")+"\n"), 0o600))
	n.Process = proxied.StartService("run", "--config", file)
	return n
}

// findSavedPartitions returns the partitions whose cursors a request saves.
func findSavedPartitions(request faultproxy.Request) (partitions []int) {
	if !strings.HasSuffix(request.Path, "_bulk") || !strings.Contains(string(request.Body), "importedThrough") {
		return nil
	}
	for _, match := range partitionField.FindAllSubmatch(request.Body, -1) {
		partition, _ := strconv.Atoi(string(match[1]))
		partitions = append(partitions, partition)
	}
	return slices.Compact(partitions)
}

func (n *node) getImportedPartitions() []int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Sorted(maps.Keys(n.saved))
}

func (n *node) waitForImportedPartitions(env *testenv.Environment, partitions ...int) {
	env.T.Helper()
	env.WaitUntil(func(t *assert.CollectT) { assert.Equal(t, partitions, n.getImportedPartitions()) })
}

func TestNodes_ExampleLayoutsSplitPartitionsBetweenImporters(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	broker := env.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}})
	env.ExportRecords(broker.StartInstances(20))
	startImporter := func(id int) *node {
		return startNode(env, "archiverEnabled: false", "webappEnabled: false", "clusterNode:", "  nodeCount: 2", fmt.Sprint("  currentNodeId: ", id))
	}
	webapp := startNode(env, "archiverEnabled: false", "importerEnabled: false")
	archiver := startNode(env, "webappEnabled: false", "importerEnabled: false")
	running, err := env.Jobs.IsRunning(t.Context(), env.Jobs.Prefix.JobID(model.JobImport))
	require.NoError(t, err)
	assert.False(t, running, "only an importer starts the import")

	first := startImporter(0)
	first.waitForImportedPartitions(env, 1, 2, 3, 4, 5)
	second := startImporter(1)
	env.ExportRecords(broker.FinishInstances())
	env.WaitForImport(broker)
	first.waitForImportedPartitions(env, 1, 2, 3, 4, 5)
	second.waitForImportedPartitions(env, 6, 7, 8, 9, 10)
	assert.Empty(t, webapp.getImportedPartitions())
	assert.Empty(t, archiver.getImportedPartitions())
}

func TestNodes_PartitionIDsTakePrecedenceAndSurplusNodeIsIdle(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	broker := env.NewBroker(zeebesim.Options{Seed: 2, Partitions: []int{1, 2, 3}})
	env.ExportRecords(broker.StartInstances(6))
	surplus := startNode(env, "clusterNode: {nodeCount: 4, currentNodeId: 3}")
	disabled := startNode(env, "importerEnabled: false", "archiverEnabled: false", "webappEnabled: false")
	explicit := startNode(env, "clusterNode: {partitionIds: [1, 3], nodeCount: 3, currentNodeId: 1}")
	explicit.waitForImportedPartitions(env, 1, 3)

	secondPartitionEnv := env.WithEnv("CAMUNDA_TASKLIST_CLUSTERNODE_PARTITIONIDS", "2")
	assert.Contains(t, secondPartitionEnv.Run(0, "import").Stdout.String(), "The running import has processed")
	env.WaitForImport(broker)
	assert.Equal(t, []int{1, 3}, explicit.getImportedPartitions())
	assert.Empty(t, surplus.getImportedPartitions())
	assert.Empty(t, disabled.getImportedPartitions())
}

func TestThreadsCount_LimitsConcurrentWrites(t *testing.T) {
	t.Parallel()
	env := testenv.New(t).WithEnv("CAMUNDA_TASKLIST_IMPORTER_THREADSCOUNT", "2")
	broker := env.NewBroker(zeebesim.Options{Seed: 3, Partitions: []int{1, 2, 3, 4, 5, 6}})
	env.ExportRecords(broker.StartInstances(12))
	require.NoError(t, env.Store.Schema.Migrate(t.Context()))
	var mu sync.Mutex
	var inFlight, maxInFlight int
	addInFlight := func(delta int) {
		mu.Lock()
		defer mu.Unlock()
		inFlight += delta
		maxInFlight = max(maxInFlight, inFlight)
	}
	env.StartProxy().SetHook(func(request faultproxy.Request) faultproxy.Action {
		if !strings.HasSuffix(request.Path, "_bulk") || strings.HasSuffix(request.Path, "-meta/_bulk") {
			return faultproxy.Pass()
		}
		addInFlight(1)
		return faultproxy.Action{Delay: 200 * time.Millisecond, After: func(*faultproxy.Response) { addInFlight(-1) }}
	})
	env.Run(0, "import")
	assert.Empty(t, env.DiffDocuments(broker))
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, 2, maxInFlight)
}

func TestNodes_FailoverAndNewPartition(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	broker := env.NewBroker(zeebesim.Options{Seed: 4, Partitions: []int{1, 2, 3}})
	var early, late []zeebesim.Record
	for _, record := range broker.StartInstances(9) {
		if record.PartitionID == 3 {
			late = append(late, record)
		} else {
			early = append(early, record)
		}
	}
	env.ExportRecords(early)

	// The first node is killed between writing a batch of partition 2 and saving its cursor.
	failing := env.WithEnv()
	var blocked, saved atomic.Bool
	failing.StartProxy().SetHook(func(request faultproxy.Request) faultproxy.Action {
		if slices.Contains(findSavedPartitions(request), 2) {
			blocked.Store(true)
			return faultproxy.Hang()
		}
		return faultproxy.Action{After: func(*faultproxy.Response) { saved.CompareAndSwap(false, len(findSavedPartitions(request)) > 0) }}
	})
	first := failing.StartService("run")
	env.WaitUntil(func(t *assert.CollectT) { assert.True(t, blocked.Load() && saved.Load()) })
	second := startNode(env, "archiverEnabled: false")
	first.Kill()
	killTime := time.Now()
	env.ExportRecords(append(late, broker.FinishInstances()...))
	env.WaitForImport(broker)
	t.Logf("failover took %v", time.Since(killTime))
	second.waitForImportedPartitions(env, 1, 2, 3)
}
