// Package backup stores an installation's indices in a snapshot repository of the cluster. The repository is the only
// record of backups, so they can be listed and restored with an empty cluster and a new Temporal database.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// Errors that callers distinguish. They are returned wrapped, with details.
const (
	ErrNoRepository = store.ErrNoRepository
	ErrNotFound     = model.NonRetryableError("backup not found")
	ErrInvalidID    = model.NonRetryableError("invalid backup id")
	ErrInProgress   = model.NonRetryableError("the backup is in progress")
)

// State is the state of a backup. Only a completed backup can be restored.
type State string

// The states are those of Tasklist's backup API.
const (
	StateCompleted    State = "COMPLETED"
	StateInProgress   State = "IN_PROGRESS"
	StateFailed       State = "FAILED"
	StateIncomplete   State = "INCOMPLETE"
	StateIncompatible State = "INCOMPATIBLE"
)

// Backup is the set of snapshots with one backup id.
type Backup struct {
	ID    int64
	State State
	// FailureReason explains why the backup will not complete.
	FailureReason string
	// Snapshots are in creation order.
	Snapshots []store.Snapshot
}

func describeFailure(snapshot store.Snapshot) string {
	return strings.Join(append([]string{"snapshot " + snapshot.Name + " is " + snapshot.State}, snapshot.FailureReasons()...), "; ")
}

// Repository manages one installation's backups in the snapshot repository Name, which other installations may share.
type Repository struct {
	Store *store.Store
	Name  string
}

// ParseID parses a backup id, which is a positive integer as in Zeebe.
func ParseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 1 {
		return 0, fmt.Errorf("%w: expected a positive integer, got %.40q", ErrInvalidID, text)
	}
	return id, nil
}

// SnapshotNames returns the names of the snapshots of backup id, in creation order.
func (r Repository) SnapshotNames(id int64) (names []string) {
	for part := range rolesByPart {
		names = append(names, fmt.Sprintf("%s_%d_part_%d_of_%d", r.Store.Prefix, id, part+1, len(rolesByPart)))
	}
	return names
}

// List returns every backup, highest id first.
func (r Repository) List(ctx context.Context) ([]Backup, error) { return r.findBackups(ctx, "*") }

// Get returns backup id, or ErrNotFound if it has no snapshot yet.
func (r Repository) Get(ctx context.Context, id int64) (Backup, error) {
	backups, err := r.findBackups(ctx, strconv.FormatInt(id, 10))
	if err != nil {
		return Backup{}, err
	}
	if len(backups) == 0 {
		return Backup{}, fmt.Errorf("%w: repository %s has no snapshot %s_%d_part_*", ErrNotFound, r.Name, r.Store.Prefix, id)
	}
	return backups[0], nil
}

func (r Repository) findBackups(ctx context.Context, idPattern string) (backups []Backup, err error) {
	// Read the locks first. Otherwise a backup that completes between the two reads would appear incomplete.
	lockOwners, err := archiver.ListLocks(ctx, r.Store)
	if store.IsDataMissing(err) {
		err = nil // No backup is in progress without the meta index, and a restore must be able to find its backup.
	}
	if err != nil {
		return nil, err
	}
	snapshots, err := r.listSnapshots(ctx, r.Store.Prefix+"_"+idPattern+"_part_*")
	if err != nil {
		return nil, err
	}
	slices.SortFunc(snapshots, func(a, b store.Snapshot) int { return cmp.Compare(a.Name, b.Name) })
	snapshotName := regexp.MustCompile(`^` + regexp.QuoteMeta(r.Store.Prefix) + `_(\d+)_part_\d+_of_\d+$`)
	snapshotsByID := map[int64][]store.Snapshot{}
	for _, snapshot := range snapshots {
		if match := snapshotName.FindStringSubmatch(snapshot.Name); match != nil {
			if id, err := ParseID(match[1]); err == nil {
				snapshotsByID[id] = append(snapshotsByID[id], snapshot)
			}
		}
	}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(snapshotsByID))) {
		backup := Backup{ID: id, Snapshots: snapshotsByID[id]}
		backup.State, backup.FailureReason = deriveState(backup.Snapshots, slices.Contains(lockOwners, formatLockOwner(id)))
		backups = append(backups, backup)
	}
	return backups, nil
}

// deriveState treats a backup with missing snapshots as in progress while it has the archive lock.
func deriveState(snapshots []store.Snapshot, hasLock bool) (state State, reason string) {
	for _, snapshot := range snapshots {
		switch snapshot.State {
		case store.SnapshotSuccess:
		case store.SnapshotInProgress:
			return StateInProgress, ""
		case store.SnapshotIncompatible:
			return StateIncompatible, describeFailure(snapshot)
		default:
			return StateFailed, describeFailure(snapshot)
		}
	}
	switch {
	case strings.HasSuffix(snapshots[0].Name, "_of_"+strconv.Itoa(len(snapshots))):
		return StateCompleted, ""
	case hasLock:
		return StateInProgress, ""
	}
	return StateIncomplete, "some of its snapshots were never created or were deleted"
}

// validRepositoryName excludes names that the cluster would interpret as a list, a pattern or a path.
var validRepositoryName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.+=@-]*$`)

func (r Repository) listSnapshots(ctx context.Context, pattern string) ([]store.Snapshot, error) {
	if !validRepositoryName.MatchString(r.Name) {
		return nil, fmt.Errorf("%w: camunda.tasklist.backup.repositoryName must name one, but is %.80q", ErrNoRepository, r.Name)
	}
	return r.Store.Snapshots.List(ctx, r.Name, pattern)
}

// Delete deletes the snapshots of backup id, or returns ErrInProgress.
func (r Repository) Delete(ctx context.Context, id int64) error {
	backup, err := r.Get(ctx, id)
	if err != nil {
		return err
	}
	if backup.State == StateInProgress {
		return fmt.Errorf("%w: wait for it, or cancel the workflow %s", ErrInProgress, model.Prefix(r.Store.Prefix).JobID(model.JobBackup))
	}
	err = r.Store.Snapshots.Delete(ctx, r.Name, backup.Snapshots)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		// The cluster continues a large deletion after the request times out.
		if _, getErr := r.Get(ctx, id); errors.Is(getErr, ErrNotFound) {
			return nil
		}
	}
	return err
}
