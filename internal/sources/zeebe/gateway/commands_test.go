package gateway_test

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
)

// fixture is a simulated gateway whose exporter stores records in memory.
type fixture struct {
	simulator *gatewaysim.Gateway
	t         *testing.T
	failing   atomic.Bool
	mu        sync.Mutex
	records   []zeebesim.Record
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	// Keys on partition 5 are above 2^53.
	broker, err := zeebesim.NewBroker(zeebesim.Options{Partitions: []int{5}})
	require.NoError(t, err)
	broker.StartInstances(80)
	f := &fixture{t: t}
	f.simulator, err = gatewaysim.Start(broker, f)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.simulator.Close()) })
	return f
}

func (f *fixture) Export(_ context.Context, records []zeebesim.Record) error {
	if f.failing.Load() {
		return errors.New("cluster is down")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.records = append(f.records, records...)
	return nil
}

func (f *fixture) isExported(key int64, intent string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.records, func(r zeebesim.Record) bool { return r.Key == key && r.Intent == intent })
}

func (f *fixture) inspectBroker(inspect func(*zeebesim.Broker)) {
	require.NoError(f.t, f.simulator.WithBroker(f.t.Context(), func(b *zeebesim.Broker) []zeebesim.Record { inspect(b); return nil }))
}

func (f *fixture) findUnassignedTask(native bool) int64 {
	var tasks []zeebesim.OpenTask
	f.inspectBroker(func(b *zeebesim.Broker) { tasks = b.OpenTasks() })
	i := slices.IndexFunc(tasks, func(t zeebesim.OpenTask) bool { return t.Native == native && t.Assignee == "" && !t.Blocked })
	require.GreaterOrEqual(f.t, i, 0)
	return tasks[i].Key
}

func (f *fixture) getExpected() (expected reference.Expected) {
	f.inspectBroker(func(b *zeebesim.Broker) { expected = reference.BuildExpected(b) })
	return expected
}

func newClient(t *testing.T, settings config.Gateway) *gateway.Client {
	t.Helper()
	client, err := gateway.New(settings)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client
}

// classifyError returns the class of err. If err incorrectly matches several classes, it returns their concatenation.
func classifyError(err error) (class string) {
	if err == nil {
		return "applied"
	}
	if rejection, ok := errors.AsType[*gateway.RejectionError](err); ok {
		class += string(rejection.Reason)
	}
	if errors.Is(err, gateway.ErrNotDelivered) {
		class += "not delivered"
	}
	if errors.Is(err, gateway.ErrOutcomeUnknown) {
		class += "unknown"
	}
	return class
}

func TestClient_AssignAndUnassign(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t), t.Context()
	client, key := newClient(t, f.simulator.Settings()), f.findUnassignedTask(true)
	assignee := func() string { return f.getExpected().Tasks[strconv.FormatInt(key, 10)].Assignee }

	require.NoError(t, client.Assign(ctx, key, "ann", false))
	assert.True(t, f.isExported(key, "ASSIGNED"))
	assert.NoError(t, client.Assign(ctx, key, "ann", false))
	assert.Equal(t, "INVALID_STATE", classifyError(client.Assign(ctx, key, "bob", false)))
	assert.Equal(t, "INVALID_ARGUMENT", classifyError(client.Assign(ctx, key, "", true)))
	assert.Equal(t, "ann", assignee())
	require.NoError(t, client.Assign(ctx, key, "bob", true))
	assert.Equal(t, "bob", assignee())
	require.NoError(t, client.Unassign(ctx, key))
	assert.Empty(t, assignee())
	assert.Equal(t, "NOT_FOUND", classifyError(client.Assign(ctx, f.findUnassignedTask(false), "ann", true)))
}

