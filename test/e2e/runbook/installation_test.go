package runbook

import (
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/localserver"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

func TestRunbook_LostIndexAndRebuild(t *testing.T) {
	f := newFixture(t)
	broker := f.NewBroker(zeebesim.Options{Seed: 5})
	f.ExportRecords(append(broker.RunInstances(2), broker.StartInstances(2)...))
	f.Run(0, "import")
	f.Run(0, "archive")
	closed, live := f.Store.Aliases.Definitions()+"-v1", f.Store.Prefix+"-instances-v1"
	dated := f.Store.Indices.DefineArchive(broker.Now()).Name
	f.sendRequest(esapi.IndicesCloseRequest{Index: []string{closed}})
	f.sendRequest(esapi.IndicesDeleteRequest{Index: []string{dated}})

	messages := f.runStep(0, "Lost index", 1)
	assert.Contains(t, messages, closed+" is closed")
	assert.Contains(t, messages, dated+" was deleted")
	f.runStep(0, "Lost index", 2, "INDEX", closed)
	assert.Contains(t, f.runStep(3, "Lost index", 4), "missing  ")
	f.requireImported(broker)
	f.sendRequest(esapi.IndicesDeleteRequest{Index: []string{live}})
	f.runStep(0, "Lost index", 4)
	f.requireImported(broker)
	assert.Empty(t, f.listProblems())

	f.runStep(0, "Rebuild", 1)
	f.runStep(0, "Rebuild", 2)
	// Only the old installation imports these records, so step 3 must copy their documents.
	f.ExportRecords(broker.FinishInstances())
	f.Run(0, "import")
	f.runStep(0, "Rebuild", 3)
	rebuilt := f.withNewPrefix()
	rebuilt.requireImported(broker)
	assert.Empty(t, rebuilt.listProblems())
}

func TestRunbook_LostTemporalDatabaseAndRemoval(t *testing.T) {
	const removal = "Removing an installation"
	f := newFixture(t)
	broker := f.NewBroker(zeebesim.Options{Seed: 6})
	f.ExportRecords(broker.StartInstances(2))
	node := f.StartService("run")
	f.WaitForImport(broker)
	require.Zero(t, node.Stop())

	server, err := localserver.StartTemporal(t.Context(), localserver.TemporalOptions{CLI: testutil.TemporalCLI(t), Headless: true})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	f.Env["TIDEMARK_TEMPORAL_ADDRESS"], f.Env["TEMPORAL_ADDRESS"], f.Env["TEMPORAL_NAMESPACE"] = server.Address, server.Address, "default"
	f.ExportRecords(broker.FinishInstances())
	node = f.StartService("run")
	f.WaitForImport(broker)
	f.WaitUntil(func(c *assert.CollectT) { assert.Equal(c, "[]\n", f.runStep(0, "Lost Temporal database", 5)) })
	require.Zero(t, node.Stop())

	cli := f.WithEnv()
	cli.Binary = testutil.TemporalCLI(t)
	listSchedules := func() string { return cli.Run(0, "schedule", "list", "-o", "jsonl").Stdout.String() }
	other := f.withNewPrefix()
	other.Run(0, "migrate")
	otherIndexCount := other.countIndices()
	for id, queue := range map[string]string{"own-nightly": f.Store.Prefix, "other-nightly": other.Store.Prefix} {
		cli.Run(0, "schedule", "create", "--schedule-id", id, "--cron", "0 0 29 2 *", "--type", "Backup", "--task-queue", queue)
	}
	f.WaitUntil(func(c *assert.CollectT) {
		schedules := listSchedules()
		for _, id := range []string{"own-nightly", "other-nightly", f.Store.Prefix + "-archive", f.Store.Prefix + "-verify"} {
			assert.Contains(c, schedules, id)
		}
	})

	f.runStep(0, removal, 2)
	f.runStep(0, removal, 3)
	f.runStep(0, removal, 4)
	countWorkflows := func(queue string) string {
		return cli.Run(0, "workflow", "count", "--query", "TaskQueue = '"+queue+"'").Stdout.String()
	}
	f.WaitUntil(func(c *assert.CollectT) { assert.Equal(c, "Total: 0\n", countWorkflows(f.Store.Prefix)) })
	f.WaitUntil(func(c *assert.CollectT) { assert.Regexp(c, `^\{"scheduleId":\s*"other-nightly".*\n$`, listSchedules()) })
	assert.Zero(t, f.countIndices())
	assert.NotEqual(t, "Total: 0\n", countWorkflows(other.Store.Prefix))
	assert.Equal(t, otherIndexCount, other.countIndices())
}
