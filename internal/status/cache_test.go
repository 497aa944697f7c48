package status_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/status"
)

func TestCache_ReadsOnDemandAndHonorsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads atomic.Int64
		cache := &status.Cache{MaxAge: time.Minute, ReadReport: func(ctx context.Context) *status.Report {
			reads.Add(1)
			time.Sleep(10 * time.Second)
			assert.NoError(t, ctx.Err())
			return &status.Report{ReadAt: time.Now()}
		}}
		getWithShortTimeout := func() *status.Report {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return cache.Get(ctx)
		}
		assert.Nil(t, getWithShortTimeout())
		first := cache.Get(t.Context())
		assert.Same(t, first, getWithShortTimeout())
		time.Sleep(time.Hour)
		assert.EqualValues(t, 1, reads.Load())

		assert.Same(t, first, getWithShortTimeout())
		assert.True(t, cache.Get(t.Context()).ReadAt.After(first.ReadAt))
		assert.EqualValues(t, 2, reads.Load())
	})
}
