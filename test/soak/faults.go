package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidemark-project/tidemark/internal/localserver"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

type fault struct {
	name string
	// weight is the number of occurrences per round.
	weight int
	inject func(context.Context) error
}

func (s *soak) listFaultKinds() []fault {
	kinds := []fault{
		{"kill a node", 3, s.killNode},
		{"restart Temporal", 2, func(ctx context.Context) error { return s.temporal.Restart(ctx, s.pickShutdownMode()) }},
		{"drop requests", 3, s.newRequestFault(faultproxy.DropRequest())},
		{"drop responses", 4, s.newRequestFault(faultproxy.DropResponse())},
		{"delay requests", 3, s.newRequestFault(faultproxy.Delay(2 * time.Second))},
		{"respond with 503", 2, s.newRequestFault(faultproxy.Respond(http.StatusServiceUnavailable, ""))},
		{"respond with 429", 2, s.newRequestFault(faultproxy.Respond(http.StatusTooManyRequests, ""))},
		{"delay records", 2, s.source.delayRecords},
		{"close an index", 2, s.newIndexFault(newCloseRequests)},
		{"hide an index", 2, s.newIndexFault(newHideRequests)},
		{"apply retention", 1, s.applyRetention},
	}
	if s.restartCluster != nil {
		kinds = append(kinds, fault{"restart the cluster", 1, func(ctx context.Context) error { return s.restartCluster(ctx, s.pickShutdownMode()) }})
	}
	return kinds
}

// planFaults returns one fault of each kind, followed by shuffled rounds, up to faultCount.
func (s *soak) planFaults() []fault {
	planned := s.listFaultKinds()
	for len(planned) < s.faultCount {
		var round []fault
		for _, kind := range s.listFaultKinds() {
			round = append(round, slices.Repeat([]fault{kind}, kind.weight)...)
		}
		s.random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		planned = append(planned, round...)
	}
	return planned[:s.faultCount]
}

func (s *soak) injectFaults(ctx context.Context) error {
	for i, planned := range s.planFaults() {
		start := time.Now()
		if err := planned.inject(ctx); err != nil {
			return fmt.Errorf("fault %d, %s: %w", i+1, planned.name, err)
		}
		fmt.Fprintf(s.output, "%3d  %-20s %5.1f s\n", i+1, planned.name, time.Since(start).Seconds())
	}
	return nil
}

func (s *soak) pickShutdownMode() localserver.ShutdownMode {
	return []localserver.ShutdownMode{localserver.ShutdownGraceful, localserver.ShutdownKill}[s.random.IntN(2)]
}

// killNode waits for a bulk request first, so that the node is killed during an import.
func (s *soak) killNode(ctx context.Context) error {
	target := &s.nodes[s.random.IntN(len(s.nodes))]
	if err := s.interceptRequests(ctx, 1, "_bulk", faultproxy.Delay(2*pollInterval)); err != nil {
		return err
	}
	if err := target.kill(); err != nil {
		return err
	}
	return target.start(ctx, s.newCommand(ctx, "run"))
}

// newRequestFault returns a fault that applies action to the next few requests to one random endpoint.
func (s *soak) newRequestFault(action faultproxy.Action) func(context.Context) error {
	paths := []string{"_bulk", "_bulk", "_bulk", "_mget", "_search", "_msearch", "_refresh"}
	return func(ctx context.Context) error {
		return s.interceptRequests(ctx, 1+s.random.Int64N(4), paths[s.random.IntN(len(paths))], action)
	}
}

func (s *soak) interceptRequests(ctx context.Context, count int64, path string, action faultproxy.Action) error {
	var requestCount atomic.Int64
	s.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.HasSuffix(request.Path, path) && requestCount.Add(1) <= count {
			return action
		}
		return faultproxy.Pass()
	})
	defer s.proxy.SetHook(nil)
	return retryUntilSuccess(ctx, func() error {
		if requestCount.Load() < count {
			return errors.New("the nodes are stalled: too few requests to " + path)
		}
		return nil
	})
}
