// Package rejections provides the batch source that retries rejected records with the jobs that rejected them.
package rejections

import (
	"context"
	"errors"
	"slices"

	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const batchSize = 200

// Retrier stores the documents of rejected records, and returns the rejections that still fail. It must be idempotent.
type Retrier func(context.Context, []store.Rejection) (failing []store.Rejection, err error)

// Source iterates once over all rejections. Those of a job without a Retrier count as still rejected.
type Source struct {
	Store    *store.Store
	Retriers map[model.Job]Retrier
}

// retryBatch contains only IDs. Write reads the records in pages, because they may be large.
type retryBatch struct {
	source   Source
	ids      []string
	resolved []store.Deletion
}

// Fetch implements batch.Source. It lists the rejections after request.Checkpoint.
func (s Source) Fetch(ctx context.Context, request batch.Request) (batch.Batch, error) {
	rejections, err := s.Store.Rejections.ListAll(ctx, request.Checkpoint, batchSize)
	next := &retryBatch{source: s}
	for _, rejection := range rejections {
		next.ids = append(next.ids, rejection.ID)
	}
	return next, err
}

func (b *retryBatch) Metadata() model.BatchMetadata {
	metadata := model.BatchMetadata{Records: int64(len(b.ids)), CaughtUp: len(b.ids) < batchSize, Empty: len(b.ids) == 0}
	if !metadata.Empty {
		metadata.Checkpoint = b.ids[len(b.ids)-1]
		metadata.Range = b.ids[0] + " to " + metadata.Checkpoint
	}
	return metadata
}

func (*retryBatch) SizeBytes() int { return 0 }

func (*retryBatch) Transform(context.Context) (model.Counts, error) { return model.Counts{}, nil }

func (b *retryBatch) Write(ctx context.Context) (model.Counts, error) {
	b.resolved = nil
	foundCount := 0
	err := b.source.Store.Rejections.Read(ctx, b.ids, func(rejections []store.Rejection) error {
		foundCount += len(rejections)
		for job, retrier := range b.source.Retriers {
			jobRejections := slices.DeleteFunc(slices.Clone(rejections), func(r store.Rejection) bool { return r.Job != job })
			failing, err := retrier(ctx, jobRejections)
			err = errors.Join(err, b.source.Store.Rejections.Add(ctx, failing))
			if err != nil {
				return err
			}
			for _, rejection := range jobRejections {
				if !slices.ContainsFunc(failing, func(r store.Rejection) bool { return r.Key() == rejection.Key() }) {
					b.resolved = append(b.resolved, store.Deletion{ID: rejection.ID, IfVersion: rejection.Version})
				}
			}
		}
		return nil
	})
	return model.Counts{Written: int64(len(b.resolved)), Rejected: int64(foundCount - len(b.resolved))}, err
}

// Save deletes the rejections whose records Write has stored.
func (b *retryBatch) Save(ctx context.Context) (model.Counts, error) {
	_, err := b.source.Store.Writer.Delete(ctx, b.source.Store.Aliases.Rejected(), b.resolved)
	return model.Counts{}, err
}
