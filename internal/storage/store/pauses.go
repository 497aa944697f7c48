package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/model"
)

// Each job and partition has its own pause document, so that the partitions' workflows do not conflict.
// Of a job's and a partition's state, the later one applies to the partition.
func buildPauseID(job model.Job, partition int) string {
	return fmt.Sprintf("pause:%s:%d", job, partition)
}

// Pauses maps partitions to their stored states. Partition 0 is the whole job.
type Pauses map[int]model.PauseState

// IsPaused reports whether a partition is paused, or the whole job if partition is 0.
func (p Pauses) IsPaused(partition int) bool {
	if own, found := p[partition]; found && !own.ChangedAt.Before(p[0].ChangedAt) {
		return own.Paused
	}
	return p[0].Paused
}

// LoadPauses reads the states of job and of the given partitions in one request.
func (s *StateStore) LoadPauses(ctx context.Context, job model.Job, partitions ...int) (Pauses, error) {
	partitions = model.MergePartitions(partitions, []int{0})
	ids := make([]string, len(partitions))
	for i, partition := range partitions {
		ids[i] = buildPauseID(job, partition)
	}
	hits, err := s.client.MultiGet(ctx, s.alias, ids, 0)
	if err != nil && !elastic.IsIndexMissing(err) {
		return nil, fmt.Errorf("load the pause state of job %s: %w", job, err)
	}
	pauses := Pauses{}
	for i, hit := range hits {
		if !hit.Exists() {
			continue
		}
		var state model.PauseState
		if err := jsoncodec.Unmarshal(hit.Source, &stateDocument{State: &state}); err != nil {
			return nil, fmt.Errorf("load state %s: %w", hit.ID, err)
		}
		pauses[partitions[i]] = state
	}
	return pauses, nil
}

// IsPaused reports whether source is paused according to the stored states.
func (s *StateStore) IsPaused(ctx context.Context, source model.SourceID) (bool, error) {
	pauses, err := s.LoadPauses(ctx, source.Job, source.Partition)
	return pauses.IsPaused(source.Partition), err
}

// SavePause stores state, unless a later one is stored.
func (s *StateStore) SavePause(ctx context.Context, state model.PauseState) error {
	return s.Update(ctx, buildPauseID(state.Source.Job, state.Source.Partition), func(stored *model.PauseState) error {
		if !state.ChangedAt.Before(stored.ChangedAt) {
			*stored = state
		}
		return nil
	})
}

// SavePauseIfAbsent stores a state of source that every other state overrides, unless source already has one.
func (s *StateStore) SavePauseIfAbsent(ctx context.Context, source model.SourceID, paused bool) error {
	_, err := s.Save(ctx, buildPauseID(source.Job, source.Partition), model.PauseState{Source: source, Paused: paused}, elastic.Version{})
	if errors.Is(err, ErrVersionConflict) {
		return nil
	}
	return err
}

// FindPause reports whether source or, for a whole job, one of its partitions is paused. resumed is a state that
// overrides those pauses. Its time derives from theirs, so it does not depend on this machine's clock.
func (s *StateStore) FindPause(ctx context.Context, source model.SourceID) (found bool, resumed model.PauseState, err error) {
	partitions := []int{source.Partition}
	for partition := 1; source.Partition == 0 && partition <= model.MaxPartitions; partition++ {
		partitions = append(partitions, partition)
	}
	pauses, err := s.LoadPauses(ctx, source.Job, partitions...)
	resumed.Source, found = source, pauses.IsPaused(source.Partition)
	for partition, state := range pauses {
		found = found || source.Partition == 0 && pauses.IsPaused(partition)
		if !state.ChangedAt.Before(resumed.ChangedAt) {
			resumed.ChangedAt = state.ChangedAt.Add(time.Nanosecond)
		}
	}
	return found, resumed, err
}
