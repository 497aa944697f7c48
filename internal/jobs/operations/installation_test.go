package operations_test

import (
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/importer"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

const (
	withListeners    = "8.8.3"
	withoutListeners = "8.7.0"
	instanceCount    = 60
)

// installation has a source, a store and a simulated Zeebe with one partition. Records are exported and imported only
// when a test requests it.
type installation struct {
	*testenv.Environment
	source   *zeebe.Source
	tasks    *query.Reader
	executor *operations.Executor
	gateway  *gatewaysim.Gateway
	// log holds the records that were exported after the setup. The gateway's lock guards it.
	log          []zeebesim.Record
	clockOffset  atomic.Int64
	reservedKeys []int64
}

func newInstallation(t *testing.T) *installation {
	t.Parallel()
	in := &installation{Environment: testenv.New(t)}
	require.NoError(t, in.Store.Schema.Migrate(t.Context()))
	in.source = zeebe.NewSource(in.Client, zeebe.Options{Prefix: in.SourcePrefix})
	in.tasks = query.NewReader(in.Store, projection.Projector{})
	return in
}

func startInstallation(t *testing.T, seed uint64, version string) *installation {
	in := newInstallation(t)
	broker := in.NewBroker(zeebesim.Options{Seed: seed, Version: version, Start: time.Now(), RequestInterval: time.Millisecond})
	var err error
	in.gateway, err = gatewaysim.Start(broker, in)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, in.gateway.Close()) })
	in.gateway.PauseExport()
	in.executor = in.newExecutor(in.gateway.Settings())
	require.NoError(t, in.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) {
		records := b.StartInstances(instanceCount)
		for _, task := range b.OpenTasks() {
			unassigned, _ := b.UnassignTask(task.Key) // It fails for a job.
			records = append(records, unassigned...)
		}
		return records, nil
	}))
	in.exportRecords()
	in.importRecords()
	in.log = nil
	return in
}

func (in *installation) newExecutor(settings config.Gateway) *operations.Executor {
	client, err := gateway.New(settings)
	require.NoError(in.T, err)
	in.T.Cleanup(func() { assert.NoError(in.T, client.Close()) })
	return &operations.Executor{
		Repository: operations.NewRepository(in.Store, in.tasks), Tasks: in.tasks, Gateway: client, Source: in.source,
		SourceTimeout: testenv.Timeout, Now: in.getTime,
	}
}

func (in *installation) getTime() time.Time {
	return time.Now().Add(time.Duration(in.clockOffset.Load()))
}

// Export implements gatewaysim.Exporter.
func (in *installation) Export(ctx context.Context, records []zeebesim.Record) error {
	in.log = append(in.log, records...)
	return in.Exporter.Export(ctx, records)
}

func (in *installation) exportRecords() {
	assert.NoError(in.T, in.gateway.ResumeExport(in.T.Context()))
	in.gateway.PauseExport()
	assert.NoError(in.T, in.Exporter.Refresh(in.T.Context()))
}

func (in *installation) importRecords() {
	ctx, source := in.T.Context(), (&importer.Importer{Source: in.source, Store: in.Store}).NewImportSource()
	request := batch.Request{WithSlot: func(_ context.Context, read func() error) error { return read() }}
	request.Source.Partition, request.First = 1, true
	for isCaughtUp := false; !isCaughtUp; request.First = false {
		fetched, err := source.Fetch(ctx, request)
		// On a loaded cluster, the shard of a new source index can take longer to start than a search waits. Temporal would retry.
		for deadline := time.Now().Add(testenv.Timeout); elastic.IsShardUnavailable(err) && time.Now().Before(deadline); {
			fetched, err = source.Fetch(ctx, request)
		}
		if !assert.NoError(in.T, err) {
			return
		}
		metadata := fetched.Metadata()
		if !metadata.Empty {
			for _, step := range []func(context.Context) (model.Counts, error){fetched.Transform, fetched.Write, fetched.Save} {
				_, err := step(ctx)
				assert.NoError(in.T, err)
			}
			request.Previous = fetched
		}
		isCaughtUp, request.Checkpoint = metadata.CaughtUp, metadata.Checkpoint
	}
	assert.NoError(in.T, in.tasks.RefreshLiveIndex(ctx))
}

// changeBroker acts as another client of Zeebe, and returns the error of change.
func (in *installation) changeBroker(change func(*zeebesim.Broker) ([]zeebesim.Record, error)) (err error) {
	assert.NoError(in.T, in.gateway.WithBroker(in.T.Context(), func(b *zeebesim.Broker) (records []zeebesim.Record) {
		b.AdvanceClock(in.getTime())
		records, err = change(b)
		return records
	}))
	return err
}

func (in *installation) withBroker(use func(*zeebesim.Broker)) {
	_ = in.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) { use(b); return nil, nil })
}

func (in *installation) assignInBroker(key int64, assignee string) error {
	return in.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) { return b.AssignTask(key, assignee, true) })
}

