package layersync

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// Retry loads the current version of rejected records, and returns the rejections of those that still fail.
// A record that OSDU no longer has stays rejected until a sync confirms its deletion.
func (s *Syncer) Retry(ctx context.Context, rejections []store.Rejection) (remaining []store.Rejection, err error) {
	byLayer := map[string][]store.Rejection{}
	for _, rejection := range rejections {
		byLayer[rejection.Layer] = append(byLayer[rejection.Layer], rejection)
	}
	for name, layerRejections := range byLayer {
		if t := s.targets[name]; t != nil {
			layerRejections, err = t.retryRecords(ctx, layerRejections)
			err = t.failures.classifyError(err, min(s.RetryTimeout, startRetryTimeout))
			if err != nil {
				return nil, fmt.Errorf("layer %s: %w", name, err)
			}
		}
		remaining = append(remaining, layerRejections...)
	}
	return remaining, nil
}

func (t *target) retryRecords(ctx context.Context, rejections []store.Rejection) ([]store.Rejection, error) {
	isPublished, err := t.layer.Prepare(ctx)
	if err == nil {
		err = t.refillTable(ctx)
	}
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(rejections))
	for i, rejection := range rejections {
		ids[i] = rejection.SourceID
	}
	current, err := t.fetchRecords(ctx, ids)
	if err != nil {
		return nil, err
	}
	_, failed, err := current.writeFeatures(ctx, false)
	if err == nil && isPublished && len(failed) < len(current.records) {
		_, err = t.layer.Publish(ctx)
	}
	exists := collectIDs(current.records)
	absent := slices.DeleteFunc(rejections, func(rejection store.Rejection) bool { return exists[rejection.SourceID] })
	return append(failed, absent...), err
}
