package layersync_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/model"
)

func testDeletionDuringInsertions(f *fixture) {
	wells := osdusim.GenerateWells(150)
	f.startSimulator(osdusim.Options{}, wells...)
	f.requireSync()
	deletedIDs := f.server.IDs(f.kind.Kind)[:50]
	f.server.Delete(deletedIDs...)
	// Every search sees more records than the previous one, by more than the tolerance of 1%.
	f.server.Intercept(func(request osdusim.Request) osdusim.Fault {
		for i := range 5 {
			f.server.Put(osdusim.Record{ID: fmt.Sprintf("%s-%d-%d", wells[0].ID, request.Number, i), Kind: f.kind.Kind})
		}
		return osdusim.NoFault
	})
	assert.EqualValues(f.t, 50, f.requireSync().Deleted)
	assert.Empty(f.t, f.readState().Warning)
	features := f.readFeatures()
	for _, id := range deletedIDs {
		assert.NotContains(f.t, features, id)
	}

	f.server.Intercept(nil)
	assert.Zero(f.t, f.requireSync().Deleted)
	f.requireEqualsSource()
}

func testDeletionAfterIncompleteScans(f *fixture) {
	wells := osdusim.GenerateWells(300)
	wells[0] = wells[0].WithUpdatedData(osdusim.FormatLocatedData("invalid", outOfRangePoint))
	wells[0].Modified = wells[0].Created // An incremental sync does not read it again.
	f.startSimulator(osdusim.Options{}, wells...)
	f.requireSync()
	f.server.Delete(wells[2].ID)
	// One rejected and one valid record are absent from every cursor, but present in every count and lookup.
	f.server.Intercept(func(request osdusim.Request) osdusim.Fault {
		if request.Page > 0 {
			f.server.Delete(wells[0].ID, wells[1].ID)
		} else {
			f.server.Put(wells[:2]...)
		}
		return osdusim.NoFault
	})
	assert.EqualValues(f.t, 1, f.requireSync().Deleted)
	assert.Contains(f.t, f.readState().Warning, "a scan found 297 ids but OSDU counts 299")
	features := f.readFeatures()
	assert.Contains(f.t, features, wells[1].ID)
	assert.NotContains(f.t, features, wells[2].ID)
	assert.Len(f.t, f.listRejections(), 1)
}

func testMistypedQuery(f *fixture) {
	f.startSimulator(osdusim.Options{}, osdusim.GenerateWells(50)...)
	ids := f.server.IDs(f.kind.Kind)
	syncIDs := func(selected []string, options model.SourceOptions) error {
		f.kind.Query = `id:("` + strings.Join(selected, `" OR "`) + `")`
		f.restartSyncer()
		_, err := f.runSync(options)
		return err
	}
	require.NoError(f.t, syncIDs(ids[:20], model.SourceOptions{}))
	assert.ErrorContains(f.t, syncIDs(ids[:1], model.SourceOptions{}), "19 of its 20 features")
	assert.Len(f.t, f.readFeatures(), 20)
	require.NoError(f.t, syncIDs(ids[:15], model.SourceOptions{}), "a change that deletes less than half needs no flag")

	assert.ErrorContains(f.t, syncIDs(ids[20:], model.SourceOptions{}), "15 of its 15 features", "added features do not raise the threshold")
	assert.Subset(f.t, slices.Collect(maps.Keys(f.readFeatures())), ids[:15])
	require.NoError(f.t, syncIDs(ids[20:], model.SourceOptions{AllowMassDeletion: true}))
	assert.Equal(f.t, ids[20:], slices.Sorted(maps.Keys(f.readFeatures())))
}
