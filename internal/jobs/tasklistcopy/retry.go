package tasklistcopy

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// Retry copies rejected documents again, and returns the rejections of those that still fail.
func (c *Copier) Retry(ctx context.Context, rejections []store.Rejection) (remaining []store.Rejection, err error) {
	if len(rejections) == 0 {
		return nil, nil
	}
	var run runState
	if _, err := c.store.State.Load(ctx, stateID, &run); err != nil {
		return nil, err
	}
	var instanceIDs []string
	refreshed := map[tasklist.Table]bool{}
	for _, rejection := range rejections {
		index, ok := tasklist.ParseIndex(run.Prefix, rejection.IndexName)
		if !ok {
			rejection.Reason = "the latest copy used another prefix: run `tidemark migrate --from` with this document's prefix first"
			remaining = append(remaining, rejection)
			continue
		}
		if !refreshed[index.Table] {
			if err := c.tasklist.WithPrefix(run.Prefix).Refresh(ctx, index.Table); err != nil {
				return nil, err
			}
			refreshed[index.Table] = true
		}
		instanceID, failed, err := c.retryDocument(ctx, &run, index, rejection)
		if err != nil {
			return nil, err
		}
		remaining = append(remaining, failed...)
		if len(failed) == 0 {
			instanceIDs = append(instanceIDs, instanceID)
		}
	}
	if err := c.store.Refresh(ctx); err != nil || len(instanceIDs) == 0 {
		return remaining, err
	}
	if _, err := c.completeInstances(ctx, &run, instanceIDs); err != nil {
		return nil, err
	}
	return remaining, c.store.Refresh(ctx)
}

// retryDocument tries Tasklist's current document and then the rejection's copy of it, because an operator may have
// repaired either. It returns the process instance of the stored document, or the rejection of the last attempt.
// It extends run.InstanceKeys to that instance.
func (c *Copier) retryDocument(ctx context.Context, run *runState, index tasklist.Index, rejection store.Rejection) (instanceID string, failed []store.Rejection, err error) {
	hits, err := c.tasklist.FindDocument(ctx, index, rejection.SourceID)
	if err != nil {
		return "", nil, err
	}
	hits = append(hits, tasklist.Hit{Index: rejection.IndexName, ID: rejection.SourceID, Source: []byte(rejection.Record)})
	for i := range hits {
		// The rejection's copy may be older than the latest run's cursors, so it only adds missing values.
		index.Superseded = i == len(hits)-1
		attempt, err := c.decodePage(ctx, run, index, hits[i:i+1])
		if err != nil {
			return "", nil, err
		}
		if err := attempt.convert(ctx); err != nil {
			return "", nil, err
		}
		if _, failed, err = attempt.write(ctx); err != nil {
			return "", nil, err
		}
		if len(failed) == 0 {
			run.InstanceKeys = run.InstanceKeys.merge(attempt.instanceKeys)
			return attempt.encoded.Headers[0].ProcessInstanceID, nil, nil
		}
	}
	return "", failed, nil
}
