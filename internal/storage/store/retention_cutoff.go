package store

import (
	"context"
	"time"
)

const retentionCutoffStateID = "retention-horizon"

type retentionCutoff struct {
	EndedBy time.Time `json:"endedBy"`
}

// LoadRetentionCutoff returns the latest end time of any instance that retention may have deleted, or the zero time.
func (s *StateStore) LoadRetentionCutoff(ctx context.Context) (time.Time, error) {
	var stored retentionCutoff
	_, err := s.Load(ctx, retentionCutoffStateID, &stored)
	return stored.EndedBy, err
}

// RaiseRetentionCutoff records that instances which ended by endedBy are deleted intentionally. Call it before the
// deletion. It never lowers the cutoff.
func (s *StateStore) RaiseRetentionCutoff(ctx context.Context, endedBy time.Time) error {
	return s.Update(ctx, retentionCutoffStateID, func(stored *retentionCutoff) error {
		if endedBy.After(stored.EndedBy) {
			stored.EndedBy = endedBy
		}
		return nil
	})
}
