package elastic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
)

// A new index joins its aliases before its shards have started, and Zeebe's exporter creates indices every day.

const (
	defaultShardWaitTimeout = 5 * time.Second
	shardPollInterval       = 50 * time.Millisecond
	// A wait that the caller's deadline shortens by more than this factor does not show that a shard is lost.
	minShardWaitDivisor = 3
	// shardWaitSuspension is the time without a search that lacks a shard, after which searches wait for shards again.
	shardWaitSuspension = 5 * time.Minute
)

// errShardsNotStarted is the ErrPartialResponse whose missing shards reported no failure.
var errShardsNotStarted = fmt.Errorf("%w", ErrPartialResponse)

// lacksStartedShard reports whether err means that a search found no started copy of a shard.
func lacksStartedShard(err error) bool {
	return errors.Is(err, errShardsNotStarted) || HasType(err, "search_phase_execution_exception") && HasStatus(err, http.StatusServiceUnavailable)
}

// retryWhileShardsStart calls send, which returns the error of each of searches, and repeats it once the shards that it
// lacked have started. It leaves half of the time until the deadline of ctx to the caller. After a timeout it does not wait
// for as long as searches keep lacking shards, so that a lost shard does not delay every request.
func (c *Client) retryWhileShardsStart(ctx context.Context, searches []Search, send func() []error) {
	failures := send()
	if !slices.ContainsFunc(failures, lacksStartedShard) {
		return
	}
	if lastFailure := c.lastShardFailure.Load(); lastFailure != nil && time.Since(*lastFailure) < shardWaitSuspension {
		c.lastShardFailure.Store(new(time.Now()))
		return
	}
	timeout := c.shardWaitTimeout
	if deadline, hasDeadline := ctx.Deadline(); hasDeadline {
		timeout = min(timeout, time.Until(deadline)/2)
	}
	waitCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := concurrency.Poll(waitCtx, shardPollInterval, func() (bool, error) {
		_, probeFailures, err := c.multiSearchOnce(waitCtx, buildShardProbes(searches, failures))
		if err != nil || slices.ContainsFunc(probeFailures, lacksStartedShard) {
			return false, nil //nolint:nilerr // A failed probe is repeated. After the timeout, the caller gets the search's error.
		}
		failures = send() // Another index may have been created since the probe.
		return !slices.ContainsFunc(failures, lacksStartedShard), nil
	})
	if err != nil && ctx.Err() == nil && timeout >= c.shardWaitTimeout/minShardWaitDivisor {
		c.lastShardFailure.Store(new(time.Now()))
	}
}

// buildShardProbes returns a search without matches for each of searches that lacked a shard.
func buildShardProbes(searches []Search, failures []error) (probes []Search) {
	for i, failure := range failures {
		if lacksStartedShard(failure) {
			probes = append(probes, Search{Indices: searches[i].Indices, IgnoreMissing: true, Routing: searches[i].Routing, Query: Or()})
		}
	}
	return probes
}