func (in *installation) setVariable(key int64, name, value string) error {
	return in.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) {
		return b.SetTaskVariables(key, zeebesim.Variables{name: jsontext.Value(value)})
	})
}

func (in *installation) completeSlowListeners() {
	_ = in.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) { return b.CompleteSlowListeners(), nil })
}

func (in *installation) getBrokerTask(key int64) (task zeebesim.UserTaskState) {
	in.withBroker(func(b *zeebesim.Broker) { task = b.History().UserTasks[key] })
	return task
}

// reserveTask returns the key of an imported, unassigned task that no earlier call has returned.
func (in *installation) reserveTask(native bool) int64 {
	key, isReserved := in.tryReserveTask(native)
	require.True(in.T, isReserved, "no unreserved task remains")
	return key
}

func (in *installation) tryReserveTask(native bool) (key int64, isReserved bool) {
	var open []zeebesim.OpenTask
	in.withBroker(func(b *zeebesim.Broker) { open = b.OpenTasks() })
	for _, task := range open {
		if task.Native == native && task.Assignee == "" && !slices.Contains(in.reservedKeys, task.Key) && in.getTask(task.Key) != nil {
			in.reservedKeys = append(in.reservedKeys, task.Key)
			return task.Key, true
		}
	}
	return 0, false
}

func (in *installation) getTask(key int64) *projection.Task {
	task, err := in.tasks.GetDocument[projection.Task](in.T.Context(), projection.KindTask, strconv.FormatInt(key, 10))
	assert.NoError(in.T, err)
	return task
}

func (in *installation) getOperation(id string) *projection.Operation {
	operation, err := in.tasks.GetDocument[projection.Operation](in.T.Context(), projection.KindOperation, id)
	require.NoError(in.T, err)
	return operation
}

func (in *installation) readVariables(key int64) map[string]string {
	variables, err := in.tasks.ListVariables(in.T.Context(), in.getTask(key))
	require.NoError(in.T, err)
	values := map[string]string{}
	for name, variable := range variables {
		values[name] = variable.FullText()
	}
	return values
}

// assertSnapshot compares the snapshot of a completed task with the broker's state at its completion.
func (in *installation) assertSnapshot(key int64) {
	task, expected := in.getBrokerTask(key), map[string]string{}
	for _, variables := range []zeebesim.Variables{task.FinalVariables, task.Payload} {
		for name, value := range variables {
			expected[name] = string(value)
		}
	}
	assert.Equal(in.T, expected, in.readVariables(key), "snapshot of task %d", key)
}

// queueOperation stores request as Service.Submit does, and returns the operation's id.
func (in *installation) queueOperation(key int64, request operations.Request) string {
	task := in.getTask(key)
	operation := &projection.Operation{
		Header: task.Header, TaskID: task.ID, Type: request.Type, User: request.User, Assignee: request.Assignee,
		StartDate: projection.Instant(time.Now().UnixMilli()), State: projection.StatePending, Command: &request.OperationCommand,
	}
	operation.Kind, operation.ID, operation.Key = projection.KindOperation, rand.Text(), 0
	source, err := projection.Encode(operation)
	require.NoError(in.T, err)
	in.storeOperation(operation.ID, source)
	return operation.ID
}

func (in *installation) storeOperation(id string, source []byte) {
	write := store.Write{Alias: in.Store.Aliases.Live(), ID: projection.StoredID(projection.KindOperation, id), Source: source, IsNew: true}
	written, err := in.Store.Writer.Write(in.T.Context(), []store.Write{write}, projection.MergeSources)
	require.NoError(in.T, err)
	require.Empty(in.T, written.Invalid)
}

// requireOutcome runs one attempt of the operation id, which must finish it with outcome.
func (in *installation) requireOutcome(id string, outcome model.Outcome) *projection.Operation {
	in.T.Helper()
	result, err := in.executor.Execute(in.T.Context(), model.OperationInput{OperationID: id})
	require.NoError(in.T, err)
	operation := in.getOperation(id)
	require.Equal(in.T, outcome, result.Outcome, operation.Detail)
	return operation
}

// requirePending runs attemptCount attempts of the operation id, none of which may finish it.
func (in *installation) requirePending(id string, attemptCount int) {
	in.T.Helper()
	for range attemptCount {
		result, err := in.executor.Execute(in.T.Context(), model.OperationInput{OperationID: id})
		require.Error(in.T, err, result.Outcome)
	}
}

func newAssignment(assignee string, override bool) operations.Request {
	return operations.Request{Type: projection.OperationAssign, User: assignee, Assignee: assignee, OperationCommand: projection.OperationCommand{Override: override}}
}

func newCompletion(user string, variables map[string]string) operations.Request {
	return operations.Request{Type: projection.OperationComplete, User: user, OperationCommand: projection.OperationCommand{Variables: variables}}
}
