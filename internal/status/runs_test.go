package status_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/model"
)

func TestReport_TerminatedRunsAndDeletedSchedule(t *testing.T) {
	f := newFixture(t)
	f.reader.Jobs = f.Jobs
	ctx := t.Context()
	require.NoError(t, f.Store.Schema.Migrate(ctx))
	f.ExportRecords(newVariables(time.Now(), 1))
	for _, job := range []model.Job{model.JobArchive, model.JobVerify} {
		require.NoError(t, f.Jobs.EnsureSchedule(ctx, job, "0 0 29 2 *", true))
	}
	assert.Empty(t, joinProblems(f.readReport(), status.ProblemScheduleMissing))

	for job, workflowType := range map[model.Job]string{model.JobImport: model.WorkflowImport, model.JobArchive: model.WorkflowArchive, model.JobVerify: model.WorkflowVerify} {
		completed := model.Run{Job: job, ID: "earlier", StartedAt: time.Now().Add(-time.Hour), Result: new(model.RunCompleted)}
		require.NoError(t, f.Store.State.SaveRunEvent(ctx, model.RunEvent{Run: completed}))
		f.StartWorkflow(f.Jobs.Prefix.JobID(job), workflowType, nil)
		require.NoError(t, f.Jobs.Temporal.TerminateWorkflow(ctx, f.Jobs.Prefix.JobID(job), "", "test"))
	}
	require.NoError(t, f.Jobs.Temporal.ScheduleClient().GetHandle(ctx, f.Jobs.Prefix.JobID(model.JobVerify)).Delete(ctx))
	report := f.readReport()
	for _, job := range []string{"import", "archive", "verify"} {
		assert.Regexp(t, `(?m)^`+job+` +terminated +20\S+ +20\S+ +\?$`, report.FormatTable())
	}
	assert.Contains(t, joinProblems(report, status.ProblemImportStopped), "`tidemark run`")
	assert.Equal(t, "the last archive was terminated before it had finished: run `tidemark archive`", joinProblems(report, status.ProblemRunFailed))
	assert.Contains(t, joinProblems(report, status.ProblemVerifyDifferences), "the last verify was terminated")
	assert.Regexp(t, "^the Schedule .*-verify does not exist.*`tidemark run`[^\n]*$", joinProblems(report, status.ProblemScheduleMissing))

	// A later command on an ephemeral server supersedes the run that this server knows.
	later := model.Run{Job: model.JobArchive, ID: "later", StartedAt: time.Now().Add(time.Hour)}
	require.NoError(t, f.Store.State.SaveRunEvent(ctx, model.RunEvent{Run: later}))
	assert.Regexp(t, `(?m)^archive +\? +20\S+ +\? +\?$`, f.readReport().FormatTable())
	later.Result = new(model.RunCompleted)
	require.NoError(t, f.Store.State.SaveRunEvent(ctx, model.RunEvent{Run: later}))
	assert.Empty(t, joinProblems(f.readReport(), status.ProblemRunFailed))
}

func TestReport_UnknownValuesAreNull(t *testing.T) {
	f := newFixture(t)
	f.ExportRecords(newVariables(time.Now(), 1))
	proxy := f.StartProxy()
	proxy.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.Respond(403, "{}") })
	failing, err := elastic.New(elastic.Options{URL: proxy.URL})
	require.NoError(t, err)
	f.reader.Store = store.New(failing, store.Options{Prefix: f.Store.Prefix})
	f.reader.Temporal = status.Service{Address: "temporal:7233", Error: "connection refused"}
	readOutputs := func() (encoded, table string) {
		report := f.readReport()
		text, err := jsoncodec.Marshal(report)
		require.NoError(t, err)
		return string(text), report.FormatTable()
	}

	encoded, table := readOutputs()
	for _, name := range []string{"schema", "rejected", "runs", "backlog", "schedule", "recordsBehind", "secondsBehind", "workers", "streams", "unresolvedDifferences"} {
		assert.Contains(t, encoded, `"`+name+`":null`)
	}
	for _, pattern := range []string{`schema version \?`, `next run \?; backlog \?`, `\? unresolved differences`, `Rejected +\?`, `Last runs +\?`, `4 +unknown +\? +\? +\?`} {
		assert.Regexp(t, pattern, table)
	}

	f.reader.Source = zeebe.NewSource(failing, f.reader.Source.Options)
	encoded, table = readOutputs()
	assert.Contains(t, encoded, `"newestRecordAgeSeconds":null,"partitions":null`)
	assert.Regexp(t, `Partitions +\?`, table)
}
