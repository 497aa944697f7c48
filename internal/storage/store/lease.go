package store

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/elastic"
)

// LeasePollInterval is the interval at which a waiting owner checks for conflicting leases.
const LeasePollInterval = 100 * time.Millisecond

// ErrLeaseConflict means that another owner has an unexpired conflicting lease.
var ErrLeaseConflict = errors.New("a conflicting lease is active")

// LeaseExpiries maps the owners of leases to their expiry times.
type LeaseExpiries map[string]time.Time

// Active returns a copy without the expired leases. It is never nil.
func (e LeaseExpiries) Active() LeaseExpiries {
	active := maps.Collect(maps.All(e))
	maps.DeleteFunc(active, func(_ string, expiry time.Time) bool { return time.Now().After(expiry) })
	return active
}

// Lease is an expiring lock in the state document StateID, whose stored format is State. Conflicting leases must share
// the document, so that compare-and-set orders their acquisitions. Acquiring a lease again extends it.
type Lease[State any] struct {
	Store          *StateStore
	StateID, Owner string
	Duration       time.Duration
	// GetConflicts returns the leases in state that exclude this one. Expired ones and that of Owner are ignored.
	GetConflicts func(state *State) LeaseExpiries
	// SetExpiry records the lease of Owner in state, or removes it if expiry is zero.
	SetExpiry func(state *State, expiry time.Time)
}

func (l Lease[State]) hasConflict(state *State) bool {
	conflicts := l.GetConflicts(state).Active()
	delete(conflicts, l.Owner)
	return len(conflicts) > 0
}

// TryAcquire acquires the lease and returns the saved state, or returns ErrLeaseConflict.
func (l Lease[State]) TryAcquire(ctx context.Context) (saved State, err error) {
	err = l.Store.Update(ctx, l.StateID, func(state *State) error {
		if l.hasConflict(state) {
			return ErrLeaseConflict
		}
		l.SetExpiry(state, time.Now().Add(l.Duration))
		saved = *state
		return nil
	})
	return saved, err
}

// Acquire waits until no lease conflicts, acquires the lease and returns the saved state.
func (l Lease[State]) Acquire(ctx context.Context) (saved State, err error) {
	err = concurrency.Poll(ctx, LeasePollInterval, func() (bool, error) {
		// A cancelled request could still acquire the lease, which would then block other owners until it expires.
		saved, err = l.TryAcquire(context.WithoutCancel(ctx))
		if errors.Is(err, ErrLeaseConflict) {
			return false, nil
		}
		return true, err
	})
	return saved, err
}

// AcquireWithPriority records the lease first, which blocks new conflicting leases, and then waits for the active ones to end.
func (l Lease[State]) AcquireWithPriority(ctx context.Context) error {
	err := l.Store.Update(ctx, l.StateID, func(state *State) error {
		l.SetExpiry(state, time.Now().Add(l.Duration))
		return nil
	})
	if err != nil {
		return err
	}
	return concurrency.Poll(ctx, LeasePollInterval, func() (bool, error) {
		var state State
		_, err := l.Store.Load(ctx, l.StateID, &state)
		return !l.hasConflict(&state), err
	})
}

// Release removes the lease. It succeeds if the lease or its index does not exist.
func (l Lease[State]) Release(ctx context.Context) error {
	if err := l.UpdateAndRelease(ctx, func(*State) {}); !elastic.IsIndexMissing(err) {
		return err
	}
	return nil
}

// UpdateAndRelease applies change and removes the lease in one write. The lease may already have expired.
func (l Lease[State]) UpdateAndRelease(ctx context.Context, change func(*State)) error {
	return l.Store.Update(ctx, l.StateID, func(state *State) error {
		change(state)
		l.SetExpiry(state, time.Time{})
		return nil
	})
}
