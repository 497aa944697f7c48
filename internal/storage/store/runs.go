package store

import (
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/model"
)

// RunHistory is what the cluster stores about the runs of one job. It outlasts Temporal's database.
type RunHistory struct {
	// Open is a run that has recorded its start and not its end.
	Open *model.Run `json:"open,omitzero"`
	// Last is the latest run that has ended.
	Last *model.Run `json:"last,omitzero"`
	// Failure is the latest failed or terminated run, unless a later one has completed.
	Failure *model.Run `json:"failure,omitzero"`
	// Unresolved lists, by partition, the differences that no later verification of the same or a wider scope has cleared.
	Unresolved []model.VerifiedPartition `json:"unresolved,omitempty"`
}

func getRunHistoryID(job model.Job) string { return "runs-" + string(job) }

// LoadRunHistory returns the zero value for a job that has never run.
func (s *StateStore) LoadRunHistory(ctx context.Context, job model.Job) (history RunHistory, err error) {
	_, err = s.Load(ctx, getRunHistoryID(job), &history)
	return history, err
}

// SaveRunEvent applies event to its job's history. It is idempotent.
func (s *StateStore) SaveRunEvent(ctx context.Context, event model.RunEvent) error {
	return s.Update(ctx, getRunHistoryID(event.Run.Job), func(history *RunHistory) error {
		history.Apply(event)
		return nil
	})
}

// Apply records the start or the end of a run. The start of a run may arrive after its end.
func (h *RunHistory) Apply(event model.RunEvent) {
	run := event.Run
	if run.Result == nil && h.Last != nil && h.Last.ID == run.ID {
		return
	}
	switch {
	case h.Open == nil:
	case h.Open.ID == run.ID:
		run.StartedAt, h.Open = h.Open.StartedAt, nil
	case h.Open.StartedAt.Before(run.StartedAt):
		// A job has one run at a time, and only a terminated run cannot record its end.
		h.Open.Result = new(model.RunTerminated)
		h.Last, h.Failure, h.Open = h.Open, h.Open, nil
	}
	if run.Result == nil {
		h.Open = &run
		return
	}
	h.Last = &run
	switch *run.Result {
	case model.RunCompleted:
		h.Failure = nil
	case model.RunFailed, model.RunTerminated:
		h.Failure = &run
	case model.RunCancelled:
	}
	for _, verified := range event.Verified {
		h.updateUnresolved(verified)
	}
}

func (h *RunHistory) updateUnresolved(verified model.VerifiedPartition) {
	index, found := slices.BinarySearchFunc(h.Unresolved, verified.Partition, func(entry model.VerifiedPartition, partition int) int {
		return entry.Partition - partition
	})
	if found {
		earlier := h.Unresolved[index]
		if verified.Incomplete || verified.Since.After(earlier.Since) {
			if verified.Differences == 0 || verified.Since.After(earlier.Since) {
				verified.Since = earlier.Since
			}
			verified.Differences = max(verified.Differences, earlier.Differences)
		}
		h.Unresolved = slices.Delete(h.Unresolved, index, index+1)
	}
	if verified.Differences > 0 {
		h.Unresolved = slices.Insert(h.Unresolved, index, verified)
	}
}
