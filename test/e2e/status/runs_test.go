package status

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

func TestStatus_VerifyDifferences(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	ctx := t.Context()
	broker := env.NewBroker(zeebesim.Options{Seed: 1, Start: time.Now().Add(-24 * time.Hour)})
	env.ExportRecords(broker.StartInstances(2))
	service := env.StartService("run")
	env.WaitForImport(broker)
	env.Run(0, "import") // It returns once the service has saved its cursors.
	tasks, err := env.Client.Search(ctx, elastic.Search{Indices: []string{env.Store.Aliases.Live()}, Query: elastic.Term("kind", "task"), Size: 1})
	require.NoError(t, err)
	_, err = env.Store.Writer.Delete(ctx, env.Store.Aliases.Live(), []store.Deletion{{ID: tasks.Hits.Hits[0].ID}})
	require.NoError(t, err)

	require.NoError(t, env.Jobs.Temporal.ScheduleClient().GetHandle(ctx, env.Jobs.Prefix.JobID(model.JobVerify)).Trigger(ctx, client.ScheduleTriggerOptions{}))
	env.WaitUntil(func(t *assert.CollectT) {
		_, metrics := getURL(t, service.URL()+"/metrics")
		assert.Regexp(t, `tidemark_problems\{kind="verify-differences".*\} 1`, metrics)
		assert.Regexp(t, `tidemark_last_run_items\{item="differences",module="verify".*\} 1`, metrics)
	})
	env.Run(0, "pause", "verify")
	assert.Regexp(t, `Verify +paused, Schedule paused; 1 unresolved difference`, env.ReadStatus())
	assert.Contains(t, env.Run(2, "verify", "--partition", "7").Stderr.String(), "partition 7 has not been imported")
	env.Run(0, "verify", "--since", time.Now().Format(time.RFC3339))
	require.Zero(t, service.Stop())

	// Each of these commands has its own Temporal server, or none.
	local := env.WithEnv("TIDEMARK_TEMPORAL_ADDRESS", "")
	remedy := regexp.MustCompile("`tidemark verify --repair --partition 1 --since (\\S+)`").FindStringSubmatch(local.ReadStatus())
	require.NotNil(t, remedy, "the clean run had a narrower scope")
	local.Run(3, "verify", "--repair", "--partition", "1", "--since", remedy[1])
	table := local.ReadStatus()
	assert.Regexp(t, `(?m)^verify +completed .* differences=1 records=[1-9]\d* repaired=1$`, table)
	assert.NotContains(t, table, "verify --repair")
}

func TestRejectedDismiss_RemovesAndLogs(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	require.NoError(t, env.Store.Schema.Migrate(t.Context()))
	require.NoError(t, env.Store.Rejections.Add(t.Context(), []store.Rejection{{Job: model.JobImport, Type: "job", SourceID: "1-5", Reason: "secret", Record: "secret"}}))
	log := env.Run(0, "rejected", "dismiss", "job:1-5").Stderr.String()
	assert.Contains(t, log, `msg="dismissed a rejection" id=job:1-5`)
	assert.NotContains(t, log, "secret")
	assert.Contains(t, env.Run(0, "rejected", "list").Stdout.String(), "0 rejected records")
	assert.Contains(t, env.Run(1, "rejected", "dismiss", "job:1-5").Stderr.String(), "no rejection has the ID")
}
