package localserver

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
)

const progressInterval = 10 * time.Second

func printProgress(progress io.Writer, format string, args ...any) {
	if progress != nil {
		fmt.Fprintf(progress, format+"\n", args...)
	}
}

// reportProgress prints step, and repeats it with the elapsed time every progressInterval until stop is called.
func reportProgress(progress io.Writer, step string) (stop func()) {
	printProgress(progress, "%s ...", step)
	startTime := time.Now()
	return runInBackground(context.Background(), func(ctx context.Context) {
		concurrency.Repeat(ctx, progressInterval, func() {
			printProgress(progress, "%s ... %s", step, time.Since(startTime).Round(time.Second))
		})
	})
}

// runInBackground calls run in a goroutine. stop cancels run's context and waits until run returns.
func runInBackground(ctx context.Context, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() { run(ctx) })
	return func() {
		cancel()
		group.Wait()
	}
}
