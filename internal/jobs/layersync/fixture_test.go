package layersync_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/layersync"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// fixture is one layer with its own OSDU simulator. It calls the Syncer as the workflow does.
type fixture struct {
	t      *testing.T
	store  *store.Store
	layers *layer.Repository
	layer  layer.Layer
	server *osdusim.Server
	kind   config.Kind
	syncer *layersync.Syncer

	retriedErrors []error
}

// restartSyncer simulates a process restart with the current settings.
func (f *fixture) restartSyncer() {
	f.kind.Layer = f.layer.Name
	f.syncer = layersync.New(f.store, f.layers, nil, f.server.Settings(f.kind))
}

func (f *fixture) startSimulator(options osdusim.Options, records ...osdusim.Record) {
	f.server = osdusim.Start(options)
	f.t.Cleanup(f.server.Close)
	f.server.Put(records...)
	f.restartSyncer()
}

func (f *fixture) retryStep(step func() error) error {
	for {
		err := step()
		if _, isNonRetryable := errors.AsType[model.NonRetryableError](err); err == nil || isNonRetryable {
			return err
		}
		f.retriedErrors = append(f.retriedErrors, err)
		require.Less(f.t, len(f.retriedErrors), 50, "%v", err)
	}
}

func (f *fixture) beginSync(options model.SourceOptions) error {
	return f.retryStep(func() error {
		_, err := f.syncer.Begin(f.t.Context(), model.LayerInput{Layer: f.layer.Name, SourceOptions: options})
		return err
	})
}

// runBatches runs at most limit batches. Like the workflow, it fetches each batch before the previous one is saved.
func (f *fixture) runBatches(limit int) (counts model.Counts, err error) {
	cache := batch.NewCache(1)
	var id string
	var metadata model.BatchMetadata
	fetch := func(previousID string) error {
		return f.retryStep(func() (err error) {
			id, metadata, err = cache.Fetch(f.t.Context(), f.syncer, model.FetchInput{Source: model.SourceID{Layer: f.layer.Name}, PreviousBatchID: previousID})
			return err
		})
	}
	err = fetch("")
	for ; err == nil && id != "" && limit > 0; limit-- {
		current := id
		counts.Records += metadata.Records
		id = ""
		if !metadata.CaughtUp {
			err = fetch(current)
		}
		for _, step := range []func(batch.Batch, context.Context) (model.Counts, error){batch.Batch.Transform, batch.Batch.Write, batch.Batch.Save} {
			stepCounts, err := cache.RunStep(f.t.Context(), current, step)
			require.NoError(f.t, err)
			counts.Add(stepCounts)
		}
		cache.Remove(current)
	}
	return counts, err
}

func (f *fixture) runSync(options model.SourceOptions) (model.Counts, error) {
	if err := f.beginSync(options); err != nil {
		return model.Counts{}, err
	}
	counts, err := f.runBatches(1 << 30)
	if err != nil {
		return counts, err
	}
	err = f.retryStep(func() error {
		result, err := f.syncer.Finish(f.t.Context(), model.LayerInput{Layer: f.layer.Name, SourceOptions: options})
		require.False(f.t, result.Outdated)
		counts.Add(result.Counts)
		return err
	})
	return counts, err
}

func (f *fixture) requireSync() model.Counts {
	f.t.Helper()
	counts, err := f.runSync(model.SourceOptions{})
	require.NoError(f.t, err)
	return counts
}

func (f *fixture) readFeatures() map[string]layer.Feature {
	found := map[string]layer.Feature{}
	for feature, err := range f.layer.Features(f.t.Context(), layer.MatchAll()) {
		require.NoError(f.t, err)
		require.Empty(f.t, found[feature.ID].ID, "duplicate feature")
		found[feature.ID] = feature
	}
	return found
}

func (f *fixture) requireEqualsSource() {
	f.t.Helper()
	expected, actual := f.server.IDs(f.kind.Kind), slices.Sorted(maps.Keys(f.readFeatures()))
	require.Equal(f.t, len(expected), len(actual))
	require.True(f.t, slices.Equal(expected, actual), "the ids differ")
}

func (f *fixture) listRejections() []store.Rejection {
	require.NoError(f.t, f.store.Refresh(f.t.Context()))
	rejections, err := f.store.Rejections.List(f.t.Context(), elastic.Term("layer", f.layer.Name), "", 100)
	require.NoError(f.t, err)
	return rejections
}

func (f *fixture) readState() model.LayerState {
	states, err := layersync.ReadStates(f.t.Context(), f.store, []config.Kind{f.kind})
	require.NoError(f.t, err)
	return states[0]
}

// injectFault applies fault to the matching searches.
func (f *fixture) injectFault(fault osdusim.Fault, matches func(osdusim.Request) bool) {
	f.server.Intercept(func(request osdusim.Request) osdusim.Fault {
		if matches(request) {
			return fault
		}
		return osdusim.NoFault
	})
}

func matchAll(osdusim.Request) bool { return true }
