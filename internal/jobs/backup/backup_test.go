package backup_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/backup"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/layertest"
	"github.com/tidemark-project/tidemark/model"
)

func newRepository(t *testing.T) (backup.Repository, *faultproxy.Proxy) {
	t.Parallel()
	client, proxy := testutil.NewProxiedClient(t)
	return backup.Repository{Store: store.New(client, store.Options{Prefix: testutil.NewIndexPrefix(t)}), Name: testutil.CreateSnapshotRepository(t)}, proxy
}

func getState(t *testing.T, repository backup.Repository, id int64) backup.State {
	result, err := repository.Get(t.Context(), id)
	require.NoError(t, err)
	return result.State
}

func isNonRetryable(err error) bool {
	_, ok := errors.AsType[model.NonRetryableError](err)
	return ok
}

func TestRestore_RestoresOnlyOwnedIndices(t *testing.T) {
	repository, _ := newRepository(t)
	ctx, prefix := t.Context(), repository.Store.Prefix
	require.NoError(t, repository.Store.Schema.Migrate(ctx))
	require.NoError(t, repository.Store.Indices.Ensure(ctx, repository.Store.Indices.DefineArchive(time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC))))
	require.NoError(t, testutil.NewClient(t).Do(ctx, esapi.IndicesCreateRequest{Index: prefix + "-foreign"}, nil))
	wells, records := layer.NewRepository(testutil.NewClient(t), repository.Store).Open("wells"), osdusim.GenerateWells(6)
	require.NoError(t, layertest.LoadRecords(ctx, wells, records[:2]...))

	require.NoError(t, repository.ValidateNewBackup(ctx, 7))
	require.NoError(t, repository.CreateSnapshot(ctx, 7, 1))
	assert.Equal(t, backup.StateInProgress, getState(t, repository, 7))
	assert.ErrorIs(t, repository.Delete(ctx, 7), backup.ErrInProgress)
	require.NoError(t, layertest.LoadRecords(ctx, wells, records[2:4]...)) // These object ids exceed the counter in the backup.
	for _, part := range []int{1, 2, 3, 4} {
		require.NoError(t, repository.CreateSnapshot(ctx, 7, part))
	}
	require.NoError(t, repository.ReleaseArchiveLock(ctx, 7))
	assert.ErrorIs(t, repository.ValidateNewBackup(ctx, 7), backup.ErrInvalidID)

	completed, err := repository.Get(ctx, 7)
	require.NoError(t, err)
	assert.Equal(t, backup.StateCompleted, completed.State)
	for part, expected := range [][]string{
		{prefix + "-import-position-v1", prefix + "-meta-v1"},
		{prefix + "-rejected-v1"},
		{prefix + "-instances-v1"},
		{prefix + "-instances-v1_2024-03-01", prefix + "-definitions-v1", prefix + "-features-v1-wells"},
	} {
		assert.ElementsMatch(t, expected, completed.Snapshots[part].Indices)
	}

	before, err := repository.Store.Indices.List(ctx, prefix+"-*")
	require.NoError(t, err)
	deleteIndex := func(name string) {
		require.NoError(t, testutil.NewClient(t).Do(ctx, esapi.IndicesDeleteRequest{Index: []string{name}}, nil))
	}
	deleteIndex(prefix + "-definitions-v1")
	assert.ErrorContains(t, repository.ValidateNewBackup(ctx, 8), prefix+"-definitions-v1 was deleted")
	for name, index := range before {
		if index.Role != "" && index.Role != store.RoleRejected && index.Role != store.RoleDefinitions {
			deleteIndex(name)
		}
	}
	_, err = repository.Restore(ctx, 7)
	require.ErrorContains(t, err, "these exist: "+prefix+"-rejected-v1.")
	deleteIndex(prefix + "-rejected-v1")
	restored, err := repository.Restore(ctx, 7)
	require.NoError(t, err)
	assert.Len(t, restored, 7)
	after, err := repository.Store.Indices.List(ctx, prefix+"-*")
	require.NoError(t, err)
	assert.Equal(t, before, after)
	missing, err := repository.Store.Indices.FindMissing(ctx)
	require.NoError(t, err)
	assert.Empty(t, missing)
	lockOwners, err := archiver.ListLocks(ctx, repository.Store)
	require.NoError(t, err)
	assert.Empty(t, lockOwners)

	require.NoError(t, layertest.LoadRecords(ctx, wells, records[4:]...))
	objectIDs := map[int64]bool{}
	for feature, err := range wells.Features(ctx, layer.MatchAll()) {
		require.NoError(t, err)
		objectIDs[feature.ObjectID] = true
	}
	assert.Len(t, objectIDs, len(records), "object ids are unique")
}

func TestCreateSnapshot_Failures(t *testing.T) {
	repository, proxy := newRepository(t)
	ctx := t.Context()
	for _, name := range []string{"", "_all", "*", "a/b", repository.Name + "-missing"} {
		assert.ErrorIs(t, backup.Repository{Store: repository.Store, Name: name}.ValidateNewBackup(ctx, 1), backup.ErrNoRepository, name)
	}
	assert.ErrorIs(t, repository.ValidateNewBackup(ctx, -1), backup.ErrInvalidID)
	assert.ErrorContains(t, repository.ValidateNewBackup(ctx, 1), "check tidemark.indexPrefix")
	require.NoError(t, repository.Store.Schema.Migrate(ctx))

	interceptCreate := func(action faultproxy.Action) {
		proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
			if request.Method == http.MethodPut && strings.HasPrefix(request.Path, "/_snapshot/") {
				return action
			}
			return faultproxy.Pass()
		})
	}
	interceptCreate(faultproxy.Respond(503, `{"error":{"type":"concurrent_snapshot_execution_exception","reason":"busy"}}`))
	err := repository.CreateSnapshot(ctx, 1, 1)
	assert.True(t, err != nil && !isNonRetryable(err), "a busy cluster is a retryable error: %v", err)
	interceptCreate(faultproxy.Respond(500, `{"error":{"type":"repository_exception","reason":"read-only"}}`))
	assert.True(t, isNonRetryable(repository.CreateSnapshot(ctx, 1, 1)), "a broken repository is a non-retryable error")
	interceptCreate(faultproxy.DropResponse())
	require.NoError(t, repository.CreateSnapshot(ctx, 1, 1))

	require.NoError(t, repository.ReleaseArchiveLock(ctx, 1))
	assert.Equal(t, backup.StateIncomplete, getState(t, repository, 1))
	_, err = repository.Restore(ctx, 1)
	assert.ErrorContains(t, err, "is INCOMPLETE and cannot be restored")

	proxy.SetHook(faultproxy.ApplyToFirst(2, "/_snapshot/", faultproxy.RewriteBody(func(body []byte) []byte {
		return []byte(strings.NewReplacer(`"SUCCESS"`, `"PARTIAL"`, `"failures":[]`, `"failures":[{"index":"i","reason":"node left"}]`).Replace(string(body)))
	})))
	assert.ErrorContains(t, repository.CreateSnapshot(ctx, 1, 1), "is PARTIAL; i: node left")
	assert.Equal(t, backup.StateFailed, getState(t, repository, 1))
	require.NoError(t, repository.ReleaseArchiveLock(ctx, 1))

	require.NoError(t, repository.Delete(ctx, 1))
	assert.ErrorIs(t, repository.Delete(ctx, 1), backup.ErrNotFound)
}
