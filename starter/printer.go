package starter

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/model"
)

const (
	progressInterval = 500 * time.Millisecond
	// unknownTotal displays a counter instead of a bar.
	unknownTotal = -1
)

// printer writes results to stdout, and progress to stderr.
type printer struct {
	stdout, stderr io.Writer
}

// printf formats numbers with thousands separators, so IDs, keys and positions must be passed as strings.
func (p printer) printf(format string, arguments ...any) {
	_, _ = humanize.Printer.Fprintf(p.stdout, format, arguments...) // A closed pipe must not fail the job.
}

// showProgress displays a job's progress until stop is called, if stderr is a terminal.
// countTotal may be nil, and is called only for a terminal. If it returns 0, nothing is displayed.
func (p printer) showProgress(ctx context.Context, client jobs.Client, job model.Job, countTotal func(context.Context) int64) (stop func()) {
	if file, ok := p.stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var rendering sync.WaitGroup
	rendering.Go(func() {
		total := int64(unknownTotal)
		if countTotal != nil {
			total = countTotal(ctx)
		}
		if total == 0 {
			return
		}
		bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.stderr), progressbar.OptionSetDescription(string(job)),
			progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("records"),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
		concurrency.Repeat(ctx, progressInterval, func() {
			_ = bar.Set64(countProcessedRecords(ctx, client, client.Prefix.JobID(job))) // It fails for a count above total.
		})
		_ = bar.Finish() // A rendering error must not fail the job.
	})
	return func() {
		cancel()
		rendering.Wait()
	}
}

// countProcessedRecords sums the records of a workflow and its running descendants. A failed query counts as 0.
func countProcessedRecords(ctx context.Context, client jobs.Client, workflowID string) int64 {
	status, _ := client.QueryStatus(ctx, workflowID)
	count := status.Totals.Records
	for _, childID := range status.Children {
		count += countProcessedRecords(ctx, client, childID)
	}
	return count
}

func formatElapsed(start time.Time) string {
	return time.Since(start).Round(10 * time.Millisecond).String()
}
