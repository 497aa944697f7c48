package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// rolesByPart lists the index roles of each snapshot of a backup; the last snapshot has all other roles. Snapshots are
// not atomic across indices, so data that a job writes first is snapshotted later: documents after cursors, retried
// records after rejections, the archive after the live index. Data in transit is then duplicated in the backup but
// never missing, even if the archive lock has expired.
var rolesByPart = [][]store.Role{
	{store.RolePositions, store.RoleMeta},
	{store.RoleRejected},
	{store.RoleLive},
	nil,
}

const (
	// lockDuration bounds how long a terminated backup blocks archiving.
	lockDuration        = 5 * time.Minute
	lockRenewalInterval = time.Minute

	initialPollInterval, maxPollInterval = 20 * time.Millisecond, 2 * time.Second
)

func formatLockOwner(id int64) string { return "backup-" + strconv.FormatInt(id, 10) }

// getPart returns the 1-based number of the snapshot that contains the indices of role.
func getPart(role store.Role) int {
	return 1 + slices.IndexFunc(rolesByPart, func(roles []store.Role) bool { return roles == nil || slices.Contains(roles, role) })
}

// ValidateNewBackup returns a model.NonRetryableError if backup id cannot be created. It modifies nothing.
func (r Repository) ValidateNewBackup(ctx context.Context, id int64) error {
	if _, err := ParseID(strconv.FormatInt(id, 10)); err != nil {
		return err
	}
	existing, err := r.Get(ctx, id)
	if err == nil {
		return fmt.Errorf("%w: backup %d already exists and is %s", ErrInvalidID, id, existing.State)
	}
	if !errors.Is(err, ErrNotFound) {
		return err
	}
	_, err = r.listIndicesByPart(ctx)
	return err
}

// listIndicesByPart fails if a part has no index, because an empty list would snapshot every index of the cluster.
func (r Repository) listIndicesByPart(ctx context.Context) (map[int][]string, error) {
	missing, err := r.Store.Indices.FindMissing(ctx)
	if err != nil {
		return nil, err
	}
	for _, index := range missing {
		// The backup's inventory preserves the report of a deleted dated or layer index, so the rest is still worth saving.
		if index.Condition != store.ConditionDeleted || index.Role == store.RoleDefinitions || getPart(index.Role) < len(rolesByPart) {
			return nil, model.NonRetryableError("the backup would be incomplete, because " + index.Error())
		}
	}
	indices, err := r.Store.Indices.List(ctx, r.Store.Prefix+"-*")
	if err != nil {
		return nil, err
	}
	indicesByPart := map[int][]string{}
	for name, index := range indices {
		if index.Role != "" {
			indicesByPart[getPart(index.Role)] = append(indicesByPart[getPart(index.Role)], name)
		}
	}
	if len(indicesByPart) < len(rolesByPart) {
		return nil, model.NonRetryableError(fmt.Sprintf("indices %s-* are missing or incomplete: check tidemark.indexPrefix, or run `tidemark migrate`", r.Store.Prefix))
	}
	return indicesByPart, nil
}

// CreateSnapshot locks the archive, creates snapshot number part of backup id, and waits until it is complete. Call it
// for each part in order, starting at 1, and then call ReleaseArchiveLock. It is idempotent.
func (r Repository) CreateSnapshot(ctx context.Context, id int64, part int) error {
	name := r.SnapshotNames(id)[part-1]
	var lockedAt time.Time
	return pollWithBackOff(ctx, func() (bool, error) {
		if time.Since(lockedAt) > lockRenewalInterval {
			lockedAt = time.Now()
			if err := archiver.AcquireLock(ctx, r.Store, formatLockOwner(id), lockDuration); err != nil {
				return false, fmt.Errorf("lock the archive: %w", err)
			}
		}
		snapshots, err := r.listSnapshots(ctx, name)
		switch {
		case err != nil:
			return false, err
		case len(snapshots) == 0:
			return false, r.startSnapshot(ctx, name, part)
		}
		return checkSnapshot(snapshots[0])
	})
}

// checkSnapshot returns a model.NonRetryableError if snapshot has failed.
func checkSnapshot(snapshot store.Snapshot) (isComplete bool, err error) {
	if snapshot.State != store.SnapshotSuccess && snapshot.State != store.SnapshotInProgress {
		return false, model.NonRetryableError(describeFailure(snapshot))
	}
	return snapshot.State == store.SnapshotSuccess, nil
}

func (r Repository) startSnapshot(ctx context.Context, name string, part int) error {
	indicesByPart, err := r.listIndicesByPart(ctx)
	if err != nil {
		return err
	}
	err = r.Store.Snapshots.StartCreate(ctx, r.Name, name, indicesByPart[part])
	if err != nil {
		// An earlier attempt may already have started the snapshot.
		if snapshots, _ := r.listSnapshots(ctx, name); len(snapshots) > 0 {
			return nil
		}
	}
	return err
}

// ReleaseArchiveLock releases the archive lock of backup id. It is idempotent.
func (r Repository) ReleaseArchiveLock(ctx context.Context, id int64) error {
	return archiver.ReleaseLock(ctx, r.Store, formatLockOwner(id))
}

// pollWithBackOff is concurrency.Poll with a growing interval. It detects completion at most initialPollInterval plus
// an eighth of the elapsed time late.
func pollWithBackOff(ctx context.Context, check func() (done bool, err error)) error {
	for interval := initialPollInterval; ; interval = min(interval*9/8, maxPollInterval) {
		if done, err := check(); done || err != nil {
			return err
		}
		if err := concurrency.Sleep(ctx, interval); err != nil {
			return err
		}
	}
}

const startTimeout = 10 * time.Second

// Start starts the Backup workflow. Its workflow id contains input.BackupID, so one backup id cannot run twice concurrently.
func Start(ctx context.Context, client jobs.Client, input model.BackupInput) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	started, err := client.StartBackup(ctx, input)
	if err == nil && !started {
		return fmt.Errorf("%w: backup %d was already started", ErrInvalidID, input.BackupID)
	}
	return err
}
