package tasklistcopy

import (
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// copiedCursor is one of Tasklist's cursors. One from the old schema has no sequence, so the import resumes by position.
type copiedCursor struct {
	zeebe.Stream
	zeebe.Offset
	IndexName string `json:"indexName"`
	// AlreadyImported is set if Tidemark's import had reached this position, without a gap, when the copy began.
	AlreadyImported bool `json:"passed,omitzero"`
}

// readCursors stores in run each stream's highest cursor among all schema versions. It skips invalid cursors,
// which is safe because a stream without a cursor is imported from its beginning.
func (c *Copier) readCursors(ctx context.Context, run *runState) error {
	hits, err := c.tasklist.WithPrefix(run.Prefix).ReadCursors(ctx)
	if err != nil {
		return err
	}
	for _, hit := range hits {
		run.Result.EnsureIndex(hit.Index).Documents++
		var cursor copiedCursor
		if jsoncodec.Unmarshal(hit.Source, &cursor) != nil || cursor.Partition < 1 || cursor.Position < 1 || !slices.Contains(record.ValueTypes, cursor.Type) {
			continue
		}
		cursor.Sequence = max(cursor.Sequence, 0)
		if highest := run.findCursor(cursor.Stream); highest == nil {
			run.Cursors = append(run.Cursors, cursor)
		} else if cursor.Position > highest.Position || cursor.Position == highest.Position && cursor.Sequence > highest.Sequence {
			*highest = cursor
		}
	}
	for _, partition := range run.listPartitions() {
		stored, err := c.store.Cursors.Load(ctx, partition)
		if err != nil {
			return err
		}
		for _, cursor := range stored.Streams {
			if copied := run.findCursor(cursor.Stream); copied != nil {
				copied.AlreadyImported = hasImportedRecords(cursor) && cursor.Position >= copied.Position && len(cursor.Gaps) == 0
			}
		}
	}
	return nil
}

func (r *runState) findCursor(stream zeebe.Stream) *copiedCursor {
	if i := slices.IndexFunc(r.Cursors, func(cursor copiedCursor) bool { return cursor.Stream == stream }); i >= 0 {
		return &r.Cursors[i]
	}
	return nil
}

func (r *runState) listPartitions() (partitions []int) {
	for _, cursor := range r.Cursors {
		partitions = append(partitions, cursor.Partition)
	}
	slices.Sort(partitions)
	return slices.Compact(partitions)
}

// hasImportedRecords distinguishes a cursor that the import has advanced from one that was only copied.
func hasImportedRecords(cursor zeebe.Cursor) bool {
	return cursor.NewestTimestamp > 0
}

// saveCursors saves the copied cursors of a partition. It saves none if Tidemark's import has already read from the
// partition, because records have more data than Tasklist's documents.
//
// A copied cursor has no timestamp, which marks it as copied, and no ImportedThrough, because only the
// import determines up to which position a partition is complete.
func (c *Copier) saveCursors(ctx context.Context, partition int, copied []copiedCursor) (savedCount int, err error) {
	stored, err := c.store.Cursors.Load(ctx, partition)
	if err != nil || slices.ContainsFunc(stored.Streams, hasImportedRecords) {
		return 0, err
	}
	updated := slices.Clone(stored.Streams)
	for _, cursor := range copied {
		i := slices.IndexFunc(updated, func(existing zeebe.Cursor) bool { return existing.Stream == cursor.Stream })
		if i < 0 || cursor.Position < updated[i].Position {
			continue
		}
		// Tasklist removes a deleted process, so only a record reveals that a previously copied one was deleted.
		if cursor.Type == record.Process && updated[i].Position > 0 && updated[i].Position < cursor.Position {
			continue
		}
		updated[i] = zeebe.Cursor{Stream: cursor.Stream, Offset: cursor.Offset, IndexName: cursor.IndexName}
		savedCount++
	}
	_, err = c.store.Cursors.Save(ctx, stored, updated)
	return savedCount, err
}
