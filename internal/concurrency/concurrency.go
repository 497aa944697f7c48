// Package concurrency provides the context-aware waiting loops and the parallel loop that all packages share.
package concurrency

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Sleep waits for duration. It returns ctx.Err() if ctx is done first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Poll calls check immediately, and again interval after each call, until it reports done or fails, or ctx is done.
func Poll(ctx context.Context, interval time.Duration, check func() (done bool, err error)) error {
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		if err := Sleep(ctx, interval); err != nil {
			return err
		}
	}
}

// Repeat waits for interval and calls action, repeatedly until ctx is done.
func Repeat(ctx context.Context, interval time.Duration, action func()) {
	for Sleep(ctx, interval) == nil {
		action()
	}
}

// ForEach calls action for each index in [0, count), in at most limit goroutines at a time.
// It waits for all calls and returns the first error.
func ForEach(count, limit int, action func(index int) error) error {
	var group errgroup.Group
	group.SetLimit(max(limit, 1))
	for index := range count {
		group.Go(func() error { return action(index) })
	}
	return group.Wait()
}
