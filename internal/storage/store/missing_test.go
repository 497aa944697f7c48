package store

import (
	"slices"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/model"
)

func (f *fixture) findMissing() []MissingIndex { return must(f.Indices.FindMissing(f.t.Context())) }

func (f *fixture) saveCursor() {
	cursors := must(f.Cursors.Load(f.t.Context(), 1))
	next := slices.Clone(cursors.Streams)
	next[0].Position += 5
	must(f.Cursors.Save(f.t.Context(), cursors, next))
}

func TestFixedIndex_IsRecreatedOnlyByAcknowledgement(t *testing.T) {
	f := newFixture(t)
	for _, index := range f.Indices.defineFixedIndices() {
		t.Run(string(index.Role), func(t *testing.T) {
			f, ctx := f.forSubtest(t), t.Context()
			f.saveCursor()
			f.deleteIndex(index.Name)
			expected := []MissingIndex{{index.Name, index.Role, ConditionDeleted}}
			restarted := New(f.client, f.Indices.options)
			require.NoError(t, restarted.Schema.Migrate(ctx))
			require.Equal(t, expected, must(restarted.Indices.FindMissing(ctx)))

			assert.Equal(t, expected, must(f.AcknowledgeMissingData(ctx)))
			assert.Empty(t, f.findMissing())
			plan := must(f.Schema.Plan(ctx))
			assert.True(t, plan.IsCurrent() && plan.StoredVersion == len(migrationSteps))
			assert.Equal(t, index.Role == RoleMeta || index.Role == RoleRejected, len(f.readSources(f.Aliases.Positions())) > 0, "the cursor is kept")
			stored := must(f.Indices.loadInventory(ctx))
			assert.Equal(t, index.Name, stored.Losses[len(stored.Losses)-1].Index)
			assert.Contains(t, stored.Indices, index.Name)
		})
	}
}

func TestSearcher_BeforeFirstMigrationReportsNoDeletion(t *testing.T) {
	empty := New(testutil.NewClient(t), Options{Prefix: testutil.NewIndexPrefix(t)})
	_, err := empty.Searcher.Search(t.Context(), elastic.Search{Indices: []string{empty.Aliases.Live()}})
	assert.Equal(t, MissingIndex{empty.Indices.liveIndexName(), RoleLive, ConditionNotCreated}, err)
}

func TestAllIndicesDeleted_RunningProcessDoesNotRecreateThem(t *testing.T) {
	f := newFixture(t)
	for _, name := range f.listIndexNames("-*") {
		f.deleteIndex(f.Prefix + name)
	}
	require.NoError(t, f.Schema.Migrate(t.Context()))
	assert.Len(t, f.findMissing(), len(f.Indices.defineFixedIndices()))
	_, err := f.State.LoadRetentionCutoff(t.Context())
	assert.True(t, IsDataMissing(err), "lost state must not read as absent: %v", err)

	must(f.direct.AcknowledgeMissingData(t.Context()))
	assert.Empty(t, f.findMissing())
}

func TestClosedFixedIndex_CannotBeAcknowledged(t *testing.T) {
	f := newFixture(t)
	f.saveCursor()
	for name, role := range map[string]Role{f.Indices.liveIndexName(): RoleLive, f.Indices.metaIndexName(): RoleMeta} {
		f.sendRequest(esapi.IndicesCloseRequest{Index: []string{name}})
		assert.Equal(t, []MissingIndex{{name, role, ConditionClosed}}, f.findMissing())
		_, err := f.AcknowledgeMissingData(t.Context())
		assert.ErrorContains(t, err, "POST /"+name+"/_open")
		f.sendRequest(esapi.IndicesOpenRequest{Index: []string{name}})
	}
	assert.Empty(t, f.findMissing())
	assert.Len(t, f.readSources(f.Aliases.Positions()), 1)
}

func TestDeletedIndex_IsReportedUntilRetentionAge(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.Indices.options.RetentionAge = "30d"
	expired, recent := f.Indices.DefineArchive(time.Now().AddDate(0, 0, -30)), f.Indices.DefineArchive(time.Now().AddDate(0, 0, -28))
	layer := Index{Name: f.Prefix + "-features-v1-wells", Role: "layer", Fields: stateFields}
	for _, index := range []Index{expired, recent, layer} {
		require.NoError(t, f.Indices.Ensure(ctx, index))
		f.deleteIndex(index.Name)
	}
	require.NoError(t, f.Indices.UpdateInventory(ctx))
	assert.Equal(t, []MissingIndex{{layer.Name, layer.Role, ConditionDeleted}, {recent.Name, RoleArchive, ConditionDeleted}}, f.findMissing())
	assert.NotContains(t, must(f.Indices.loadInventory(ctx)).Indices, expired.Name)
	assert.ErrorAs(t, f.Indices.Ensure(ctx, layer), new(model.NonRetryableError))

	assert.Len(t, must(f.AcknowledgeMissingData(ctx)), 2)
	require.NoError(t, f.Indices.Ensure(ctx, layer))
	require.NoError(t, f.Indices.Delete(ctx, layer.Name))
	assert.Empty(t, f.findMissing())
}

func TestUnassignedShard_FailsSearchesUntilAcknowledged(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	index := f.Indices.DefineArchive(archiveDays[0])
	require.NoError(t, f.Indices.Ensure(ctx, index))
	f.deleteIndex(index.Name)
	var owner ownerMetadata
	owner.Tidemark.Prefix, owner.Tidemark.Role = f.Prefix, RoleArchive
	f.sendRequest(esapi.IndicesCreateRequest{Index: index.Name, WaitForActiveShards: "0", Body: elastic.EncodeBody(map[string]any{
		"settings": map[string]string{"index.routing.allocation.require._name": "absent-node"},
		"mappings": mapping{Meta: &owner, Properties: index.Fields}, "aliases": index.Aliases,
	})})
	expected := MissingIndex{index.Name, RoleArchive, ConditionUnassigned}
	assert.Equal(t, []MissingIndex{expected}, f.findMissing())
	search := elastic.Search{Indices: []string{f.Aliases.Live(), f.Aliases.Archive()}, Query: elastic.MatchAll()}
	_, err := f.Searcher.Search(ctx, search)
	assert.ErrorIs(t, err, expected)
	_, err = f.Searcher.CountDistinct(ctx, []elastic.Search{search})
	assert.ErrorIs(t, err, expected)
	set := generateSampleDocuments(t)
	documents := must(EncodeDocuments(&set))
	documents.OldestTimestamp = time.Now()
	assert.Positive(t, must(f.Documents.Put(ctx, documents)).ChangedCount, "the index cannot hold new records")

	must(f.AcknowledgeMissingData(ctx))
	assert.Empty(t, f.findMissing())
	_, err = f.Searcher.Search(ctx, search)
	assert.NoError(t, err)

	// A refresh of the unassigned index would time out.
	require.NoError(t, f.Archive.BeginMove(ctx, 1, time.Now()))
	assert.NoError(t, f.Archive.RefreshAfterOpenMove(ctx, 1))
	layerName := f.Indices.LayerIndexName("wells")
	require.NoError(t, f.Indices.Ensure(ctx, Index{Name: layerName, Role: "layer", Fields: Fields{"id": Keyword}}))
	f.sendRequest(esapi.IndexRequest{Index: layerName, Body: elastic.EncodeBody(map[string]string{"id": "a"})})
	assert.NoError(t, f.Refresh(ctx))
	assert.EqualValues(t, 1, must(f.direct.client.Count(ctx, layerName, elastic.MatchAll())))
}
