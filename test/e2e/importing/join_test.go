package importing

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

func TestImport_LimitedRunDoesNotSatisfyFullImport(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	ctx, id := t.Context(), env.Jobs.Prefix.JobID(model.JobImport)
	broker := env.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{1, 2}})
	env.ExportRecords(broker.RunInstances(4))
	env.StartService("worker")
	env.StartWorkflow(id, "Import", model.ImportInput{Partitions: []int{1}, UntilCaughtUp: true, Paused: true})

	fullImportID := env.Store.Prefix + "-every-partition"
	env.StartWorkflow(fullImportID, "Import", model.ImportInput{UntilCaughtUp: true})
	env.WaitUntil(func(c *assert.CollectT) {
		status, _ := env.Jobs.QueryStatus(ctx, fullImportID)
		assert.NotEmpty(c, status.Children, "the second workflow must join the first")
	})
	require.NoError(t, env.Jobs.Temporal.SignalWorkflow(ctx, id, "", model.SignalResume, nil))
	require.NoError(t, env.Jobs.WaitForResult(ctx, fullImportID, nil))
	require.Empty(t, env.DiffDocuments(broker))

	env.StartWorkflow(id, "Import", model.ImportInput{Partitions: []int{1}})
	env.ExportRecords(broker.RunInstances(4))
	assert.Contains(t, env.Run(1, "import").Stderr.String(), "excludes partition 2")
}
