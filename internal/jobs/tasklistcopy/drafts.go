package tasklistcopy

import (
	"context"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// readDrafts reads stored drafts that Tasklist may have deleted. Copying its indices cannot detect a deletion.
func (b *copyBatch) readDrafts(ctx context.Context) (err error) {
	if b.start.After == "" {
		if err := b.copier.store.Refresh(ctx); err != nil {
			return err
		}
	}
	b.drafts, err = b.copier.store.Documents.ListDrafts(ctx, b.start.After)
	b.end.After, b.sizeBytes = b.drafts.After, b.drafts.SizeBytes
	if b.end.After == "" {
		b.end = checkpoint{Stage: stageCompleteInstances}
	}
	return err
}

// deleteStaleDrafts deletes the drafts that an earlier run copied and that Tasklist no longer has.
func (c *Copier) deleteStaleDrafts(ctx context.Context, run *runState, drafts store.DocumentPage[projection.Variable]) (int64, error) {
	deletions := map[tasklist.DraftRef]store.Deletion{}
	var taskIDs []string
	for i, draft := range drafts.Documents {
		if draft.FieldVersion == tasklistVersion || draft.FieldVersion == supersededVersion {
			deletions[tasklist.DraftRef{TaskID: draft.TaskID, Name: draft.Name}] = drafts.Deletions[i]
			taskIDs = append(taskIDs, draft.TaskID)
		}
	}
	existing, err := c.tasklist.WithPrefix(run.Prefix).FindDrafts(ctx, taskIDs)
	if err != nil {
		return 0, err
	}
	for _, draft := range existing {
		delete(deletions, draft)
	}
	conflicts, err := c.store.Writer.Delete(ctx, c.store.Aliases.Live(), slices.Collect(maps.Values(deletions)))
	return int64(len(deletions) - len(conflicts)), err
}
