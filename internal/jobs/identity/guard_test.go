package identity_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jobs/identity"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

var allJobs = []model.Job{model.JobImport, model.JobArchive, model.JobSync, model.JobOperations}

type fixture struct{ *testenv.Environment }

func newFixture(t *testing.T) fixture {
	t.Parallel()
	f := fixture{testenv.New(t)}
	require.NoError(t, f.Store.Schema.Migrate(t.Context()))
	return f
}

// newGuard returns the guard of a process with the default settings, modified by change unless it is nil.
func (f fixture) newGuard(change func(*config.Config)) *identity.Guard {
	settings := config.Default()
	settings.Source.Prefix = f.SourcePrefix
	if change != nil {
		change(settings)
	}
	return identity.NewGuard(settings, f.Store, zeebe.NewSource(f.Client, zeebe.Options{Prefix: settings.Source.Prefix}))
}

func (f fixture) startProcess(change func(*config.Config)) *identity.Guard {
	guard := f.newGuard(change)
	require.NoError(f.T, guard.Register(f.T.Context(), allJobs))
	return guard
}

func (f fixture) describeMismatches(guard *identity.Guard) string {
	messages, err := guard.DescribeMismatches(f.T.Context())
	require.NoError(f.T, err)
	return strings.Join(messages, "\n")
}

func enableRetention(settings *config.Config) { settings.Archiver.Retention = "7d" }
func mistypePrefix(settings *config.Config)   { settings.Source.Prefix += "x" }

func TestGuard_FirstBatchRecordsSettings(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	mistyped, correct := f.startProcess(mistypePrefix), f.startProcess(nil)
	require.NoError(t, correct.Check(ctx, model.JobImport), "the process that started first has no precedence")
	assert.Contains(t, f.describeMismatches(correct), "zeebeElasticsearch.prefix")
	require.NoError(t, correct.CheckWrite(ctx, model.JobImport))
	assert.ErrorIs(t, mistyped.CheckWrite(ctx, model.JobImport), identity.ErrMismatch)
	assert.NoError(t, mistyped.Check(ctx, model.JobArchive), "archiving does not depend on the source")
	require.NoError(t, mistyped.Unregister(ctx))
	assert.Empty(t, f.describeMismatches(correct))

	for key, test := range map[string]struct {
		job    model.Job
		change func(*config.Config)
	}{
		"zeebeElasticsearch.prefix": {model.JobTasklistCopy, mistypePrefix},
		"tidemark.importer.since":   {model.JobVerify, func(c *config.Config) { c.Importer.Since = time.Unix(1, 0) }},
		"variableSizeThreshold":     {model.JobRetry, func(c *config.Config) { c.Importer.VariableSizeThreshold = 9 }},
		"ilmEnabled":                {model.JobArchive, enableRetention},
	} {
		guard := f.newGuard(test.change)
		assert.ErrorContains(t, guard.Check(ctx, test.job), key)
		assert.Contains(t, f.describeMismatches(guard), key)
	}
}

func TestGuard_HarmlessSettingsMayChange(t *testing.T) {
	f := newFixture(t)
	first := f.startProcess(nil)
	require.NoError(t, first.CheckWrite(t.Context(), model.JobImport))
	second := f.startProcess(func(c *config.Config) {
		c.Target.URL, c.Source.URL, c.Target.Password = "http://target.invalid", "http://source.invalid", "secret"
		c.Importer.Threads, c.Archiver.Cron, c.Source.BatchSize = 9, "0 0 * * *", 7
	})
	for _, job := range allJobs {
		assert.NoError(t, second.CheckWrite(t.Context(), job))
	}
	assert.Empty(t, f.describeMismatches(second))

	message, err := first.DescribeOtherTarget(t.Context(), []string{second.ProcessID, "12@released@queue"})
	require.NoError(t, err)
	assert.Empty(t, message, "a registered process uses the same cluster")
	unregistered := f.newGuard(func(c *config.Config) { c.Target.URL = "http://other.invalid" })
	message, err = first.DescribeOtherTarget(t.Context(), []string{unregistered.ProcessID})
	require.NoError(t, err)
	assert.Contains(t, message, "elasticsearch.url")
}

