package layersync

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/sources/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const stateIDPrefix = "sync:"

// layerState is the state document of a layer.
type layerState struct {
	// SettingsHash, IgniteAddress and Watermark (the start time) belong to the last successful sync.
	SettingsHash  string    `json:"settings,omitempty"`
	IgniteAddress string    `json:"igniteAddress,omitempty"`
	Watermark     time.Time `json:"watermark,omitzero"`
	LastSuccess   time.Time `json:"lastSuccess,omitzero"`
	Warning       string    `json:"warning,omitempty"`
	LastError     string    `json:"lastError,omitempty"`
	LastErrorAt   time.Time `json:"lastErrorAt,omitzero"`
	// Run is the unfinished sync, if any.
	Run *runState `json:"run,omitzero"`
}

// runState is the plan and the read position of one sync.
type runState struct {
	ID           string    `json:"id"`
	Started      time.Time `json:"started"`
	SettingsHash string    `json:"settings"`
	// Since is zero for a full sync.
	Since         time.Time    `json:"since,omitzero"`
	LayerWasEmpty bool         `json:"fresh,omitzero"`
	TableWasEmpty bool         `json:"tableWasEmpty,omitzero"`
	Resumed       bool         `json:"resumed,omitzero"`
	ExpectedCount int          `json:"expected"`
	ReadCount     int          `json:"read"`
	Ranges        []osdu.Range `json:"ranges"`
}

func (r *runState) hasSamePosition(other *runState) bool {
	return other != nil && r.ID == other.ID && slices.Equal(r.Ranges, other.Ranges)
}

func loadState(ctx context.Context, storage *store.Store, layerName string) (state layerState, err error) {
	_, err = storage.State.Load(ctx, stateIDPrefix+layerName, &state)
	return state, err
}

func (t *target) updateState(ctx context.Context, update func(*layerState) error) error {
	return t.store.State.Update(ctx, stateIDPrefix+t.layer.Name, update)
}

// RecordFailure stores the reason of a failed sync. ReadStates reports it until the layer's next successful sync.
func (s *Syncer) RecordFailure(ctx context.Context, failure model.LayerFailure) error {
	t, err := s.findTarget(failure.Layer)
	if err != nil {
		return err
	}
	return t.updateState(ctx, func(state *layerState) error {
		state.LastError, state.LastErrorAt = failure.Reason, time.Now().UTC()
		return nil
	})
}

// ReadStates returns the sync state of each kind's layer. It does not contact OSDU.
func ReadStates(ctx context.Context, storage *store.Store, kinds []config.Kind) ([]model.LayerState, error) {
	states := make([]model.LayerState, len(kinds))
	for i, kind := range kinds {
		state, err := loadState(ctx, storage, kind.Layer)
		if err != nil {
			return nil, err
		}
		description, err := layer.LoadDescription(ctx, storage.State, kind.Layer)
		if err != nil && !errors.Is(err, layer.ErrNotPublished) {
			return nil, err
		}
		states[i] = model.LayerState{
			Layer: kind.Layer, Kind: kind.Kind, Features: description.FeatureCount,
			LastSuccess: state.LastSuccess, Warning: state.Warning, LastError: state.LastError, LastErrorAt: state.LastErrorAt,
		}
		if state.Run != nil {
			states[i].Unfinished, states[i].Read, states[i].Expected = true, state.Run.ReadCount, state.Run.ExpectedCount
		}
	}
	return states, nil
}
