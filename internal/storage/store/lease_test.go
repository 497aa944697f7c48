package store

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newExclusiveLease(f *fixture, owner string, duration time.Duration) Lease[LeaseExpiries] {
	return Lease[LeaseExpiries]{
		Store: f.State, StateID: "lease", Owner: owner, Duration: duration,
		GetConflicts: func(state *LeaseExpiries) LeaseExpiries { return *state },
		SetExpiry: func(state *LeaseExpiries, expiry time.Time) {
			if *state == nil {
				*state = LeaseExpiries{}
			}
			(*state)[owner] = expiry
		},
	}
}

func TestLease_ExcludesOtherOwnersUntilReleasedOrExpired(t *testing.T) {
	f := newEmptyFixture(t)
	ctx := t.Context()
	first, second := newExclusiveLease(f, "first", time.Hour), newExclusiveLease(f, "second", 3*LeasePollInterval)
	require.NoError(t, first.Release(ctx), "release without an index")
	require.NoError(t, f.Schema.Migrate(ctx))

	for range 2 {
		_, err := first.TryAcquire(ctx)
		require.NoError(t, err)
	}
	_, err := second.TryAcquire(ctx)
	assert.ErrorIs(t, err, ErrLeaseConflict)
	shortCtx, cancel := context.WithTimeout(ctx, LeasePollInterval)
	defer cancel()
	_, err = second.Acquire(shortCtx)
	assert.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, first.Release(ctx))
	saved, err := second.TryAcquire(ctx)
	require.NoError(t, err)
	_, err = first.Acquire(ctx)
	require.NoError(t, err)
	assert.False(t, time.Now().Before(saved["second"]), "Acquire waits for the expiry")
}
