// Package tasklistcopy copies a Tasklist installation's documents and cursors into the store. It only reads
// Tasklist's indices, works while Tasklist runs, and may be repeated.
//
// Tasklist saves a cursor after the data, so its documents are at least as new as cursors that were read earlier.
// Begin reads the cursors, the batches copy the documents and replay the records up to the cursors, and Finish
// saves the cursors as Tidemark's.
package tasklistcopy

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const stateID = "takeover"

// Copier is the batch.Source of the copy. It is safe for concurrent use.
type Copier struct {
	store     *store.Store
	tasklist  tasklist.Source
	zeebe     *zeebe.Source
	projector projection.Projector
}

// NewCopier returns a Copier. tasklistSource needs no prefix, because each copy names its own.
func NewCopier(target *store.Store, tasklistSource tasklist.Source, zeebeSource *zeebe.Source, projector projection.Projector) *Copier {
	return &Copier{store: target, tasklist: tasklistSource, zeebe: zeebeSource, projector: projector}
}

// runState is the state document of the latest copy.
type runState struct {
	ID     string `json:"id"`
	Prefix string `json:"from"`
	// IsRepeat is set if an earlier copy has probably stored most documents already.
	IsRepeat bool `json:"repeat"`
	// FollowsFinishedCopy is set if the previous copy had the same prefix and ran all its batches.
	FollowsFinishedCopy bool                     `json:"followsFinished,omitzero"`
	Cursors             []copiedCursor           `json:"cursors"`
	Checkpoint          checkpoint               `json:"place"`
	Result              model.TasklistCopyResult `json:"result"`
	// InstanceKeys covers the process instances of all documents that this or an earlier copy has read.
	InstanceKeys keyMaxima `json:"instanceKeys,omitempty"`
}

// CountDocuments counts the documents of each index that a copy from prefix would read. It changes nothing.
func (c *Copier) CountDocuments(ctx context.Context, prefix string) (model.TasklistCopyResult, error) {
	indices, err := c.tasklist.WithPrefix(prefix).CountDocuments(ctx)
	return model.TasklistCopyResult{Indices: indices}, err
}

// Begin reads Tasklist's cursors and starts a copy at the first document. It never resumes an abandoned copy,
// because that would miss later changes to the indices that were already read.
func (c *Copier) Begin(ctx context.Context, prefix string) error {
	var previous runState
	version, err := c.store.State.Load(ctx, stateID, &previous)
	if err != nil {
		return err
	}
	run := runState{ID: rand.Text(), Prefix: prefix, IsRepeat: version.Exists(), InstanceKeys: previous.InstanceKeys}
	run.FollowsFinishedCopy = previous.Prefix == prefix && previous.Checkpoint.Stage == stageFinished
	if err := c.readCursors(ctx, &run); err != nil {
		return err
	}
	indices, err := c.tasklist.WithPrefix(prefix).ListIndices(ctx)
	if err != nil {
		return err
	}
	// Reading an index clears its flag, so the flag remains on one that is deleted before the copy reaches it.
	for _, index := range indices {
		if index.Table != tasklist.Positions {
			run.Result.EnsureIndex(index.Name).Deleted = true
		}
	}
	_, err = c.store.State.Save(ctx, stateID, run, version)
	return err
}

// Finish saves the cursors after the last batch, and makes all documents searchable. It is idempotent.
func (c *Copier) Finish(ctx context.Context) (model.TasklistCopyResult, error) {
	var run runState
	if _, err := c.store.State.Load(ctx, stateID, &run); err != nil {
		return run.Result, err
	}
	if run.Checkpoint.Stage != stageFinished {
		return run.Result, model.NonRetryableError("the copy from Tasklist is incomplete, so its cursors were not saved: run it again")
	}
	for _, partition := range run.listPartitions() {
		savedCount, err := c.saveCursors(ctx, partition, run.Cursors)
		for errors.Is(err, store.ErrVersionConflict) {
			savedCount, err = c.saveCursors(ctx, partition, run.Cursors)
		}
		if err != nil {
			return run.Result, err
		}
		run.Result.CursorsSaved += savedCount
	}
	run.Result.CursorsKept = len(run.Cursors) - run.Result.CursorsSaved
	return run.Result, c.store.Refresh(ctx)
}
