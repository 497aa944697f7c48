package archiver

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// DeleteExpiredIndices deletes the dated indices that are older than Retention, and the expired operations
// without an instance, unless the archive is locked.
func (a *Archiver) DeleteExpiredIndices(ctx context.Context) (result model.RetentionResult, err error) {
	result.LockOwners, err = ListLocks(ctx, a.Store)
	if err != nil || len(result.LockOwners) > 0 {
		return result, err
	}
	if err := a.Store.Indices.UpdateInventory(ctx); err != nil {
		return result, err
	}
	if err := a.Store.Archive.DeleteReachedPositions(ctx); err != nil {
		return result, err
	}
	expired, err := a.findExpiredIndices(ctx, nil)
	if err != nil {
		return result, err
	}
	for _, name := range slices.Sorted(maps.Keys(expired)) {
		err := runUnlessLocked(ctx, a.Store, func(deadline time.Time) error {
			ctx, cancel := context.WithDeadline(ctx, deadline)
			defer cancel()
			if err := a.Store.State.RaiseRetentionCutoff(ctx, expired[name]); err != nil {
				return err
			}
			return a.Store.Indices.Delete(ctx, name)
		})
		if errors.Is(err, store.ErrLeaseConflict) {
			result.LockOwners, err = ListLocks(ctx, a.Store)
			return result, err
		}
		if err != nil {
			return result, err
		}
		result.ExpiredIndices = append(result.ExpiredIndices, name)
	}
	return result, a.deleteExpiredOperations(ctx)
}

// deleteExpiredOperations applies Retention to the failed starts, which have no instance to be archived with.
func (a *Archiver) deleteExpiredOperations(ctx context.Context) error {
	for a.Retention != "" {
		deletions, err := a.Store.Archive.ListOperationsWithoutInstance(ctx, a.formatNowMinus(a.Retention))
		if err != nil || len(deletions) == 0 {
			return err
		}
		err = runUnlessLocked(ctx, a.Store, func(deadline time.Time) error {
			ctx, cancel := context.WithDeadline(ctx, deadline)
			defer cancel()
			_, err := a.Store.Writer.Delete(ctx, a.Store.Aliases.Live(), deletions)
			return errors.Join(err, a.Store.Archive.Refresh(ctx, a.Store.Aliases.Live()))
		})
		if errors.Is(err, store.ErrLeaseConflict) {
			return nil // The next run deletes them.
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findRetentionCutoff returns the time by which an expired instance has ended, or the zero time if retention is disabled.
func (a *Archiver) findRetentionCutoff(ctx context.Context) (time.Time, error) {
	if a.Retention == "" {
		return time.Time{}, nil
	}
	return a.Store.Archive.EvaluateDateMath(ctx, a.formatNowMinus(a.Retention))
}

// findExpiredIndices returns the installation's existing and planned dated indices whose entire period is older than
// Retention, each with the latest possible end time of its instances.
func (a *Archiver) findExpiredIndices(ctx context.Context, plannedIndices []string) (map[string]time.Time, error) {
	cutoff, err := a.findRetentionCutoff(ctx)
	if err != nil || cutoff.IsZero() {
		return nil, err
	}
	// The remaining documents of a deleted instance would stay in the live index forever.
	isIncomplete, err := a.Store.Archive.FindIncompleteIndices(ctx)
	if err != nil {
		return nil, err
	}
	indices, err := a.Store.Indices.List(ctx, a.Store.Aliases.Archive())
	if err != nil {
		return nil, err
	}
	for _, name := range plannedIndices {
		if _, exists := indices[name]; !exists {
			indices[name] = store.Index{Role: store.RoleArchive}
		}
	}
	expired := map[string]time.Time{}
	for name, index := range indices {
		day, isDated := store.ParseArchiveDay(name)
		if !isDated || index.Role != store.RoleArchive || isIncomplete[name] {
			continue
		}
		start, end := a.Rollover.getPeriod(day)
		if !start.Equal(day) {
			end = day.AddDate(0, 0, 1)
		}
		if end.After(cutoff) {
			continue
		}
		// An index that was created with a longer rollover interval can contain instances that ended after end.
		latestEnd, err := a.Store.Archive.FindLatestEnd(ctx, name)
		if err != nil {
			return nil, err
		}
		if !latestEnd.After(cutoff) {
			expired[name] = slices.MaxFunc([]time.Time{latestEnd, end.Add(-time.Millisecond)}, time.Time.Compare)
		}
	}
	return expired, nil
}
