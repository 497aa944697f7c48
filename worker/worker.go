// Package worker registers the workflows and activities of a node, and polls their task queues.
package worker

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "go.temporal.io/sdk/worker"

	"github.com/tidemark-project/tidemark/activities"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
	"github.com/tidemark-project/tidemark/workflows"
)

const (
	// stopTimeout allows an in-flight bulk request to finish, and its activity to report the result.
	stopTimeout = 4 * time.Second
	// maxWorkerQueueActivities allows a prefetch and a step for every partition of import, archive and verify, and for the other jobs.
	// With the SDK's default of 1,000, prefetches that wait for cache capacity would block the steps that free it.
	maxWorkerQueueActivities = 2 * 4 * model.MaxPartitions
	// busyQueuePollers is the poller count of the queues through which every batch passes.
	busyQueuePollers = 4
)

// Worker runs the activities of selected jobs, and the workflows of all jobs.
type Worker struct {
	deps       *service.Dependencies
	client     jobs.Client
	batches    *activities.Batches
	activities activities.Definitions
	jobPollers map[model.Job]*jobPollers
	// executor is nil unless the worker serves model.JobOperations.
	executor *operations.Executor

	pollers        []sdk.Worker
	background     sync.WaitGroup
	stopBackground context.CancelFunc
}

func init() {
	// Without a checksum, the SDK hashes the entire binary at every start.
	if build, ok := debug.ReadBuildInfo(); ok {
		sdk.SetBinaryChecksum("tidemark " + build.Main.Version)
	}
}

// Start returns when the worker is polling. It does not start any workflow.
func Start(ctx context.Context, deps *service.Dependencies, client jobs.Client, served ...model.Job) (*Worker, error) {
	host, _ := os.Hostname() // The host name is only informational.
	workerQueue := fmt.Sprintf("%s-worker-%s-%s", client.Prefix, host, strings.ToLower(rand.Text()[:6]))
	w := &Worker{deps: deps, client: client, jobPollers: map[model.Job]*jobPollers{}}
	w.batches = &activities.Batches{Queue: workerQueue, Sources: map[model.Job]activities.CachedSource{}, Identity: deps.Identity, Log: deps.Log}
	w.activities = w.batches.Definitions()
	common := &activities.Common{Store: deps.Store, Operations: deps.Operations, Jobs: client}
	maps.Copy(w.activities, common.Definitions())
	maps.Copy(w.activities, activities.DefineBackup(deps.Backups))
	for _, job := range served {
		if err := w.addJob(job); err != nil {
			return nil, err
		}
	}
	_ = w.register(ctx, served) // renewRegistration reports a persistent error, and every batch checks the settings.
	ctx, w.stopBackground = context.WithCancel(context.WithoutCancel(ctx))
	maps.Copy(w.activities, activities.DefineLocalOperations(ctx, w.executor.Execute, w.canExecuteOperations))
	w.background.Go(func() { w.renewRegistration(ctx, served) })
	for _, queue := range []string{string(client.Prefix), workerQueue} {
		poller, err := w.startPoller(queue, busyQueuePollers)
		if err != nil {
			w.Stop()
			return nil, err
		}
		w.pollers = append(w.pollers, poller)
	}
	for _, pollers := range w.jobPollers {
		err := pollers.updatePollers()
		w.background.Go(func() {
			pollers.run(ctx)
			pollers.stopPollersExcept(nil)
		})
		if err != nil {
			w.Stop()
			return nil, err
		}
	}
	if slices.Contains(served, model.JobOperations) || slices.Contains(served, model.JobArchive) {
		w.background.Go(func() { w.abortOverdueOperations(ctx) })
		w.background.Go(func() { w.confirmOperations(ctx) })
	}
	return w, nil
}

func (w *Worker) startPoller(queue string, pollerCount int) (sdk.Worker, error) {
	isWorkflowQueue := queue == string(w.client.Prefix)
	options := sdk.Options{
		DisableWorkflowWorker:        !isWorkflowQueue,
		DisableRegistrationAliasing:  true,
		Interceptors:                 append(slices.Clone(workflows.Interceptors), w.activities.NewInterceptor()),
		MaxHeartbeatThrottleInterval: activities.WriteHeartbeatInterval / 2,
		WorkerStopTimeout:            stopTimeout,
	}
	if isWorkflowQueue {
		options.Identity = w.deps.Identity.ProcessID
		options.MaxConcurrentWorkflowTaskPollers = 2 * pollerCount
	} else {
		options.MaxConcurrentActivityTaskPollers = pollerCount
	}
	if queue == w.batches.Queue {
		options.MaxConcurrentActivityExecutionSize = maxWorkerQueueActivities
	}
	poller := sdk.New(w.client.Temporal, queue, options)
	if isWorkflowQueue {
		workflows.Register(poller)
	}
	w.activities.Register(poller)
	if err := poller.Start(); err != nil {
		return nil, fmt.Errorf("poll task queue %s in namespace %s: %w", queue, w.deps.Config.Temporal.Namespace, err)
	}
	return poller, nil
}

// shouldLogFailure is for background tasks that repeat. It omits an index that is missing or lacks a shard: that is
// expected until the first migration has ended, and afterwards the status reports it.
func shouldLogFailure(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !store.IsDataMissing(err) && !store.IsUnreadable(err)
}

// Stop cancels the running activities, so that another worker can retry them immediately.
func (w *Worker) Stop() {
	startTime := time.Now()
	w.stopBackground()
	for _, poller := range w.pollers {
		w.background.Go(poller.Stop)
	}
	w.background.Wait()
	w.unregister(time.Since(startTime))
	if w.executor != nil {
		_ = w.executor.Gateway.Close() // No command is in flight.
	}
}
