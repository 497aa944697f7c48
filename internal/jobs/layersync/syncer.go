// Package layersync keeps layers equal to their OSDU records. A layer's sync consists of Begin, the batches, and
// Finish. Its position is stored in the cluster, so any worker can resume it.
package layersync

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/sources/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/geojson"
	"github.com/tidemark-project/tidemark/internal/storage/ignite"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// watermarkOverlap is how long before the start of the last sync an incremental sync looks for changes.
// It covers OSDU's indexing delay and clock skew.
const watermarkOverlap = 10 * time.Minute

// Syncer is the batch.Source of all configured layers. It is safe for concurrent use.
type Syncer struct {
	// RetryTimeout is how long requests to OSDU may fail, or Ignite may reject them, before a layer's sync fails.
	RetryTimeout time.Duration

	names   []string
	targets map[string]*target
}

// target is one layer and its source.
type target struct {
	kind  config.Kind
	layer layer.Layer
	// table is nil, and igniteAddress is empty, unless Ignite is configured.
	table         *ignite.Table
	igniteAddress string
	store         *store.Store
	client        *osdu.Client
	selection     osdu.Selection
	converter     *geojson.Converter
	batchSize     int
	// settingsHash covers all settings that select records or affect a feature.
	settingsHash string

	failures failureTracker
	readers  readerCache
	// meanRecordBytes is measured on the latest fetch.
	meanRecordBytes atomic.Int64
}

// New returns a Syncer. tables is nil unless Ignite is configured. It sends no request.
func New(storage *store.Store, layers *layer.Repository, tables *ignite.Database, settings config.OSDU) *Syncer {
	client := osdu.NewClient(settings)
	client.SetRefreshTokenStore(newRefreshTokenStore(storage.State, settings.OAuth.RefreshToken).withLease)
	s := &Syncer{RetryTimeout: defaultRetryTimeout, targets: map[string]*target{}}
	for _, kind := range settings.Kinds {
		converter := geojson.NewConverter(kind)
		selectionHash := hashStrings(kind.Kind, kind.Query, strconv.Itoa(layer.FeatureFormat))
		s.names = append(s.names, kind.Layer)
		s.targets[kind.Layer] = &target{
			kind: kind, layer: layers.Open(kind.Layer), store: storage, client: client, converter: converter, batchSize: kind.BatchSize,
			selection:    osdu.Selection{Kind: kind.Kind, Query: kind.Query, Fields: converter.ReturnedFields()},
			settingsHash: hashStrings(append([]string{selectionHash, settings.DataPartitionID, kind.GeometryField, kind.GeometryType}, kind.Properties...)...),
		}
		if tables != nil {
			t := s.targets[kind.Layer]
			t.table, t.igniteAddress = tables.Open(kind), settings.Ignite.FormatAddresses()
		}
	}
	return s
}

func hashStrings(values ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", values))
	return fmt.Sprintf("%x", sum[:6])
}

// formatRevision identifies the record version and the settings from which a feature is built.
func (t *target) formatRevision(record osdu.Record) string {
	return strconv.FormatInt(record.Version, 10) + "/" + t.settingsHash
}

// SelectLayers returns the requested layers in configuration order, or all layers if requested is empty.
func (s *Syncer) SelectLayers(requested []string) ([]string, error) {
	for _, name := range requested {
		if _, err := s.findTarget(name); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return len(requested) > 0 && !slices.Contains(requested, name) }), nil
}

func (s *Syncer) findTarget(name string) (*target, error) {
	if t := s.targets[name]; t != nil {
		return t, nil
	}
	return nil, model.NonRetryableError(fmt.Sprintf("tidemark.osdu.kinds has no layer %q, only %q", name, s.names))
}

// Begin plans a full or incremental sync of a layer, or resumes an unfinished one. It is idempotent.
func (s *Syncer) Begin(ctx context.Context, input model.LayerInput) (model.SyncPlan, error) {
	t, err := s.findTarget(input.Layer)
	if err != nil {
		return model.SyncPlan{}, err
	}
	run, err := t.beginRun(ctx, input.Full)
	if err != nil {
		return model.SyncPlan{}, t.classifyBeginError(ctx, err, min(s.RetryTimeout, startRetryTimeout))
	}
	t.failures.reset()
	return model.SyncPlan{Run: run.ID, Since: run.Since, Records: run.ExpectedCount, Ranges: len(run.Ranges), Resumed: run.Resumed}, nil
}

func (t *target) beginRun(ctx context.Context, full bool) (*runState, error) {
	isPublished, err := t.layer.Prepare(ctx)
	if err == nil {
		err = t.layer.Refresh(ctx)
	}
	if err != nil {
		return nil, err
	}
	featureCount, err := t.layer.CountStored(ctx)
	if err != nil {
		return nil, err
	}
	tableWasEmpty, err := t.prepareTable(ctx, featureCount)
	if err != nil {
		return nil, err
	}
	state, err := loadState(ctx, t.store, t.layer.Name)
	if err != nil {
		return nil, err
	}
	run := state.Run
	if t.canResume(run, full) && featureCount > 0 {
		run.Resumed = true
	} else {
		run = &runState{ID: rand.Text()[:12], Started: time.Now().UTC(), SettingsHash: t.settingsHash, LayerWasEmpty: featureCount == 0, TableWasEmpty: tableWasEmpty}
		// An interrupted full sync with other settings may have left features that only a full sync replaces.
		if !full && isPublished && state.SettingsHash == t.settingsHash && (state.Run == nil || state.Run.SettingsHash == t.settingsHash) {
			run.Since = state.Watermark.Add(-watermarkOverlap)
		}
		if run.Ranges, run.ExpectedCount, err = t.client.Split(ctx, t.buildSelection(run)); err != nil {
			return nil, sourceError{err}
		}
	}
	return run, t.updateState(ctx, func(state *layerState) error {
		state.Run = run
		return nil
	})
}

// canResume is true only for a full sync. An incremental sync restarts, so that it includes the latest changes.
func (t *target) canResume(run *runState, full bool) bool {
	return run != nil && run.SettingsHash == t.settingsHash && run.Since.IsZero() && run.ReadCount > 0 &&
		(!full || !osdu.AllDone(run.Ranges))
}

func (t *target) buildSelection(run *runState) osdu.Selection {
	if run.Since.IsZero() {
		return t.selection
	}
	return t.selection.ChangedSince(run.Since)
}
