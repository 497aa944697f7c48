package tasklistcopy

import (
	"context"
	"errors"
	"slices"

	"github.com/tidemark-project/tidemark/internal/jobs/importer"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// readRecords reads Zeebe's remaining records up to Tasklist's cursors, so that the copy is complete when it ends.
// They have data that Tasklist does not store: start dates, custom headers, and whatever its archiver has deleted.
func (b *copyBatch) readRecords(ctx context.Context) (err error) {
	partitions := b.run.listPartitions()
	partitionIndex, _ := slices.BinarySearch(partitions, b.start.Partition)
	if partitionIndex == len(partitions) {
		b.end = checkpoint{Stage: stageDeleteDrafts}
		return nil
	}
	partition := partitions[partitionIndex]
	b.end = checkpoint{Stage: stageReplayRecords, Partition: partition + 1}
	positions, limits := make([]int64, len(record.ValueTypes)), make([]int64, len(record.ValueTypes))
	var cursors []zeebe.Cursor
	for i, valueType := range record.ValueTypes {
		if cursor := b.run.findCursor(zeebe.Stream{Partition: partition, Type: valueType}); cursor != nil {
			cursors = append(cursors, zeebe.Cursor{Stream: cursor.Stream, Offset: cursor.Offset})
			// The previous copy has replayed the records up to its cursor, and the import has read the rest.
			if isStored := b.run.FollowsFinishedCopy && cursor.AlreadyImported; !isStored {
				limits[i] = cursor.Position
			}
		}
	}
	if b.start.After == "" {
		err = b.copier.zeebe.CheckCopiedCursors(ctx, cursors)
	} else {
		err = jsoncodec.Unmarshal([]byte(b.start.After), &positions)
		positions = zeebe.PadPositions(positions)
	}
	if errors.As(err, new(*zeebe.BrokerConflict)) {
		return nil // Skip the partition: a new broker reuses the keys of the copied documents. The import reports it.
	}
	if err != nil {
		return err
	}
	replayer := importer.Importer{Source: b.copier.zeebe, Store: b.copier.store, Projector: b.copier.projector}
	if b.records, err = replayer.ReplayBatch(ctx, partition, positions, limits); err != nil {
		return err
	}
	b.sizeBytes = b.records.SizeBytes()
	if b.records.Metadata().CaughtUp {
		return nil
	}
	after, err := jsoncodec.Marshal(positions) // ReplayBatch has advanced them.
	b.end.Partition, b.end.After = partition, string(after)
	return err
}
