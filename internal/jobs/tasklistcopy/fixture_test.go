package tasklistcopy

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/importer"
	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
	"github.com/tidemark-project/tidemark/internal/testutil/tasklisttest"
	"github.com/tidemark-project/tidemark/model"
)

// fixture is a Tasklist installation, a Zeebe source and a store. Requests to Tasklist's indices and to the store
// pass through the proxy if the copier makes them.
type fixture struct {
	t            *testing.T
	copier       *Copier
	client       *elastic.Client
	store        *store.Store
	source       *zeebe.Source
	installation *tasklisttest.Installation
	exporter     *zeebesim.Exporter
	proxy        *faultproxy.Proxy
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	prefix := testutil.NewIndexPrefix(t)
	direct := testutil.NewClient(t)
	proxied, proxy := testutil.NewProxiedClient(t)
	f := &fixture{
		t: t, client: proxied, proxy: proxy,
		store:        store.New(proxied, store.Options{Prefix: prefix + "-out"}),
		source:       zeebe.NewSource(direct, zeebe.Options{Prefix: prefix + "-zeebe"}),
		installation: &tasklisttest.Installation{Client: direct, Prefix: prefix + "-tasklist"},
		exporter:     zeebesim.NewExporter(direct, prefix+"-zeebe"),
	}
	f.copier = NewCopier(f.store, tasklist.NewSource(proxied), f.source, projection.Projector{})
	f.exporter.SingleShard = true
	require.NoError(t, f.store.Schema.Migrate(t.Context()))
	return f
}

func (f *fixture) writeTasklist(data tasklisttest.Data) {
	require.NoError(f.t, f.installation.Write(f.t.Context(), data))
}

func (f *fixture) exportRecords(records []zeebesim.Record) {
	require.NoError(f.t, f.exporter.Export(f.t.Context(), records))
	require.NoError(f.t, f.exporter.Refresh(f.t.Context()))
}

// runImmediately is a batch.Request.WithSlot that never waits.
func runImmediately(_ context.Context, read func() error) error { return read() }

// runBatch fetches the batch at the source's saved position and runs all its steps.
func runBatch(ctx context.Context, source batch.Source, partition int) (caughtUp bool, err error) {
	next, err := source.Fetch(ctx, batch.Request{
		FetchInput: model.FetchInput{Source: model.SourceID{Partition: partition}, First: true},
		WithSlot:   runImmediately,
	})
	if err != nil || next.Metadata().Empty {
		return err == nil, err
	}
	for _, step := range []func(context.Context) (model.Counts, error){next.Transform, next.Write, next.Save} {
		if _, err := step(ctx); err != nil {
			return false, err
		}
	}
	return next.Metadata().CaughtUp, nil
}

func (f *fixture) runBatches(source batch.Source, partitions ...int) {
	f.t.Helper()
	for _, partition := range partitions {
		for caughtUp := false; !caughtUp; {
			var err error
			caughtUp, err = runBatch(f.t.Context(), source, partition)
			require.NoError(f.t, err)
		}
	}
	require.NoError(f.t, f.store.Refresh(f.t.Context()))
}

func (f *fixture) copyAll() model.TasklistCopyResult {
	f.t.Helper()
	require.NoError(f.t, f.copier.Begin(f.t.Context(), f.installation.Prefix))
	return f.finishCopy()
}

func (f *fixture) finishCopy() model.TasklistCopyResult {
	f.t.Helper()
	f.runBatches(f.copier, 0)
	result, err := f.copier.Finish(f.t.Context())
	require.NoError(f.t, err)
	return result
}

func (f *fixture) importAll(partitions ...int) {
	f.t.Helper()
	f.runBatches((&importer.Importer{Source: f.source, Store: f.store}).NewImportSource(), partitions...)
}

func (f *fixture) readAllDocuments() reference.Documents {
	documents, err := reference.ReadDocuments(f.t.Context(), f.client, f.store.Prefix)
	require.NoError(f.t, err)
	return documents
}

func (f *fixture) diffDocuments(broker *zeebesim.Broker) []string {
	return reference.BuildExpected(broker).Diff(f.readAllDocuments())
}

// diffCopiedFields ignores what Tasklist does not store.
func (f *fixture) diffCopiedFields(broker *zeebesim.Broker) []string {
	return tasklisttest.DiffStoredFields(reference.BuildExpected(broker), f.readAllDocuments())
}

func (f *fixture) loadCursor(partition int, valueType record.ValueType) zeebe.Cursor {
	cursors, err := f.store.Cursors.Load(f.t.Context(), partition)
	require.NoError(f.t, err)
	return cursors.Streams[slices.Index(record.ValueTypes, valueType)]
}

func (f *fixture) countDocuments(alias string) int {
	count, err := f.client.Count(f.t.Context(), alias, elastic.MatchAll())
	require.NoError(f.t, err)
	return int(count)
}

// loadDocument returns the only stored document of a kind with the id.
func loadDocument[Document projection.Document](f *fixture, kind projection.Kind, id string) Document {
	f.t.Helper()
	result, err := f.client.Search(f.t.Context(), elastic.Search{Indices: []string{f.store.Aliases.ForKind(kind)}, Query: elastic.Term("id", id), Size: 2})
	require.NoError(f.t, err)
	require.Len(f.t, result.Hits.Hits, 1, "%s %s", kind, id)
	document, err := projection.Decode(result.Hits.Hits[0].Source)
	require.NoError(f.t, err)
	return document.(Document)
}

func (f *fixture) loadTask(n int) *projection.Task {
	return loadDocument[*projection.Task](f, projection.KindTask, formatKey(n))
}

func (f *fixture) loadInstance(n int) *projection.ProcessInstance {
	return loadDocument[*projection.ProcessInstance](f, projection.KindProcessInstance, formatKey(n))
}

// formatKey returns the nth key of partition 5, whose keys exceed 2^53.
func formatKey(n int) string { return strconv.Itoa(5<<keyBits + n) }

// newOpenTask returns an open job-based task. fields holds alternating names and values.
func newOpenTask(n, instance int, fields ...any) tasklisttest.Document {
	task := tasklisttest.Document{"id": formatKey(n), "processInstanceId": formatKey(instance), "state": "CREATED", "creationTime": "2024-03-28T03:17:38.340+0000"}
	for i := 0; i < len(fields); i += 2 {
		task[fields[i].(string)] = fields[i+1]
	}
	return task
}

func newFinishedTask(n, instance int, fields ...any) tasklisttest.Document {
	return newOpenTask(n, instance, append([]any{"state", "COMPLETED", "completionTime", "2024-03-28T04:00:00.000+0000"}, fields...)...)
}

func newTaskVariable(task int, name, value string) tasklisttest.Document {
	return tasklisttest.Document{"id": formatKey(task) + "-" + name, "taskId": formatKey(task), "name": name, "value": value}
}

func newCursor(valueType record.ValueType, position int64) tasklisttest.Document {
	return tasklisttest.Document{"id": "5-" + string(valueType), "aliasName": valueType, "partitionId": 5, "position": position}
}

func newBroker(t *testing.T, options zeebesim.Options) *zeebesim.Broker {
	broker, err := zeebesim.NewBroker(options)
	require.NoError(t, err)
	return broker
}
