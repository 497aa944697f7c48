package archiver

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

const (
	lockStateID = "archive-hold"

	// leaseDuration exceeds workTimeout by a margin for abandoned requests and clock skew.
	workTimeout   = time.Minute
	leaseDuration = workTimeout + 30*time.Second

	// ReleaseTimeout limits the release of a lock or lease, which otherwise suspends other work until it expires.
	ReleaseTimeout = 10 * time.Second
)

// lockState is the state document of the archive lock. Locks and WorkLeases exclude each other.
type lockState struct {
	// Locks suspend archiving and retention.
	Locks store.LeaseExpiries `json:"holds"`
	// WorkLeases belong to the moves and index deletions in progress.
	WorkLeases store.LeaseExpiries `json:"leases"`
}

// setExpiry sets the expiry of owner in leases, and removes the expired entries of s.
func (s *lockState) setExpiry(leases *store.LeaseExpiries, owner string, expiry time.Time) {
	s.Locks, s.WorkLeases = s.Locks.Active(), s.WorkLeases.Active()
	delete(*leases, owner)
	if !expiry.IsZero() {
		(*leases)[owner] = expiry
	}
}

func newLock(storage *store.Store, owner string, duration time.Duration) store.Lease[lockState] {
	return store.Lease[lockState]{
		Store: storage.State, StateID: lockStateID, Owner: owner, Duration: duration,
		GetConflicts: func(state *lockState) store.LeaseExpiries { return state.WorkLeases },
		SetExpiry:    func(state *lockState, expiry time.Time) { state.setExpiry(&state.Locks, owner, expiry) },
	}
}

// AcquireLock suspends archiving and retention on every node until ReleaseLock, or for at most duration. It returns
// when no move or deletion is in progress, which takes seconds, or up to leaseDuration (90s) after a node crashed
// during one. Calling it again extends the lock.
func AcquireLock(ctx context.Context, storage *store.Store, owner string, duration time.Duration) error {
	return newLock(storage, owner, duration).AcquireWithPriority(ctx)
}

// ReleaseLock releases the lock of owner, if it has one.
func ReleaseLock(ctx context.Context, storage *store.Store, owner string) error {
	return newLock(storage, owner, 0).Release(ctx)
}

// ListLocks returns the sorted owners of the unexpired locks.
func ListLocks(ctx context.Context, storage *store.Store) ([]string, error) {
	var state lockState
	_, err := storage.State.Load(ctx, lockStateID, &state)
	return slices.Sorted(maps.Keys(state.Locks.Active())), err
}

// WaitForCurrentWork returns when the moves, deletions and direct writes that are now in progress on any node have ended.
func WaitForCurrentWork(ctx context.Context, storage *store.Store) error {
	var remaining store.LeaseExpiries
	return concurrency.Poll(ctx, store.LeasePollInterval, func() (bool, error) {
		var state lockState
		_, err := storage.State.Load(ctx, lockStateID, &state)
		active := state.WorkLeases.Active()
		if remaining == nil {
			remaining = active
		}
		maps.DeleteFunc(remaining, func(owner string, _ time.Time) bool { return active[owner].IsZero() })
		return len(remaining) == 0, err
	})
}

// runUnlessLocked calls work under a lease that makes AcquireLock wait. work must return by deadline.
// If the archive is locked, it returns store.ErrLeaseConflict without calling work.
func runUnlessLocked(ctx context.Context, storage *store.Store, work func(deadline time.Time) error) error {
	owner, deadline := rand.Text(), time.Now().Add(workTimeout)
	lease := store.Lease[lockState]{
		Store: storage.State, StateID: lockStateID, Owner: owner, Duration: leaseDuration,
		GetConflicts: func(state *lockState) store.LeaseExpiries { return state.Locks },
		SetExpiry:    func(state *lockState, expiry time.Time) { state.setExpiry(&state.WorkLeases, owner, expiry) },
	}
	_, err := lease.TryAcquire(ctx)
	if errors.Is(err, store.ErrLeaseConflict) {
		return err
	}
	if err == nil {
		err = work(deadline)
		if errors.Is(err, context.DeadlineExceeded) {
			return err // The cluster may still execute the request, so the lease is left to expire.
		}
	}
	// A failed TryAcquire may have been applied too. If the release fails, the lease expires.
	releaseCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ReleaseTimeout)
	defer cancel()
	_ = lease.Release(releaseCtx)
	return err
}
