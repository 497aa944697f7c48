package importing

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

var partitions = []int{1, 4, 9}

// queryCounts counts the queries for variable records, by the field that they page on.
type queryCounts struct{ byPosition, bySequence atomic.Int64 }

func countQueries(proxy *faultproxy.Proxy) *queryCounts {
	queries := &queryCounts{}
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		switch body := string(request.Body); {
		case !strings.Contains(request.Path, "zeebe-variable") || !strings.Contains(body, "post_filter"):
		case strings.Contains(body, `"range":{"sequence"`):
			queries.bySequence.Add(1)
		default:
			queries.byPosition.Add(1)
		}
		return faultproxy.Pass()
	})
	return queries
}

func loadCursors(env *testenv.Environment) (cursors []zeebe.Cursor) {
	for _, partition := range partitions {
		stored, err := env.Store.Cursors.Load(env.T.Context(), partition)
		require.NoError(env.T, err)
		cursors = append(cursors, stored.Streams...)
	}
	return cursors
}

func importAll(env *testenv.Environment, broker *zeebesim.Broker, records []zeebesim.Record) {
	env.T.Helper()
	env.ExportRecords(records)
	assert.Contains(env.T, env.Run(0, "import").Stdout.String(), "from 3 partitions")
	require.Empty(env.T, env.DiffDocuments(broker))
}

func TestImport_SwitchesFromPositionToSequenceAfterBrokerUpgrade(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	proxy := env.StartProxy()
	broker := env.NewBroker(zeebesim.Options{Seed: 1, Version: "8.1.0", Partitions: partitions})

	queries := countQueries(proxy)
	importAll(env, broker, append(broker.StartInstances(24), broker.AdvanceInstances(15)...))
	assert.Zero(t, queries.bySequence.Load())
	for _, cursor := range loadCursors(env) {
		assert.Zero(t, cursor.Sequence, cursor.ID())
	}

	require.NotEmpty(t, broker.OpenTasks())
	require.NoError(t, broker.Upgrade("8.7.0"))
	upgraded := append(broker.AdvanceInstances(10), broker.StartInstances(12)...)
	importAll(env, broker, upgraded)
	for _, cursor := range loadCursors(env) {
		if cursor.Type != record.Variable {
			continue
		}
		for _, last := range slices.Backward(upgraded) {
			if last.PartitionID == cursor.Partition && last.ValueType == "VARIABLE" {
				assert.Equal(t, zeebe.Offset{Position: last.Position, Sequence: last.Sequence}, cursor.Offset)
				break
			}
		}
	}

	queries = countQueries(proxy)
	importAll(env, broker, append(broker.StartInstances(6), broker.FinishInstances()...))
	assert.Zero(t, queries.byPosition.Load(), "a new process continues by sequence")
	assert.Positive(t, queries.bySequence.Load())
}

func TestImport_SecondRunWritesNothing(t *testing.T) {
	t.Parallel()
	env := testenv.New(t).WithEnv("CAMUNDA_TASKLIST_ZEEBEELASTICSEARCH_BATCHSIZE", "7")
	proxy := env.StartProxy()
	broker := env.NewBroker(zeebesim.Options{Seed: 2, Version: "8.8.0", Partitions: partitions})
	importAll(env, broker, broker.RunInstances(9))

	writes := countWrites(proxy)
	assert.Contains(t, env.Run(0, "import").Stdout.String(), "Nothing new")
	assert.Zero(t, writes.Load())
}

// isDataWrite excludes the writes to the meta index, where processes register and pauses are stored.
func isDataWrite(request faultproxy.Request) bool {
	return strings.HasSuffix(request.Path, "_bulk") && !strings.HasSuffix(request.Path, "-meta/_bulk")
}

func countWrites(proxy *faultproxy.Proxy) *atomic.Int64 {
	var writes atomic.Int64
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if isDataWrite(request) || request.Method == "PUT" || request.Method == "DELETE" {
			writes.Add(1)
		}
		return faultproxy.Pass()
	})
	return &writes
}

func TestImport_DefaultsToLocalTemporalServer(t *testing.T) {
	t.Parallel()
	env := testenv.New(t).WithEnv("TIDEMARK_TEMPORAL_ADDRESS", "")
	broker := env.NewBroker(zeebesim.Options{Seed: 3, Partitions: partitions})
	importAll(env, broker, broker.StartInstances(6))
	assert.Contains(t, env.Run(1, "pause").Stderr.String(), "nothing is running", "the ephemeral server stops with the command")

	service := env.StartService("run")
	env.ExportRecords(broker.StartInstances(3))
	env.WaitForImport(broker)
	assert.Contains(t, env.Run(0, "import").Stdout.String(), "The running import has processed")
	env.Run(0, "pause")
	assert.Equal(t, 0, service.Stop())

	env.ExportRecords(broker.FinishInstances())
	env.StartService("run")
	assert.Contains(t, env.Run(1, "import").Stderr.String(), "is paused: run `tidemark resume import`")
	env.Run(0, "resume")
	env.WaitForImport(broker)
}
