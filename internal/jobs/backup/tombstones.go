package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/jobs/erasure"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// The tombstones of erased instances are not rolled back with the other indices. A restore keeps their index if it exists,
// and merges into it the repository's copies, which each erasure and each backup creates.

func (r Repository) getTombstoneSnapshotPrefix() string { return r.Store.Prefix + "_erasures_" }

func (r Repository) hasTombstoneIndex(ctx context.Context) (bool, error) {
	existing, err := r.Store.Indices.List(ctx, r.Store.Erasures.IndexName())
	return existing[r.Store.Erasures.IndexName()].Role == store.RoleErasure, err
}

// listTombstoneSnapshots returns the successful snapshots that match pattern and contain the tombstones, oldest first.
func (r Repository) listTombstoneSnapshots(ctx context.Context, pattern string) ([]store.Snapshot, error) {
	snapshots, err := r.listSnapshots(ctx, pattern)
	snapshots = slices.DeleteFunc(snapshots, func(snapshot store.Snapshot) bool {
		return snapshot.State != store.SnapshotSuccess || !slices.Contains(snapshot.Indices, r.Store.Erasures.IndexName())
	})
	slices.SortFunc(snapshots, func(a, b store.Snapshot) int { return a.StartTime.Compare(b.StartTime) })
	return snapshots, err
}

// BackUpTombstones snapshots the index of tombstones, if it exists, and deletes the previous snapshots of only that index.
// It keeps those that are older than the index, because they have the tombstones of an index that was lost.
func (r Repository) BackUpTombstones(ctx context.Context) error {
	previous, err := r.listTombstoneSnapshots(ctx, r.getTombstoneSnapshotPrefix()+"*")
	if err != nil {
		return err
	}
	if exists, err := r.hasTombstoneIndex(ctx); err != nil || !exists {
		return err
	}
	createdAt, err := r.Store.Erasures.GetIndexCreationTime(ctx)
	if err != nil {
		return err
	}
	name := r.getTombstoneSnapshotPrefix() + strconv.FormatInt(time.Now().UnixMilli(), 10)
	if err := r.Store.Snapshots.StartCreate(ctx, r.Name, name, []string{r.Store.Erasures.IndexName()}); err != nil {
		return err
	}
	err = pollWithBackOff(ctx, func() (bool, error) {
		snapshots, err := r.listSnapshots(ctx, name)
		if err != nil || len(snapshots) == 0 {
			return false, cmp.Or(err, fmt.Errorf("snapshot %s was deleted before it was complete", name))
		}
		return checkSnapshot(snapshots[0])
	})
	if err != nil {
		return fmt.Errorf("the instances are erased, but their tombstones are not backed up: %w", err)
	}
	previous = slices.DeleteFunc(previous, func(snapshot store.Snapshot) bool {
		return len(snapshot.Indices) > 1 || snapshot.StartTime.Before(createdAt)
	})
	if len(previous) > 0 {
		_ = r.Store.Snapshots.Delete(ctx, r.Name, previous) // They are only redundant, and the account may lack the privilege.
	}
	return nil
}

// restoreTombstones makes the tombstones of the cluster and of the repository present and pending, and reports whether there
// are any. It precedes the restore of the data, so that the status reports an incomplete erasure after an interruption.
func (r Repository) restoreTombstones(ctx context.Context, backup Backup) (hasTombstones bool, err error) {
	if hasTombstones, err = r.hasTombstoneIndex(ctx); err != nil {
		return false, err
	}
	snapshots, err := r.listTombstoneSnapshots(ctx, r.Store.Prefix+"_*")
	if err != nil || !hasTombstones && len(snapshots) == 0 {
		return false, err
	}
	var restoredName string
	if !hasTombstones {
		newest := snapshots[len(snapshots)-1]
		restoredName, newest.Indices = newest.Name, []string{r.Store.Erasures.IndexName()}
		if err := r.Store.Snapshots.StartRestore(ctx, r.Name, newest); err != nil {
			return false, err
		}
		if err := r.waitForRecovery(ctx, newest.Indices); err != nil {
			return false, err
		}
	}
	createdAt, err := r.Store.Erasures.GetIndexCreationTime(ctx)
	if err != nil {
		return false, err
	}
	// The index may be an old copy, or may have been recreated after a loss. The last copy of a lost index is either a
	// snapshot of only the tombstones, or the last one before createdAt.
	for i, snapshot := range snapshots {
		isNewest := i == len(snapshots)-1
		isLastOfLostIndex := !isNewest && snapshot.StartTime.Before(createdAt) && !snapshots[i+1].StartTime.Before(createdAt)
		isInBackup := slices.ContainsFunc(backup.Snapshots, func(part store.Snapshot) bool { return part.Name == snapshot.Name })
		if snapshot.Name != restoredName && (isNewest || isLastOfLostIndex || isInBackup || strings.HasPrefix(snapshot.Name, r.getTombstoneSnapshotPrefix())) {
			if err := r.mergeTombstoneSnapshot(ctx, snapshot); err != nil {
				return false, fmt.Errorf("merge the tombstones of snapshot %s: %w", snapshot.Name, err)
			}
		}
	}
	return true, r.Store.Erasures.ReopenTombstones(ctx)
}

// mergeTombstoneSnapshot adds the tombstones of snapshot to the existing index, through a temporary one.
func (r Repository) mergeTombstoneSnapshot(ctx context.Context, snapshot store.Snapshot) error {
	erasures := r.Store.Erasures
	if err := erasures.DeleteTemporaryIndex(ctx); err != nil { // An interrupted restore may have left it.
		return err
	}
	err := r.Store.Snapshots.StartRestoreAs(ctx, r.Name, snapshot, erasures.IndexName(), erasures.TemporaryIndexName())
	if err == nil {
		err = r.waitForRecovery(ctx, []string{erasures.TemporaryIndexName()})
	}
	if err == nil {
		err = erasures.MergeTemporaryIndex(ctx)
	}
	return errors.Join(err, erasures.DeleteTemporaryIndex(ctx))
}

// eraseRestoredData deletes the instances that were erased, and the variables that were excluded, since the backup.
func (r Repository) eraseRestoredData(ctx context.Context, hasTombstones bool) error {
	eraser := erasure.Eraser{Store: r.Store}
	if hasTombstones {
		// The restored inventory may not have the index.
		if err := errors.Join(r.Store.Erasures.EnsureIndex(ctx), eraser.ErasePending(ctx)); err != nil {
			return fmt.Errorf("the indices are restored, but contain erased instances until you run `tidemark erase --resume`: %w", err)
		}
	}
	if _, err := eraser.DeleteExcludedVariables(ctx); err != nil {
		return fmt.Errorf("the indices are restored, but may contain excluded variables until you run `tidemark erase --excluded-variables`: %w", err)
	}
	return nil
}