func TestClient_OneConcurrentClaimSucceeds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	client, key := newClient(t, f.simulator.Settings()), f.findUnassignedTask(true)
	outcomes := make([]string, 4)
	var claims sync.WaitGroup
	for i := range outcomes {
		claims.Go(func() { outcomes[i] = classifyError(client.Assign(t.Context(), key, strconv.Itoa(i), false)) })
		claims.Go(func() {
			assert.NoError(t, f.simulator.WithBroker(t.Context(), func(b *zeebesim.Broker) []zeebesim.Record { return b.StartInstances(1) }))
		})
	}
	claims.Wait()
	assert.ElementsMatch(t, []string{"applied", "INVALID_STATE", "INVALID_STATE", "INVALID_STATE"}, outcomes)
}

func TestClient_Complete(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"user task", "job"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			f, ctx, native := newFixture(t), t.Context(), route == "user task"
			client := newClient(t, f.simulator.Settings())
			complete := client.CompleteJob
			if native {
				complete = client.CompleteUserTask
			}

			key, value := f.findUnassignedTask(native), `{"text":"<b>é</b>","n":9007199254740993}`
			assert.Equal(t, "INVALID_ARGUMENT", classifyError(complete(ctx, key, gateway.Variables{"v": jsontext.Value("{")})))
			assert.Equal(t, "NOT_FOUND", classifyError(complete(ctx, f.findUnassignedTask(!native), nil)))
			require.NoError(t, complete(ctx, key, gateway.Variables{"v": jsontext.Value(value)}))
			assert.Equal(t, value, f.getExpected().TaskVariables[strconv.FormatInt(key, 10)+"-v"].Value)
			assert.ErrorContains(t, complete(ctx, key, nil), "Command 'COMPLETE' rejected with code 'NOT_FOUND'")

			// Each fault applies once, so a retry by the client would complete the task.
			key = f.findUnassignedTask(native)
			for expected, fault := range map[string]gatewaysim.Fault{
				"unknown":                    gatewaysim.DropCommand(),
				"not delivered":              gatewaysim.Overload(),
				"INVALID_STATE":              gatewaysim.Reject(gateway.ReasonInvalidState, "no"),
				"PROCESSING_ERROR":           gatewaysim.Reject("PROCESSING_ERROR", "no"),
				"EXCEEDED_BATCH_RECORD_SIZE": gatewaysim.Reject("EXCEEDED_BATCH_RECORD_SIZE", ""),
				"FORBIDDEN":                  gatewaysim.Reject(gateway.ReasonForbidden, "no"),
			} {
				f.simulator.FailNext(fault)
				assert.Equal(t, expected, classifyError(complete(ctx, key, nil)))
				assert.False(t, f.isExported(key, "COMPLETED"), expected)
			}
			if !native {
				oversized := gateway.Variables{"v": jsontext.Value(`"` + strings.Repeat("x", 4<<20) + `"`)}
				assert.Equal(t, "INVALID_ARGUMENT", classifyError(complete(ctx, key, oversized)))
			}
			f.simulator.FailNext(gatewaysim.DropResponse())
			assert.Equal(t, "unknown", classifyError(complete(ctx, key, nil)))
			assert.True(t, f.isExported(key, "COMPLETED"))

			requestCtx, cancel := context.WithCancel(ctx)
			defer cancel()
			f.simulator.Intercept(func(gatewaysim.Command) gatewaysim.Fault { cancel(); <-ctx.Done(); return gatewaysim.DropCommand() })
			assert.Equal(t, "unknown", classifyError(complete(requestCtx, key, nil)), "cancelled after sending")
			assert.Equal(t, "not delivered", classifyError(complete(requestCtx, key, nil)), "cancelled before sending")
		})
	}
}

func TestSimulator_RetriesFailedExport(t *testing.T) {
	testutil.SkipIfShort(t)
	t.Parallel()
	f := newFixture(t)
	client, key := newClient(t, f.simulator.Settings()), f.findUnassignedTask(true)
	f.simulator.PauseExport()
	require.NoError(t, client.CompleteUserTask(t.Context(), key, nil))
	assert.False(t, f.isExported(key, "COMPLETED"))
	f.failing.Store(true)
	require.Error(t, f.simulator.ResumeExport(t.Context()))
	f.failing.Store(false)
	assert.Eventually(t, func() bool { return f.isExported(key, "COMPLETED") }, time.Minute, 20*time.Millisecond)
}
