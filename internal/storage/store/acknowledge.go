package store

import (
	"context"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/model"
)

// AcknowledgeMissingData records the loss of every index that IndexManager.FindMissing returns, and returns them.
// It recreates deleted fixed indices empty; for the live or definitions index it also deletes all cursors, so that the
// import reads the source's records again. The archiver and the sync recreate other indices when they need them.
//
// It deletes no index. If one other than a dated index exists but is unreadable, it modifies nothing and returns a
// model.NonRetryableError. It can be repeated after an interruption.
func (s *Store) AcknowledgeMissingData(ctx context.Context) ([]MissingIndex, error) {
	missing, err := s.Indices.FindMissing(ctx)
	if err != nil {
		return nil, err
	}
	if len(missing) == 0 {
		if plan, err := s.Schema.Plan(ctx); err != nil || plan.StoredVersion > 0 {
			return nil, err
		}
		// Only a process that was running at the time can know that every index was deleted, and it waits for this.
		return nil, s.Schema.Migrate(ctx)
	}
	for _, index := range missing {
		if index.Condition != ConditionDeleted && index.Role != RoleArchive {
			return nil, model.NonRetryableError(index.Error())
		}
	}
	// The cursors are deleted first, because nothing would indicate the loss after an interruption in between.
	if slices.ContainsFunc(missing, func(index MissingIndex) bool { return index.Role == RoleLive || index.Role == RoleDefinitions }) {
		if err := s.Cursors.deleteAll(ctx); err != nil && !elastic.IsIndexMissing(err) {
			return nil, err
		}
	}
	for _, fixed := range s.Indices.defineFixedIndices() {
		if slices.ContainsFunc(missing, func(index MissingIndex) bool { return index.Name == fixed.Name }) {
			if err := s.Indices.ensureDefinition(ctx, fixed, true); err != nil {
				return nil, err
			}
		}
	}
	err = s.Indices.updateInventory(ctx, func(stored *inventory) {
		for _, index := range missing {
			stored.Losses = append(stored.Losses, acknowledgedLoss{index.Name, time.Now().UTC()})
			if index.Condition == ConditionDeleted {
				delete(stored.Indices, index.Name)
				continue
			}
			entry, isRecorded := stored.Indices[index.Name]
			if !isRecorded {
				entry = inventoryEntry{Role: index.Role, LatestEnd: getLongestPeriodEnd(index.Name)}
			}
			entry.IsExcluded = true
			stored.Indices[index.Name] = entry
		}
	})
	if err != nil {
		return nil, err
	}
	// A recreated meta index has no record of the schema steps.
	if err := s.Schema.Migrate(ctx); err != nil {
		return nil, err
	}
	return missing, s.Indices.UpdateInventory(ctx)
}
