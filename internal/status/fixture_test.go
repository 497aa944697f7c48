package status_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/identity"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

// fixture reads an installation on the real cluster, without Temporal unless a test adds it.
type fixture struct {
	*testenv.Environment
	reader *status.Reader
	// clockOffset is added to the report's clock.
	clockOffset time.Duration
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Environment: testenv.New(t)}
	now := func() time.Time { return time.Now().Add(f.clockOffset) }
	f.reader = &status.Reader{
		Config: config.Default(), Store: f.Store, Jobs: jobs.Client{Prefix: f.Jobs.Prefix},
		Archiver: &archiver.Archiver{Store: f.Store, WaitPeriod: "1h", Now: now},
		Source:   zeebe.NewSource(f.Client, zeebe.Options{Prefix: f.SourcePrefix, Now: now}),
		Timeout:  testenv.Timeout, IncludeSourceIndices: true,
	}
	f.reader.Identity = identity.NewGuard(f.reader.Config, f.Store, f.reader.Source)
	return f
}

func (f *fixture) readReport() *status.Report { return f.reader.ReadReport(f.T.Context()) }

// advanceCursors moves a partition's cursors past the source's records, as an import does.
func (f *fixture) advanceCursors(partition int) {
	ctx := f.T.Context()
	saved, err := f.Store.Cursors.Load(ctx, partition)
	require.NoError(f.T, err)
	step := &zeebe.Batch{Next: zeebe.NewProgress(partition, saved.Streams)}
	for !step.CaughtUp {
		step, err = f.reader.Source.ReadBatch(ctx, step.Next, true)
		require.NoError(f.T, err)
	}
	_, err = f.Store.Cursors.Save(ctx, saved, step.Next.Cursors)
	require.NoError(f.T, err)
	require.NoError(f.T, f.Store.Refresh(ctx))
}

// joinProblems joins the messages of one kind.
func joinProblems(report *status.Report, kind status.ProblemKind) string {
	var messages []string
	for _, problem := range report.Problems {
		if problem.Kind == kind {
			messages = append(messages, problem.Message)
		}
	}
	return strings.Join(messages, "\n")
}
