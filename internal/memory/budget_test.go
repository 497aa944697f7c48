package memory

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func admit(t *testing.T, budget *Budget) (context.Context, func()) {
	ctx, release, err := budget.Admit(t.Context())
	assert.NoError(t, err)
	return ctx, release
}

func TestBudget_GrowingRequestsFinishWithinLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(DefaultLimits)
		var requests sync.WaitGroup
		var totalBytes atomic.Int64
		for seed := range uint64(50) {
			requests.Go(func() {
				ctx, release := admit(t, budget)
				defer release()
				random, heldBytes := rand.New(rand.NewPCG(seed, 0)), 0
				for range random.IntN(19) {
					byteCount := random.IntN(8 << 20)
					assert.NoError(t, Reserve(ctx, byteCount))
					heldBytes += byteCount
					assert.LessOrEqual(t, int(totalBytes.Add(int64(byteCount))), DefaultLimits.SharedBytes+DefaultLimits.RequestBytes)
					time.Sleep(time.Millisecond)
				}
				totalBytes.Add(-int64(heldBytes))
			})
		}
		requests.Wait()
		assert.Zero(t, budget.sharedBytes)
		assert.Nil(t, budget.exempt)
	})
}

func TestBudget_LargeRequestsDoNotDelaySmallOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget, start := NewBudget(DefaultLimits), time.Now()
		first, _ := admit(t, budget)
		require.NoError(t, Reserve(first, 100<<20))
		second, _ := admit(t, budget)
		require.NoError(t, Reserve(second, 35<<20))
		small, _ := admit(t, budget)
		require.NoError(t, Reserve(small, 500<<10))
		assert.Equal(t, LimitError{DefaultLimits.RequestBytes}, Reserve(second, 130<<20))
		assert.Zero(t, time.Since(start))

		assert.Equal(t, ErrBusy, Reserve(second, 2<<20))
		assert.Equal(t, DefaultLimits.WaitTimeout, time.Since(start))
	})
}

func TestWithScope_ReleasesAllButTransferredBytes(t *testing.T) {
	budget := NewBudget(DefaultLimits)
	ctx, release := admit(t, budget)
	scoped, releaseScope := WithScope(ctx)
	require.NoError(t, Reserve(scoped, 100))
	require.NoError(t, Reserve(Detach(scoped), 1<<30))
	Transfer(scoped, ctx, 30)
	releaseScope()
	assert.Equal(t, admissionBytes+30, budget.sharedBytes)
	release()
	assert.Zero(t, budget.sharedBytes)
}
