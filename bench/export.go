package main

import (
	"context"
	"iter"

	"golang.org/x/sync/errgroup"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
)

// maxConcurrentExports is the number of concurrent bulk requests of exportBatches.
const maxConcurrentExports = 4

// exportBatches exports batches concurrently, in no defined order, and then refreshes. It returns the number of records.
func exportBatches(ctx context.Context, exporter *zeebesim.Exporter, batches iter.Seq[[]zeebesim.Record]) (int, error) {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentExports)
	count := 0
	for batch := range batches {
		if groupCtx.Err() != nil {
			break
		}
		count += len(batch)
		group.Go(func() error { return exporter.Export(groupCtx, batch) })
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	return count, exporter.Refresh(ctx)
}
