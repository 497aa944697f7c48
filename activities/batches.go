package activities

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/identity"
	"github.com/tidemark-project/tidemark/internal/telemetry"
	"github.com/tidemark-project/tidemark/model"
)

// Batches implements the four steps of the batch loop for every job that this worker serves.
type Batches struct {
	// Queue is the task queue that only this worker polls.
	Queue    string
	Sources  map[model.Job]CachedSource
	Identity *identity.Guard
	Log      *slog.Logger
}

// CachedSource is a job's source and the cache that holds its batches between steps.
type CachedSource struct {
	Source batch.Source
	Cache  *batch.Cache
}

// Definitions returns the activities of b.
func (b *Batches) Definitions() Definitions {
	return Definitions{
		model.ActivityFetchBatch:   {b.fetchBatch, ReadHeartbeatInterval},
		model.ActivityTransform:    {b.transformBatch, WriteHeartbeatInterval},
		model.ActivityBulkWrite:    {b.writeBatch, WriteHeartbeatInterval},
		model.ActivitySavePosition: {b.savePosition, WriteHeartbeatInterval},
		model.ActivityWaitForStep:  {b.waitForStep, ReadHeartbeatInterval},
	}
}

func (b *Batches) fetchBatch(ctx context.Context, input model.FetchInput) (model.FetchResult, error) {
	cached, ok := b.Sources[input.Source.Job]
	if !ok {
		return model.FetchResult{}, fmt.Errorf("this worker does not serve job %s", input.Source.Job)
	}
	if activity.GetInfo(ctx).Attempt > 1 {
		// A retry must not block: Temporal reports the previous attempt's failure until the activity completes.
		input.Wait, input.First = false, true
	}
	if input.PreviousBatchID == "" {
		if err := b.Identity.Check(ctx, input.Source.Job); err != nil {
			return model.FetchResult{}, recordFailure(ctx, input.Source, err)
		}
	}
	start := time.Now()
	id, metadata, err := cached.Cache.Fetch(ctx, cached.Source, input)
	if err != nil {
		return model.FetchResult{}, recordFailure(ctx, input.Source, err)
	}
	duration := time.Since(start)
	if input.Wait {
		duration = 0 // The time spent waiting for records is not a latency.
	}
	telemetry.RecordStep(input.Source.Job, model.ActivityFetchBatch, duration, model.Counts{Records: metadata.Records})
	return model.FetchResult{BatchRef: model.BatchRef{Queue: b.Queue, BatchID: id}, BatchMetadata: metadata}, nil
}

func (b *Batches) transformBatch(ctx context.Context, input model.StepInput) (model.Counts, error) {
	return b.runStep(ctx, input, batch.Batch.Transform)
}

func (b *Batches) writeBatch(ctx context.Context, input model.StepInput) (model.Counts, error) {
	counts, err := b.runStep(ctx, input, func(fetched batch.Batch, ctx context.Context) (model.Counts, error) {
		if err := b.Identity.CheckWrite(ctx, input.Source.Job); errors.Is(err, identity.ErrMismatch) {
			return model.Counts{}, batch.ErrLost // A process with the expected settings fetches the batch again.
		} else if err != nil {
			return model.Counts{}, err
		}
		return fetched.Write(ctx)
	})
	if err == nil && counts.Rejected > 0 {
		b.Log.Warn("records were rejected: see `tidemark rejected list`", "job", input.Source.Job, "source", input.Source.String(), "records", counts.Rejected)
	}
	return counts, err
}

func (b *Batches) savePosition(ctx context.Context, input model.StepInput) (model.Counts, error) {
	counts, err := b.runStep(ctx, input, batch.Batch.Save)
	if err == nil {
		b.Sources[input.Source.Job].Cache.Remove(input.BatchID)
	}
	return counts, err
}

func (b *Batches) waitForStep(ctx context.Context, input model.StepInput) error {
	return b.Sources[input.Source.Job].Cache.WaitForStep(ctx, input.BatchID)
}

func (b *Batches) runStep(ctx context.Context, input model.StepInput, step func(batch.Batch, context.Context) (model.Counts, error)) (model.Counts, error) {
	cached, isServed := b.Sources[input.Source.Job]
	if !isServed {
		return model.Counts{}, batch.ErrLost // Any workflow worker may attempt a step as a local activity.
	}
	start := time.Now()
	counts, err := cached.Cache.RunStep(ctx, input.BatchID, step)
	if err != nil {
		return counts, recordFailure(ctx, input.Source, err)
	}
	telemetry.RecordStep(input.Source.Job, activity.GetInfo(ctx).ActivityType.Name, time.Since(start), counts)
	return counts, nil
}

// recordFailure counts a failed step, unless it was cancelled or its batch was lost, and returns err prefixed with source.
func recordFailure(ctx context.Context, source model.SourceID, err error) error {
	if ctx.Err() == nil && !errors.Is(err, batch.ErrLost) {
		telemetry.RecordStepFailure(source.Job, activity.GetInfo(ctx).ActivityType.Name)
	}
	return fmt.Errorf("%s: %w", source, err)
}
