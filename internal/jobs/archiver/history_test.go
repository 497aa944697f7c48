package archiver

import (
	"bytes"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

func TestFindArchived_ManyDatedIndices(t *testing.T) {
	const dayCount = 9
	f := newFixture(t)
	ctx := t.Context()
	// A float64 rounds these keys.
	formatKey := func(age int) string { return strconv.Itoa(partition<<51 + 101 - 10*age) }
	for age := range dayCount {
		instance := newCompletedInstance(formatKey(age), endTime.AddDate(0, 0, -age))
		instance.Key, _ = strconv.ParseInt(instance.ID, 10, 64)
		f.importDocuments(instance)
	}
	require.EqualValues(t, dayCount, f.mustArchive().Archived)
	restarted := store.New(f.proxiedClient, store.Options{Prefix: f.direct.Prefix})
	putVariable := func(t *testing.T, age int, name string) {
		t.Helper()
		encoded := f.encodeDocuments(newVariable(formatKey(age), name, "1", 1))
		encoded.OldestTimestamp = endTime.AddDate(0, 0, -age)
		_, err := restarted.Documents.Put(ctx, encoded)
		require.NoError(t, err)
	}
	requireArchived := func(t *testing.T, age int, name string) {
		t.Helper()
		f.refreshIndices()
		require.Equal(t, endTime.AddDate(0, 0, -age).Format(time.DateOnly), f.locateDocuments()[projection.StoredID(projection.KindVariable, formatKey(age)+"-"+name)])
	}

	var searchesOldIndices atomic.Bool
	f.proxy.SetHook(func(r faultproxy.Request) faultproxy.Action {
		if bytes.Contains(r.Body, []byte(`-archive"`)) || bytes.Contains(r.Body, []byte("_2024-03-24")) {
			searchesOldIndices.Store(true)
		}
		return faultproxy.Pass()
	})

	t.Run("a local change needs older indices only for an inactive instance", func(t *testing.T) {
		f.importDocuments(newActiveInstance("1"))
		for id, isArchived := range map[string]bool{"1": false, formatKey(5): true} {
			searchesOldIndices.Store(false)
			_, err := restarted.Documents.Put(ctx, f.encodeDocuments(newVariable(id, "local", "1", 1)))
			require.NoError(t, err)
			assert.Equal(t, isArchived, searchesOldIndices.Load(), id)
		}
		requireArchived(t, 5, "local")
	})
	t.Run("a late record needs no older index", func(t *testing.T) {
		searchesOldIndices.Store(false)
		putVariable(t, 2, "late")
		assert.False(t, searchesOldIndices.Load())
		requireArchived(t, 2, "late")
	})
	t.Run("the sweep finds the oldest index", func(t *testing.T) {
		f.writeToLive(newVariable(formatKey(dayCount-1), "swept", "1", 1))
		assert.EqualValues(t, 1, f.mustArchive().LateDocumentCount)
		requireArchived(t, dayCount-1, "swept")
	})
	t.Run("a selected index was deleted", func(t *testing.T) {
		require.NoError(t, f.client.Do(ctx, esapi.IndicesDeleteRequest{Index: []string{f.direct.Indices.DefineArchive(endTime).Name}}, nil))
		putVariable(t, 1, "after-deletion")
		requireArchived(t, 1, "after-deletion")
	})
}
