package status

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/storage/store"
)

func (b *reportBuilder) readMissingIndices(ctx context.Context) {
	b.queryService(ctx, &b.report.Target, func(ctx context.Context) error {
		missing, err := b.reader.Store.Indices.FindMissing(ctx)
		for _, index := range missing {
			b.addProblem(ProblemDataMissing, "%s", index)
		}
		return err
	})
}

// isCausedByMissingIndex reports whether err, a failure of the target cluster, is explained by the problem
// data-missing. The cluster is then reachable, and the other parts of the report can still be read.
func (b *reportBuilder) isCausedByMissingIndex(ctx context.Context, err error) bool {
	if !store.IsDataMissing(err) && !store.IsIndexMissing(err) && !store.IsUnreadable(err) {
		return false
	}
	missing, err := b.reader.Store.Indices.FindMissing(ctx)
	return err == nil && len(missing) > 0
}
