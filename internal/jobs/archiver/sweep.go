package archiver

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// sweepPartition moves the late documents of one page of partition's instances, and returns their number. Each call
// continues with the next page, and wraps around after the last.
func (a *Archiver) sweepPartition(ctx context.Context, partition int) (int64, error) {
	stateID := "archive-sweep-" + strconv.Itoa(partition)
	var checkpoint struct {
		After string `json:"after"`
	}
	version, err := a.Store.State.Load(ctx, stateID, &checkpoint)
	if err != nil {
		return 0, err
	}
	instanceIDs, err := a.Store.Archive.ListLiveInstances(ctx, partition, checkpoint.After)
	if err != nil {
		return 0, err
	}
	nextAfter := ""
	if len(instanceIDs) == store.InstanceIDPageSize {
		nextAfter = instanceIDs[len(instanceIDs)-1]
	}
	aliasByInstance, err := a.Store.Documents.FindArchivedInPartition(ctx, partition, instanceIDs)
	if err != nil {
		return 0, err
	}
	movedCount, err := a.moveLateDocuments(ctx, aliasByInstance)
	if err != nil || nextAfter == checkpoint.After {
		return movedCount, err
	}
	checkpoint.After = nextAfter
	_, err = a.Store.State.Save(ctx, stateID, checkpoint, version)
	if errors.Is(err, store.ErrVersionConflict) {
		return movedCount, nil
	}
	return movedCount, err
}

// moveLateDocuments moves the live documents of archived instances to the dated indices of aliasByInstance, and returns
// their number. It skips an instance with a pending operation, which is updated only in the live index.
func (a *Archiver) moveLateDocuments(ctx context.Context, aliasByInstance map[string]string) (int64, error) {
	if len(aliasByInstance) == 0 {
		return 0, nil
	}
	busyInstanceIDs, err := a.Store.Archive.ListInstancesWithPendingOperations(ctx)
	if err != nil {
		return 0, err
	}
	for _, id := range busyInstanceIDs {
		delete(aliasByInstance, id)
	}
	move, err := planMove(ctx, a.Store, slices.Sorted(maps.Keys(aliasByInstance)), aliasByInstance)
	if err != nil {
		return 0, err
	}
	err = move.run(ctx)
	return move.movedDocuments.Load(), err
}
