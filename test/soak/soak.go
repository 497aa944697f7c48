package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"time"

	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/localserver"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// recoveryTimeout bounds every wait for the nodes to recover.
	recoveryTimeout = 3 * time.Minute
	pollInterval    = 200 * time.Millisecond
	loadInterval    = 200 * time.Millisecond
	archiveInterval = 4 * time.Second
)

var partitions = []int{1, 4, 9}

type soak struct {
	seed                                uint64
	faultCount, minRecordCount          int
	binary, workDir, prefix, clusterURL string
	// restartCluster is nil if the cluster is shared with other tests.
	restartCluster func(context.Context, localserver.ShutdownMode) error
	output         io.Writer

	random   *rand.Rand
	temporal *localserver.Temporal
	// Only the nodes' requests pass through the proxy.
	proxy  *faultproxy.Proxy
	nodes  [2]node
	client *elastic.Client
	store  *store.Store
	source source
}

func (s *soak) run(ctx context.Context) error {
	cluster, err := elastic.New(elastic.Options{URL: s.clusterURL})
	if err != nil {
		return err
	}
	s.client = cluster
	s.random = rand.New(rand.NewPCG(s.seed, 0))
	s.store = store.New(cluster, store.Options{Prefix: s.prefix + "-out"})
	s.source.client, s.source.prefix = cluster, s.prefix+"-zeebe"
	s.source.exporter = zeebesim.NewExporter(cluster, s.source.prefix)
	s.source.exporter.SingleShard = s.restartCluster == nil
	s.source.broker, err = zeebesim.NewBroker(zeebesim.Options{Seed: s.seed, Partitions: partitions, Incidents: true})
	if err != nil {
		return err
	}
	s.proxy, err = faultproxy.Start(s.clusterURL)
	if err != nil {
		return err
	}
	defer s.proxy.Close()
	s.temporal, err = localserver.StartTemporal(ctx, localserver.TemporalOptions{DBFile: filepath.Join(s.workDir, "temporal.db"), Headless: true})
	if err != nil {
		return err
	}
	defer s.temporal.Stop()
	for i := range s.nodes {
		s.nodes[i].logPath = filepath.Join(s.workDir, fmt.Sprintf("node-%d.log", i))
		defer s.nodes[i].kill() //nolint:errcheck // On success, verifyResult has killed the nodes already.
		if err := s.nodes[i].start(ctx, s.newCommand(ctx, "run")); err != nil {
			return err
		}
	}

	group, ctx := errgroup.WithContext(ctx)
	loadCtx, stopLoad := context.WithCancel(ctx)
	defer stopLoad()
	archiveCtx, stopArchiving := context.WithCancel(ctx)
	defer stopArchiving()
	group.Go(func() error { return s.triggerArchiving(archiveCtx) })
	group.Go(func() error {
		defer stopLoad()
		return s.injectFaults(ctx)
	})
	group.Go(func() error {
		defer stopArchiving()
		if err := s.generateLoad(ctx, loadCtx); err != nil {
			return err
		}
		return s.verifyResult(ctx)
	})
	return group.Wait()
}

// generateLoad exports records at a constant rate until loadCtx is done and there are minRecordCount records.
// It then finishes every instance.
func (s *soak) generateLoad(ctx, loadCtx context.Context) error {
	// A fault lasts about 2 s, so this rate spreads the records over all of them.
	instanceCount := 1 + s.minRecordCount/recordsPerInstance/(s.faultCount*int(2*time.Second/loadInterval))
	for loadCtx.Err() == nil || s.source.getRecordCount() < s.minRecordCount {
		err := s.source.export(ctx, func(broker *zeebesim.Broker) []zeebesim.Record {
			return append(broker.StartInstances(instanceCount), broker.AdvanceInstances(2*instanceCount)...)
		})
		if err := cmp.Or(err, concurrency.Sleep(ctx, loadInterval)); err != nil {
			return err
		}
	}
	return s.source.export(ctx, (*zeebesim.Broker).FinishInstances)
}

// triggerArchiving triggers the archiver's Schedule more often than a cron expression allows.
func (s *soak) triggerArchiving(ctx context.Context) error {
	temporal, err := client.NewLazyClient(client.Options{HostPort: s.temporal.Address, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer temporal.Close()
	schedule := temporal.ScheduleClient().GetHandle(ctx, model.Prefix(s.store.Prefix).JobID(model.JobArchive))
	concurrency.Repeat(ctx, archiveInterval, func() {
		// Temporal may be restarting. verifyResult fails if the archiver never runs.
		_ = schedule.Trigger(ctx, client.ScheduleTriggerOptions{})
	})
	return nil
}

// retryUntilSuccess calls action until it succeeds. After recoveryTimeout, it returns the last error.
func retryUntilSuccess(ctx context.Context, action func() error) error {
	ctx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	var lastErr error
	err := concurrency.Poll(ctx, pollInterval, func() (bool, error) {
		lastErr = action()
		return lastErr == nil, nil
	})
	return errors.Join(lastErr, err)
}
