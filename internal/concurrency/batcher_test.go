package concurrency_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/concurrency"
)

const (
	batchDuration = 10 * time.Millisecond
	// A batch fails if it has invalidInput, blocks until it is cancelled if it has blockingInput, and panics if it has panicInput.
	invalidInput, blockingInput, panicInput = -1, -2, -3
)

var errInvalidInput = errors.New("invalid input")

// batcherFixture has a Batcher that returns its inputs.
type batcherFixture struct {
	batcher concurrency.Batcher[int, int]
	callers sync.WaitGroup
	mu      sync.Mutex
	batches [][]int
}

func newBatcherFixture() *batcherFixture {
	f := &batcherFixture{}
	f.batcher.MaxDelay = time.Millisecond
	f.batcher.Process = func(ctx context.Context, inputs []int) ([]int, error) {
		f.mu.Lock()
		f.batches = append(f.batches, inputs)
		f.mu.Unlock()
		if slices.Contains(inputs, blockingInput) {
			<-ctx.Done()
		}
		if slices.Contains(inputs, panicInput) {
			panic("unexpected input")
		}
		if slices.Contains(inputs, invalidInput) {
			return nil, errInvalidInput
		}
		return inputs, concurrency.Sleep(ctx, batchDuration)
	}
	return f
}

// startCall returns once the call is queued or is being processed.
func (f *batcherFixture) startCall(ctx context.Context, t *testing.T, input int, expectedErr error) {
	f.callers.Go(func() {
		output, err := f.batcher.Submit(ctx, input)
		if assert.ErrorIs(t, err, expectedErr) && err == nil {
			assert.Equal(t, input, output)
		}
	})
	synctest.Wait()
}

func (f *batcherFixture) waitForBatches() [][]int {
	f.callers.Wait()
	time.Sleep(time.Second) // The Batcher's goroutine must end before the test does.
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.batches
}

func TestBatcher_CombinesCallsThatArriveDuringBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newBatcherFixture()
		for input := range 4 {
			f.startCall(t.Context(), t, input, nil)
		}
		assert.Equal(t, [][]int{{0}, {1, 2, 3}}, f.waitForBatches())
	})
}

func TestBatcher_DoesNotDelaySequentialCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, start := newBatcherFixture(), time.Now()
		for input := range 3 {
			f.startCall(t.Context(), t, input, nil)
			f.callers.Wait()
		}
		assert.Equal(t, 3*batchDuration, time.Since(start))
	})
}

func TestBatcher_InvalidInputFailsOnlyItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newBatcherFixture()
		f.startCall(t.Context(), t, 0, nil)
		f.startCall(t.Context(), t, invalidInput, errInvalidInput)
		f.startCall(t.Context(), t, 1, nil)
		assert.ElementsMatch(t, [][]int{{0}, {invalidInput, 1}, {invalidInput}, {1}}, f.waitForBatches())
	})
}

func TestBatcher_PanicFailsOnlyItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newBatcherFixture()
		f.startCall(t.Context(), t, 0, nil)
		f.startCall(t.Context(), t, panicInput, concurrency.ErrBatchPanicked)
		f.startCall(t.Context(), t, 1, nil)
		assert.ElementsMatch(t, [][]int{{0}, {panicInput, 1}, {panicInput}, {1}}, f.waitForBatches())
	})
}

func TestBatcher_CancellationAffectsOnlyItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newBatcherFixture()
		whileQueued, cancelQueued := context.WithTimeout(t.Context(), batchDuration/2)
		defer cancelQueued()
		whileProcessed, cancelProcessed := context.WithTimeout(t.Context(), batchDuration*3/2)
		defer cancelProcessed()
		f.startCall(t.Context(), t, 0, nil)
		f.startCall(whileQueued, t, 1, context.DeadlineExceeded)
		f.startCall(whileProcessed, t, 2, context.DeadlineExceeded)
		f.startCall(t.Context(), t, 3, nil)
		assert.Equal(t, [][]int{{0}, {2, 3}}, f.waitForBatches())
	})
}

func TestBatcher_BlockedBatchDoesNotBlockNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, start := newBatcherFixture(), time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		f.startCall(ctx, t, blockingInput, context.Canceled)
		_, err := f.batcher.Submit(t.Context(), 1)
		assert.NoError(t, err)
		assert.Less(t, time.Since(start), time.Second)
		cancel()
		assert.Equal(t, [][]int{{blockingInput}, {1}}, f.waitForBatches())
	})
}
