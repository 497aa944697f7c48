package workflows

import (
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-project/tidemark/model"
)

func TestInput_UnknownFieldFailsBeforeFirstActivity(t *testing.T) {
	for name, expectedFields := range map[string]string{
		"Archive": "partitions, dryRun", "Migrate": "dryRun, from", "Import": "untilCaughtUp, partitions, paused", "Verify": "repair",
		"Sync": "layers, full, allowMassDeletion", "Backup": "backupId, repository", "RetryRejected": "state", "ImportPartition": "layer, follow",
	} {
		t.Run(name, func(t *testing.T) {
			env := newWorkflowEnv(t, "p-any")
			env.runAt(0, env.CancelWorkflow)
			env.ExecuteWorkflow(name, jsontext.Value(`{"dry_run": true}`))
			var failure *temporal.ApplicationError
			require.ErrorAs(t, env.GetWorkflowError(), &failure)
			assert.Contains(t, failure.Message(), `unknown field "dry_run"`)
			assert.Contains(t, failure.Message(), expectedFields)
			env.AssertActivityNumberOfCalls(t, "PlanMigration", 0)
		})
	}
}

func TestInput_OptionalButTypeChecked(t *testing.T) {
	runVerify := func(input ...any) error {
		env := newWorkflowEnv(t, "p-verify")
		env.OnActivity(model.ActivityListImportedPartitions, mock.Anything).Return([]int{}, nil)
		env.ExecuteWorkflow("Verify", input...)
		return env.GetWorkflowError()
	}
	assert.NoError(t, runVerify())
	assert.NoError(t, runVerify(nil))
	assert.NoError(t, runVerify(jsontext.Value(`{"Repair": true}`)), "field names are case-insensitive")
	assert.NoError(t, runVerify(model.VerifyInput{Repair: true}))
	for _, input := range []string{`{"repair": "yes"}`, `"repair"`, `[true]`} {
		assert.ErrorContains(t, runVerify(jsontext.Value(input)), "Its fields are: repair", input)
	}
}
