package rebuild

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/tasklistcopy"
	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/model"
)

var archiveDay = time.Date(2024, 3, 28, 0, 0, 0, 0, time.UTC)

type fixture struct {
	t              *testing.T
	client         *elastic.Client
	source, target *store.Store
	copier         *Copier
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	client, prefix := testutil.NewClient(t), testutil.NewIndexPrefix(t)
	// The target's names match the source's pattern.
	f := &fixture{t: t, client: client, source: store.New(client, store.Options{Prefix: prefix, Shards: 2}), target: store.New(client, store.Options{Prefix: prefix + "-new"})}
	f.copier = &Copier{Store: f.target, Tasklist: tasklistcopy.NewCopier(f.target, tasklist.NewSource(client), nil, projection.Projector{})}
	require.NoError(t, f.source.Schema.Migrate(t.Context()))
	require.NoError(t, f.target.Schema.Migrate(t.Context()))
	return f
}

func newTask(id, assignee string, revision int64) *projection.Task {
	task := &projection.Task{Header: projection.Header{Kind: projection.KindTask, ID: id, ProcessInstanceID: id}, Assignee: &assignee}
	task.FieldVersions.Assignee = projection.FieldVersion{Position: 5, Revision: revision}
	return task
}

func (f *fixture) writeDocuments(storage *store.Store, alias string, documents ...projection.Document) {
	var writes []store.Write
	for _, document := range documents {
		source, err := projection.Encode(document)
		require.NoError(f.t, err)
		writes = append(writes, store.Write{Alias: alias, ID: document.Head().StoredID(), Source: source})
	}
	_, err := storage.Writer.Write(f.t.Context(), writes, nil)
	require.NoError(f.t, err)
}

func (f *fixture) readSources(alias string) map[string]string {
	require.NoError(f.t, f.client.Refresh(f.t.Context(), alias))
	result, err := f.client.Search(f.t.Context(), elastic.Search{Indices: []string{alias}, Size: elastic.DefaultResultWindow})
	require.NoError(f.t, err)
	sources := map[string]string{}
	for _, hit := range result.Hits.Hits {
		sources[hit.ID] = string(hit.Source)
	}
	return sources
}

// runBatch continues from the saved checkpoint, as a restarted worker does, and repeats every step, as a retry does.
func (f *fixture) runBatch() (isCaughtUp bool) {
	ctx := f.t.Context()
	next, err := f.copier.Fetch(ctx, batch.Request{WithSlot: func(_ context.Context, read func() error) error { return read() }})
	require.NoError(f.t, err)
	for _, step := range []func(context.Context) (model.Counts, error){next.Transform, next.Transform, next.Write, next.Save, next.Save} {
		_, err := step(ctx)
		require.NoError(f.t, err)
	}
	return next.Metadata().CaughtUp
}

func (f *fixture) finishCopy() model.TasklistCopyResult {
	for isCaughtUp := false; !isCaughtUp; {
		isCaughtUp = f.runBatch()
	}
	result, err := f.copier.Finish(f.t.Context())
	require.NoError(f.t, err)
	return result
}

