package concurrency_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/concurrency"
)

func TestPoll_StopsWhenContextIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		callCount := 0
		err := concurrency.Poll(ctx, time.Second, func() (bool, error) {
			callCount++
			return false, nil
		})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, 3, callCount)
	})
}

func TestForEach_LimitsParallelismAndCompletesAfterError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure, start := errors.New("failure"), time.Now()
		var callCount atomic.Int32
		err := concurrency.ForEach(6, 2, func(int) error {
			time.Sleep(time.Second)
			callCount.Add(1)
			return failure
		})
		assert.ErrorIs(t, err, failure)
		assert.EqualValues(t, 6, callCount.Load())
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}
