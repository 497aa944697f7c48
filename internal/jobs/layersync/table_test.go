package layersync_test

import (
	"errors"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/layersync"
	"github.com/tidemark-project/tidemark/internal/storage/ignite"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/model"
)

// testIgniteOutage covers an Ignite that never responds. test/interop/ignite covers the recovery on real nodes.
func testIgniteOutage(f *fixture) {
	ctx, input := f.t.Context(), model.LayerInput{Layer: f.layer.Name}
	f.startSimulator(osdusim.Options{}, osdusim.GenerateWells(3)...)
	f.requireSync()
	input.Full = true
	require.NoError(f.t, f.beginSync(input.SourceOptions))

	settings := f.server.Settings(f.kind)
	settings.Ignite.Addresses = []string{testutil.StartClosingListener(f.t)}
	tables, err := ignite.NewDatabase(settings.Ignite, f.store.Prefix)
	require.NoError(f.t, err)
	syncer := layersync.New(f.store, f.layers, tables, settings)
	syncer.RetryTimeout = 0
	isRetried := func(step func() error) bool {
		for range 5 {
			err := step()
			require.ErrorContains(f.t, err, "Ignite table OUTAGE")
			if _, isNonRetryable := errors.AsType[model.NonRetryableError](err); isNonRetryable {
				return false
			}
		}
		return true
	}

	cache := batch.NewCache(1)
	batchID, _, err := cache.Fetch(ctx, syncer, model.FetchInput{Source: model.SourceID{Layer: f.layer.Name}})
	require.NoError(f.t, err)
	_, err = cache.RunStep(ctx, batchID, batch.Batch.Transform)
	require.NoError(f.t, err)
	assert.True(f.t, isRetried(func() error { _, err := cache.RunStep(ctx, batchID, batch.Batch.Write); return err }), "Write")

	requestCount := len(f.server.Requests())
	assert.True(f.t, isRetried(func() error { _, err := syncer.Finish(ctx, input); return err }), "Finish")
	assert.Len(f.t, f.server.Requests(), requestCount, "the retries of Finish sent requests to OSDU")

	beginSync := func() error { _, err := syncer.Begin(ctx, input); return err }
	assert.False(f.t, isRetried(beginSync), "Begin with a new address")
}