func TestCopy_ResumesFollowsArchivingAndIsRepeatable(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	var tasks []projection.Document
	for i := range 1200 {
		tasks = append(tasks, newTask(strconv.Itoa(i), "ann", 1))
	}
	f.writeDocuments(f.source, f.source.Aliases.Live(), tasks...)
	f.writeDocuments(f.source, f.source.Aliases.Definitions(), &projection.Process{Header: projection.Header{Kind: projection.KindProcess, ID: "1"}})
	require.NoError(t, f.source.Rejections.Add(ctx, []store.Rejection{{Job: model.JobImport, Type: record.Job, SourceID: "1-9", Record: "{}"}}))
	cursors, err := f.source.Cursors.Load(ctx, 1)
	require.NoError(t, err)
	next := slices.Clone(cursors.Streams)
	next[0].Position = 5
	_, err = f.source.Cursors.Save(ctx, cursors, next)
	require.NoError(t, err)
	f.writeDocuments(f.target, f.target.Aliases.Live(), newTask("0", "bob", 2))

	require.NoError(t, f.copier.Begin(ctx, f.source.Prefix))
	require.False(t, f.runBatch())
	_, err = f.copier.Finish(ctx)
	require.ErrorContains(t, err, "incomplete")
	require.NoError(t, f.source.Indices.Ensure(ctx, f.source.Indices.DefineArchive(archiveDay)))
	f.writeDocuments(f.source, f.source.Aliases.ForArchiveDay(archiveDay), newTask("archived", "ann", 1))
	result := f.finishCopy()
	assert.EqualValues(t, 1201, result.Changed)
	assert.Equal(t, model.CopiedIndex{Name: f.source.Prefix + "-instances-v1", Documents: 1200}, result.Indices[0])

	expected, actual := f.readSources(f.source.Aliases.Live()), f.readSources(f.target.Aliases.Live())
	assert.Contains(t, actual["task:0"], `"assignee":"bob"`, "a later claim in the target is kept")
	expected["task:0"] = actual["task:0"]
	assert.Equal(t, expected, actual)
	assert.Equal(t, f.readSources(f.source.Aliases.Archive()), f.readSources(f.target.Aliases.ForArchiveDay(archiveDay)))
	assert.Equal(t, f.readSources(f.source.Aliases.Definitions()), f.readSources(f.target.Aliases.Definitions()))
	assert.Contains(t, f.readSources(f.target.Aliases.Rejected()), "job:1-9")
	assert.Empty(t, f.readSources(f.target.Aliases.Positions()))

	require.NoError(t, f.copier.Begin(ctx, f.source.Prefix))
	assert.Zero(t, f.finishCopy().Changed)
}

func TestCopy_RejectsInvalidSourcesAndReportsLosses(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	dated := f.source.Indices.DefineArchive(archiveDay)
	require.NoError(t, f.source.Indices.Ensure(ctx, dated))
	require.NoError(t, f.client.Do(ctx, esapi.IndicesCloseRequest{Index: []string{dated.Name}}, nil))
	for prefix, expected := range map[string]string{f.target.Prefix: "into itself", f.source.Prefix: dated.Name + " is closed", f.source.Prefix + "-absent": "has no Tasklist index"} {
		_, err := f.copier.CountDocuments(ctx, prefix)
		assert.ErrorContains(t, err, expected)
		assert.ErrorAs(t, err, new(model.NonRetryableError))
	}
	assert.ErrorContains(t, f.copier.Begin(ctx, f.target.Prefix), "into itself")

	require.NoError(t, f.client.Do(ctx, esapi.IndicesDeleteRequest{Index: []string{dated.Name}}, nil))
	_, err := f.source.Writer.Write(ctx, []store.Write{{Alias: f.source.Aliases.Live(), ID: "task:1", Source: []byte(`{"kind":"unknown"}`)}}, nil)
	require.NoError(t, err)
	require.NoError(t, f.copier.Begin(ctx, f.source.Prefix))
	assert.Subset(t, f.finishCopy().Indices, []model.CopiedIndex{{Name: dated.Name, Deleted: true}, {Name: f.source.Prefix + "-instances-v1", Documents: 1, Rejected: 1}})

	require.NoError(t, f.target.Rejections.Read(ctx, []string{"document:task:1"}, func(rejections []store.Rejection) error {
		remaining, err := f.copier.Retry(ctx, rejections)
		require.NoError(t, err)
		require.Len(t, remaining, 1)
		remaining[0].Record = `{"kind":"task","id":"1"}`
		remaining, err = f.copier.Retry(ctx, remaining)
		assert.Empty(t, remaining)
		return err
	}))
	assert.Contains(t, f.readSources(f.target.Aliases.Live()), "task:1")
}
