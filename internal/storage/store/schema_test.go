package store

import (
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/model"
)

var archiveDays = []time.Time{time.Date(2024, 3, 28, 0, 0, 0, 0, time.UTC), time.Date(2024, 3, 29, 0, 0, 0, 0, time.UTC)}

// forbidWrites fails the test on any proxied request that could modify the cluster.
func (f *fixture) forbidWrites() {
	f.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		assert.True(f.t, request.Method == http.MethodGet || strings.HasSuffix(request.Path, "/_mget"), "%s %s", request.Method, request.Path)
		return faultproxy.Pass()
	})
}

func TestMigrate_ConcurrentAndRepeated(t *testing.T) {
	f := newEmptyFixture(t)
	f.forbidWrites()
	plan, err := f.Schema.Plan(t.Context())
	require.NoError(t, err)
	assert.Len(t, plan.Steps, len(migrationSteps))

	var group errgroup.Group
	for range 2 {
		group.Go(func() error { return f.direct.Schema.Migrate(t.Context()) })
	}
	require.NoError(t, group.Wait())
	require.NoError(t, f.Schema.Migrate(t.Context()))
	var history schemaHistory
	_, err = f.State.Load(t.Context(), schemaStateID, &history)
	require.NoError(t, err)
	assert.Len(t, history.Steps, len(migrationSteps))
}

func TestRepair_AddsMissingFieldsAndAliases(t *testing.T) {
	f := newEmptyFixture(t)
	f.direct.Indices.instanceFields = maps.Clone(instanceFields)
	delete(f.direct.Indices.instanceFields, "name")
	require.NoError(t, f.direct.Schema.Migrate(t.Context()))
	require.NoError(t, f.direct.Indices.Ensure(t.Context(), f.direct.Indices.DefineArchive(archiveDays[0])))
	f.sendRequest(esapi.IndicesDeleteAliasRequest{Index: []string{f.Indices.liveIndexName()}, Name: []string{f.Prefix + "-task"}})

	plan, err := f.Schema.Plan(t.Context())
	require.NoError(t, err)
	assert.Len(t, plan.Repairs, 3)
	require.NoError(t, f.Schema.Migrate(t.Context()))
	f.overwrite(newTaskWrite(f.Aliases.Live(), "live", "1"), newTaskWrite(f.Aliases.ForArchiveDay(archiveDays[0]), "dated", "1"))
	assert.Len(t, f.readSources(f.Prefix+"-task"), 2)
}

func TestMigrate_RejectsForeignIndices(t *testing.T) {
	f := newEmptyFixture(t)
	for suffix, expectedError := range map[string]string{
		"-task-8.5.0_": "tidemark migrate --from " + f.Prefix, "-task": "Tidemark did not create it", "-instances-v1": "Tidemark did not create it",
	} {
		f.sendRequest(esapi.IndicesCreateRequest{Index: f.Prefix + suffix})
		f.forbidWrites()
		err := f.Schema.Migrate(t.Context())
		assert.ErrorAs(t, err, new(model.NonRetryableError))
		assert.ErrorContains(t, err, expectedError)
		assert.ErrorAs(t, f.Indices.Delete(t.Context(), f.Prefix+suffix), new(model.NonRetryableError))
		assert.ErrorAs(t, f.Indices.Ensure(t.Context(), Index{Name: f.Prefix + suffix, Role: RoleLive}), new(model.NonRetryableError))
		f.deleteIndex(f.Prefix + suffix)
	}
	f.sendRequest(esapi.IndicesCreateRequest{Index: f.Prefix + "-notes"})
	_, err := f.Schema.Plan(t.Context())
	assert.NoError(t, err, "a foreign index without a reserved name")
}
