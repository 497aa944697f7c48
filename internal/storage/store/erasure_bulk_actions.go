package store

import (
	"context"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/model"
)

// erasedAssignee replaces the assignee of a bulk action whose targets are all erased.
const erasedAssignee = "(erased)"

// redactBulkActions removes the data of instanceIDs, which must have tombstones, from the stored bulk actions.
// Each target keeps its key and outcome, so that the counts of its action remain valid.
func (s *ErasureStore) redactBulkActions(ctx context.Context, instanceIDs []string) error {
	state := s.store.State
	actions, err := state.ListBulkActions(ctx)
	if err != nil || len(actions) == 0 {
		return err
	}
	erasedKeys, err := s.loadErasedKeys(ctx, instanceIDs)
	if err != nil {
		return err
	}
	needsRedaction := func(target BulkTarget) bool {
		return erasedKeys[strconv.FormatInt(target.Key, 10)] || erasedKeys[target.ProcessInstanceID]
	}
	for _, action := range actions {
		targets, err := state.LoadBulkTargets(ctx, action.ID)
		if err == nil && slices.ContainsFunc(targets, needsRedaction) {
			err = s.redactBulkAction(ctx, action, needsRedaction)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// loadErasedKeys returns the set of instanceIDs and of the keys of their tasks.
func (s *ErasureStore) loadErasedKeys(ctx context.Context, instanceIDs []string) (map[string]bool, error) {
	erasedKeys := map[string]bool{}
	for chunk := range slices.Chunk(instanceIDs, erasurePageSize) {
		err := s.visitTombstones(ctx, elastic.IDs(chunk...), func(tombstones []tombstone) error {
			for _, entry := range tombstones {
				for _, key := range append(entry.TaskIDs, entry.ID) {
					erasedKeys[key] = true
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return erasedKeys, nil
}

func (s *ErasureStore) redactBulkAction(ctx context.Context, action BulkAction, needsRedaction func(BulkTarget) bool) error {
	var hasOtherTargets bool
	err := s.store.State.Update(ctx, formatBulkTargetsID(action.ID), func(targets *[]BulkTarget) error {
		for i, target := range *targets {
			if !needsRedaction(target) {
				continue
			}
			redacted := BulkTarget{Key: target.Key, Outcome: target.Outcome, IsErased: true}
			if redacted.Outcome == "" && action.Result == "" {
				// A target keeps its first outcome, so a batch that is in progress cannot store the data again.
				redacted.Outcome = model.OutcomeNotFound
			}
			if redacted.Outcome != "" && redacted.Outcome != model.OutcomeApplied {
				redacted.Detail = ErrErased.Error()
			}
			(*targets)[i] = redacted
		}
		hasOtherTargets = slices.ContainsFunc(*targets, func(target BulkTarget) bool { return !target.IsErased })
		return nil
	})
	if err != nil || hasOtherTargets || action.Assignee == "" {
		return err
	}
	return s.store.State.Update(ctx, bulkActionsStateID, func(actions *[]BulkAction) error {
		if stored := findBulkAction(*actions, action.ID); stored != nil {
			stored.Assignee = erasedAssignee
		}
		return nil
	})
}
