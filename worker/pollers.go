package worker

import (
	"context"
	"slices"
	"sync"

	sdk "go.temporal.io/sdk/worker"

	"github.com/tidemark-project/tidemark/activities"
	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/model"
)

// Each of a job's task queues has defaultQueuePollers, unless there are more than maxQueuesWithDefaultPollers of them.
const defaultQueuePollers, maxQueuesWithDefaultPollers = 2, 32

// partitionFinder returns a job's partitions. It may omit the known ones.
type partitionFinder func(ctx context.Context, known []int) ([]int, error)

// jobPollers polls the task queues of one job and of its partitions that this node owns,
// but only while the node's settings for the job are the installation's.
type jobPollers struct {
	worker *Worker
	job    model.Job
	// findPartitions is nil if the job's partitions have no task queues.
	findPartitions partitionFinder
	known          []int
	pollers        map[string]sdk.Worker
	isSuspended    bool
}

func (w *Worker) addJobQueues(job model.Job) {
	w.jobPollers[job] = &jobPollers{worker: w, job: job, pollers: map[string]sdk.Worker{}}
}

// addPartitionQueues requires a preceding addJobQueues.
func (w *Worker) addPartitionQueues(job model.Job, findPartitions partitionFinder) {
	w.jobPollers[job].findPartitions = findPartitions
}

// run updates the pollers until ctx is done.
func (p *jobPollers) run(ctx context.Context) {
	update := func() {
		if err := p.updatePartitions(ctx); shouldLogFailure(ctx, err) {
			p.worker.deps.Log.Warn("cannot search for new partitions", "job", p.job, "error", err)
		}
		if err := p.updatePollers(); err != nil {
			p.worker.deps.Log.Warn("cannot poll a task queue", "job", p.job, "error", err)
		}
	}
	update()
	concurrency.Repeat(ctx, activities.PartitionPollInterval, update)
}

func (p *jobPollers) updatePartitions(ctx context.Context) error {
	if p.findPartitions == nil || p.worker.deps.Identity.GetMismatch(p.job) != nil {
		return nil
	}
	found, err := p.findPartitions(ctx, p.known)
	if err == nil {
		p.known = model.MergePartitions(found, p.known)
	}
	return err
}

// updatePollers also stops pollers, because the partition ranges of numbered nodes shift when the partition count grows.
func (p *jobPollers) updatePollers() error {
	deps, prefix := p.worker.deps, p.worker.client.Prefix
	mismatch := deps.Identity.GetMismatch(p.job)
	if mismatch != nil && !p.isSuspended {
		deps.Log.Warn("this process does not serve a job, because its settings differ", "job", p.job, "reason", mismatch.String())
	} else if mismatch == nil && p.isSuspended {
		deps.Log.Info("the settings agree, so this process serves the job", "job", p.job)
	}
	p.isSuspended = mismatch != nil
	var queues []string
	if !p.isSuspended {
		queues = append(queues, prefix.JobID(p.job))
		for _, partition := range service.SelectOwnedPartitions(deps.Config.Node, p.known) {
			queues = append(queues, prefix.PartitionQueue(p.job, partition))
		}
	}
	queues = slices.Compact(slices.Sorted(slices.Values(queues)))
	pollerCount := defaultQueuePollers
	if len(queues) > maxQueuesWithDefaultPollers {
		pollerCount = 1
	}
	p.stopPollersExcept(queues)
	for _, queue := range queues {
		if p.pollers[queue] != nil {
			continue
		}
		poller, err := p.worker.startPoller(queue, pollerCount)
		if err != nil {
			return err
		}
		p.pollers[queue] = poller
	}
	return nil
}

func (p *jobPollers) stopPollersExcept(queues []string) {
	var stopping sync.WaitGroup
	for queue, poller := range p.pollers {
		if !slices.Contains(queues, queue) {
			stopping.Go(poller.Stop)
			delete(p.pollers, queue)
		}
	}
	stopping.Wait()
}
