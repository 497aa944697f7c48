// Package rebuild copies the documents of another Tidemark installation in the same cluster into the store. It copies
// no cursors, so the import reads the source's records again. Every write is a merge, so a copy may run beside both
// installations' jobs, and may be repeated.
package rebuild

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/jobs/erasure"
	"github.com/tidemark-project/tidemark/internal/jobs/tasklistcopy"
	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const stateID = "rebuild"

// Copier is the batch.Source of `migrate --from`. It passes every prefix that is not a Tidemark installation's on to
// Tasklist. It is safe for concurrent use.
type Copier struct {
	Store    *store.Store
	Tasklist *tasklistcopy.Copier
}

// runState is the state document of the latest copy. Prefix is empty if that copy was from Tasklist.
type runState struct {
	ID     string `json:"id"`
	Prefix string `json:"from"`
	// IsRepeat is set if an earlier copy has probably stored most documents already.
	IsRepeat   bool                     `json:"repeat,omitzero"`
	Checkpoint checkpoint               `json:"checkpoint"`
	Result     model.TasklistCopyResult `json:"result"`
}

// checkpoint is the position at which a copy resumes.
type checkpoint struct {
	// BatchNumber is the number of preceding batches.
	BatchNumber int `json:"batchNumber"`
	// Pending are the indices that are not read completely. After is the position in the first of them.
	Pending []store.ScannedIndex `json:"pending"`
	After   string               `json:"after,omitempty"`
}

// planRun returns the initial state of a copy from prefix, or the zero state if no Tidemark installation has that prefix.
func (c *Copier) planRun(ctx context.Context, prefix string) (run runState, err error) {
	if err := tasklist.ValidatePrefix(prefix); err != nil {
		return run, err
	}
	readable, missing, err := c.Store.NewScanner(prefix).ListIndices(ctx)
	if err != nil || len(readable)+len(missing) == 0 {
		return run, err
	}
	if prefix == c.Store.Prefix {
		return run, model.NonRetryableError(fmt.Sprintf("cannot copy the installation %s into itself: set tidemark.indexPrefix to a new prefix", prefix))
	}
	run = runState{ID: rand.Text(), Prefix: prefix, Checkpoint: checkpoint{Pending: readable}, Result: model.TasklistCopyResult{IsRebuild: true}}
	for _, index := range missing {
		if index.Condition != store.ConditionDeleted {
			return run, model.NonRetryableError(fmt.Sprintf("cannot copy from %s, because %s", prefix, index))
		}
		run.Result.EnsureIndex(index.Name).Deleted = true
	}
	return run, nil
}

// CountDocuments counts the documents of each index that a copy from prefix would read. It changes nothing.
func (c *Copier) CountDocuments(ctx context.Context, prefix string) (model.TasklistCopyResult, error) {
	run, err := c.planRun(ctx, prefix)
	if err != nil {
		return model.TasklistCopyResult{}, err
	}
	if run.Prefix == "" {
		return c.Tasklist.CountDocuments(ctx, prefix)
	}
	scanner := c.Store.NewScanner(prefix)
	for _, index := range run.Checkpoint.Pending {
		if run.Result.EnsureIndex(index.Name).Documents, err = scanner.CountDocuments(ctx, index.Name); err != nil {
			return run.Result, err
		}
	}
	return run.Result, nil
}

// Begin starts a copy at the first document. An abandoned copy is not resumed, because that would miss later changes
// to the indices that it has read; the documents that it wrote are skipped as unchanged.
func (c *Copier) Begin(ctx context.Context, prefix string) error {
	missing, err := c.Store.Indices.FindMissing(ctx)
	if err != nil {
		return err
	}
	if len(missing) > 0 {
		return model.NonRetryableError(fmt.Sprintf("cannot copy into %s, because %s", c.Store.Prefix, missing[0]))
	}
	run, err := c.planRun(ctx, prefix)
	if err != nil {
		return err
	}
	if run.Prefix != "" {
		if err := c.copyErasures(ctx, run.Prefix); err != nil {
			return err
		}
	}
	err = c.Store.State.Update(ctx, stateID, func(stored *runState) error {
		run.IsRepeat = stored.Prefix != ""
		*stored = run
		return nil
	})
	if err != nil || run.Prefix != "" {
		return err
	}
	return c.Tasklist.Begin(ctx, prefix)
}

// copyErasures erases the instances that the installation prefix has erased. The import may already have stored them here.
func (c *Copier) copyErasures(ctx context.Context, prefix string) error {
	if err := c.Store.NewScanner(prefix).CopyTombstones(ctx, c.Store); err != nil {
		return err
	}
	return (&erasure.Eraser{Store: c.Store}).ErasePending(ctx)
}

// Finish makes all documents searchable after the last batch. It is idempotent.
func (c *Copier) Finish(ctx context.Context) (model.TasklistCopyResult, error) {
	var run runState
	if _, err := c.Store.State.Load(ctx, stateID, &run); err != nil {
		return run.Result, err
	}
	if run.Prefix == "" {
		return c.Tasklist.Finish(ctx)
	}
	if len(run.Checkpoint.Pending) > 0 {
		return run.Result, model.NonRetryableError(fmt.Sprintf("the copy from %s is incomplete: run it again", run.Prefix))
	}
	// The other installation may have erased instances during the copy.
	if err := c.copyErasures(ctx, run.Prefix); err != nil {
		return run.Result, err
	}
	if err := c.Store.NewScanner(run.Prefix).CopyRetentionCutoff(ctx, c.Store); err != nil {
		return run.Result, err
	}
	return run.Result, c.Store.Refresh(ctx)
}