func TestGuard_DisabledModuleNeedsNoSettings(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	importer := f.newGuard(func(c *config.Config) { c.ArchiverEnabled = false })
	require.NoError(t, importer.CheckWrite(ctx, model.JobImport))
	assert.NoError(t, f.newGuard(enableRetention).Check(ctx, model.JobArchive))
}

func TestGuard_AdoptSettingsChangesWhichProcessWorks(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	previous := f.startProcess(nil)
	require.NoError(t, previous.CheckWrite(ctx, model.JobImport))
	next := f.startProcess(func(c *config.Config) { c.Archiver.Retention, c.Archiver.WaitPeriod = "7d", "2h" })
	assert.Contains(t, f.describeMismatches(previous), "tidemark acknowledge settings-mismatch")

	changed, err := f.newGuard(enableRetention).AdoptSettings(ctx)
	require.NoError(t, err)
	assert.Contains(t, changed, identity.Difference{Key: "camunda.tasklist.archiver.ilmMinAgeForDeleteArchivedIndices", Actual: "7d"})
	assert.NoError(t, next.Check(ctx, model.JobArchive))
	assert.ErrorIs(t, previous.Check(ctx, model.JobArchive), identity.ErrMismatch)
	assert.NoError(t, previous.Check(ctx, model.JobImport))
	require.NoError(t, previous.Unregister(ctx))
	assert.Empty(t, f.describeMismatches(next))
}

func TestGuard_RunningProcessHasPrecedenceUntilItExpires(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	first := f.startProcess(nil)
	second := f.startProcess(func(c *config.Config) {
		c.Archiver.WaitPeriod, c.OSDU.URL, c.OSDU.Kinds = "1s", "http://osdu.invalid", []config.Kind{{Layer: "wells"}}
	})
	assert.NoError(t, first.Check(ctx, model.JobArchive))
	assert.ErrorContains(t, second.Check(ctx, model.JobArchive), "waitPeriodBeforeArchiving")
	assert.ErrorContains(t, second.Check(ctx, model.JobSync), "tidemark.osdu.kinds")
	assert.ErrorContains(t, second.Check(ctx, model.JobRetry), "tidemark.osdu.kinds")
	assert.Contains(t, f.describeMismatches(first), "waitPeriodBeforeArchiving")

	first.Now = func() time.Time { return time.Now().Add(2 * time.Minute) }
	second.Now = first.Now
	require.NoError(t, second.Register(ctx, allJobs))
	assert.NoError(t, second.Check(ctx, model.JobArchive))
	require.NoError(t, first.Register(ctx, allJobs))
	assert.ErrorIs(t, first.Check(ctx, model.JobArchive), identity.ErrMismatch)
}

func TestGuard_RecordsSettingsOfInstallationWithCursors(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.ExportRecords(f.NewBroker(zeebesim.Options{Seed: 1}).StartInstances(1))
	saved, err := f.Store.Cursors.Load(ctx, 1)
	require.NoError(t, err)
	next := zeebe.NewProgress(1, nil).Cursors
	next[0].Position = 1
	_, err = f.Store.Cursors.Save(ctx, saved, next)
	require.NoError(t, err)
	require.NoError(t, f.Store.Refresh(ctx))

	mistyped := f.startProcess(mistypePrefix)
	assert.NoError(t, f.startProcess(nil).Check(ctx, model.JobImport), "a prefix without records is not recorded")
	assert.ErrorIs(t, mistyped.Check(ctx, model.JobImport), identity.ErrMismatch)
	assert.ErrorContains(t, f.newGuard(enableRetention).Check(ctx, model.JobArchive), "the installation has")
}
