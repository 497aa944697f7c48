package status

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// Cache builds reports on demand, one at a time for all concurrent callers.
type Cache struct {
	ReadReport func(context.Context) *Report
	// MaxAge is how long a report is reused.
	MaxAge time.Duration

	inFlight singleflight.Group
	last     atomic.Pointer[cachedReport]
}

type cachedReport struct {
	report    *Report
	createdAt time.Time
}

// Get returns a fresh report. If ctx ends first it returns the last one, or nil, and the read continues for the next caller.
// Callers share the report, and must not change it.
func (c *Cache) Get(ctx context.Context) *Report {
	if last := c.last.Load(); last == nil || time.Since(last.createdAt) >= c.MaxAge {
		select {
		case <-c.inFlight.DoChan("", func() (any, error) {
			report := c.ReadReport(context.WithoutCancel(ctx))
			c.last.Store(&cachedReport{report, time.Now()})
			return nil, nil
		}):
		case <-ctx.Done():
		}
	}
	if last := c.last.Load(); last != nil {
		return last.report
	}
	return nil
}
