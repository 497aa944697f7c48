package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/model"
)

const (
	bulkActionsStateID = "bulk-actions"
	// MaxBulkActionCount is the number of stored bulk actions. A further one replaces the oldest that has ended.
	MaxBulkActionCount = 200
)

// ErrTooManyBulkActions means that none of the MaxBulkActionCount stored actions has ended.
var ErrTooManyBulkActions = fmt.Errorf("%d bulk actions have not ended: wait for one, or cancel one", MaxBulkActionCount)

// BulkActionType is the change that a bulk action makes to each of its targets.
type BulkActionType string

// Types of bulk actions.
const (
	BulkReassignTasks  BulkActionType = "REASSIGN_TASKS"
	BulkRetryIncidents BulkActionType = "RETRY_INCIDENTS"
)

// BulkAction is the request and the progress of a bulk action. Its targets are a separate document.
type BulkAction struct {
	ID   string         `json:"id"`
	Type BulkActionType `json:"type"`
	// Assignee is the new assignee of BulkReassignTasks.
	Assignee string `json:"assignee,omitempty"`
	// User started the action. It applies only in Tenants, unless AllTenants is set.
	User       string    `json:"user"`
	Tenants    []string  `json:"tenants,omitempty"`
	AllTenants bool      `json:"allTenants,omitzero"`
	StartDate  time.Time `json:"startDate"`

	Progress model.BulkProgress `json:"progress"`
	// Result is empty until the action has ended.
	Result model.RunResult `json:"result,omitempty"`
}

// BulkTarget is a task or an incident of a bulk action.
type BulkTarget struct {
	Key int64 `json:"key,string"`
	// ExpectedAssignee is the assignee that the task must still have. It is empty for an unassigned task.
	ExpectedAssignee string `json:"expectedAssignee,omitempty"`
	// Outcome is empty until the target is processed. Detail and ProcessInstanceID describe a failure.
	Outcome           model.Outcome `json:"outcome,omitempty"`
	Detail            string        `json:"detail,omitempty"`
	ProcessInstanceID string        `json:"processInstanceKey,omitempty"`
	// IsErased marks a target whose process instance is erased. It has no data of that instance.
	IsErased bool `json:"erased,omitzero"`
}

func formatBulkTargetsID(actionID string) string { return "bulk-targets:" + actionID }

// ListBulkActions returns the stored actions, oldest first.
func (s *StateStore) ListBulkActions(ctx context.Context) (actions []BulkAction, err error) {
	_, err = s.Load(ctx, bulkActionsStateID, &actions)
	return actions, err
}

// GetBulkAction returns nil if the action id is not stored.
func (s *StateStore) GetBulkAction(ctx context.Context, id string) (*BulkAction, error) {
	actions, err := s.ListBulkActions(ctx)
	return findBulkAction(actions, id), err
}

func findBulkAction(actions []BulkAction, id string) *BulkAction {
	if index := slices.IndexFunc(actions, func(action BulkAction) bool { return action.ID == id }); index >= 0 {
		return &actions[index]
	}
	return nil
}

// LoadBulkTargets returns the targets of the action actionID in the order of the request.
func (s *StateStore) LoadBulkTargets(ctx context.Context, actionID string) (targets []BulkTarget, err error) {
	_, err = s.Load(ctx, formatBulkTargetsID(actionID), &targets)
	return targets, err
}

// AddBulkAction stores action and its targets, or returns ErrTooManyBulkActions.
func (s *StateStore) AddBulkAction(ctx context.Context, action BulkAction, targets []BulkTarget) error {
	err := s.Update(ctx, formatBulkTargetsID(action.ID), func(stored *[]BulkTarget) error {
		*stored = targets
		return nil
	})
	if err != nil {
		return err
	}
	var obsoleteID string
	err = s.Update(ctx, bulkActionsStateID, func(actions *[]BulkAction) error {
		if findBulkAction(*actions, action.ID) != nil {
			return nil
		}
		obsoleteID = ""
		if len(*actions) >= MaxBulkActionCount {
			index := slices.IndexFunc(*actions, func(stored BulkAction) bool { return stored.Result != "" })
			if index < 0 {
				obsoleteID = action.ID
				return ErrTooManyBulkActions
			}
			obsoleteID = (*actions)[index].ID
			*actions = slices.Delete(*actions, index, index+1)
		}
		*actions = append(*actions, action)
		return nil
	})
	if obsoleteID != "" && (err == nil || errors.Is(err, ErrTooManyBulkActions)) {
		_, _ = s.writer.Delete(ctx, s.alias, []Deletion{{ID: formatBulkTargetsID(obsoleteID)}}) // An undeleted document is never read.
	}
	return err
}

// SaveBulkOutcomes stores the outcomes of processed, and ends the action actionID unless result is empty. It is
// idempotent: a target keeps its first outcome, and an action its first result.
func (s *StateStore) SaveBulkOutcomes(ctx context.Context, actionID string, processed []BulkTarget, result model.RunResult) (progress model.BulkProgress, err error) {
	byKey := make(map[int64]BulkTarget, len(processed))
	for _, target := range processed {
		byKey[target.Key] = target
	}
	err = s.Update(ctx, formatBulkTargetsID(actionID), func(targets *[]BulkTarget) error {
		progress = model.BulkProgress{TotalCount: len(*targets)}
		for i, target := range *targets {
			if update, found := byKey[target.Key]; found && target.Outcome == "" {
				target, (*targets)[i] = update, update
			}
			if target.Outcome == model.OutcomeApplied {
				progress.AppliedCount++
			} else if target.Outcome != "" {
				progress.FailedCount++
			}
		}
		return nil
	})
	if err != nil {
		return progress, err
	}
	return progress, s.Update(ctx, bulkActionsStateID, func(actions *[]BulkAction) error {
		if action := findBulkAction(*actions, actionID); action != nil {
			action.Progress.AppliedCount = max(action.Progress.AppliedCount, progress.AppliedCount)
			action.Progress.FailedCount = max(action.Progress.FailedCount, progress.FailedCount)
			if action.Result == "" {
				action.Result = result
			}
		}
		return nil
	})
}
