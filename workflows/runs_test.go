package workflows

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-project/tidemark/model"
)

// newVerifyEnv has the partitions 1 and 2. Every batch contains the same difference.
func newVerifyEnv(t *testing.T, fetchCount int) *workflowEnv {
	env := newWorkflowEnv(t, "p-verify")
	env.fetchesUntilCaughtUp, env.differences = fetchCount, []model.Difference{{Kind: "task", ID: "1"}}
	env.OnActivity(model.ActivityListImportedPartitions, mock.Anything).Return([]int{1, 2}, nil)
	return env
}

func TestVerify_RecordsScopeAndDifferences(t *testing.T) {
	env := newVerifyEnv(t, 1)
	since := env.Now().UTC().Add(-48 * time.Hour)
	env.ExecuteWorkflow(Verify, model.VerifyInput{Partition: 2, LastDays: 2})
	require.NoError(t, env.GetWorkflowError())
	require.Len(t, env.fetches, 1)
	assert.Equal(t, since, env.fetches[0].Since)
	assert.Equal(t, []model.VerifiedPartition{{Partition: 2, Since: since, Differences: 1}}, env.runs.Unresolved)
	assert.True(t, env.runs.Last.HasResult(model.RunCompleted))
	assert.Equal(t, model.RunCounts{"records": 10, "differences": 1, "repaired": 2}, env.runs.Last.Counts)
	assert.Nil(t, env.runs.Open)
}

func TestVerify_RepairResolvesDifferences(t *testing.T) {
	env := newVerifyEnv(t, 1)
	env.runs.Unresolved = []model.VerifiedPartition{{Partition: 1, Differences: 1}}
	env.ExecuteWorkflow(Verify, model.VerifyInput{Repair: true})
	require.NoError(t, env.GetWorkflowError())
	assert.Empty(t, env.runs.Unresolved)
}

func TestVerify_FailureKeepsDifferences(t *testing.T) {
	env := newVerifyEnv(t, 0)
	env.runAt(1, func() {
		env.mu.Lock()
		defer env.mu.Unlock()
		env.writeErrors = []error{temporal.NewApplicationError("another broker", model.ErrorTypeNonRetryable)}
	})
	env.ExecuteWorkflow(Verify, model.VerifyInput{Partition: 1})
	require.Error(t, env.GetWorkflowError())
	assert.Equal(t, "another broker", env.runs.Failure.Error)
	assert.Nil(t, env.runs.Last.Counts)
	assert.Equal(t, []model.VerifiedPartition{{Partition: 1, Differences: 1, Incomplete: true}}, env.runs.Unresolved)
}

func TestVerify_RecordsCancellation(t *testing.T) {
	env := newVerifyEnv(t, 0)
	env.runs.Unresolved = []model.VerifiedPartition{{Partition: 1, Differences: 5}}
	env.runAt(1, env.CancelWorkflow)
	env.ExecuteWorkflow(Verify, model.VerifyInput{Partition: 1})
	assert.True(t, env.runs.Last.HasResult(model.RunCancelled))
	assert.EqualValues(t, 5, env.runs.Unresolved[0].Differences)
}

func TestVerify_FailsIfResultCannotBeStored(t *testing.T) {
	env := newVerifyEnv(t, 1)
	env.recordError = errors.New("the disk is full")
	env.ExecuteWorkflow(Verify, model.VerifyInput{})
	assert.ErrorContains(t, env.GetWorkflowError(), "cannot be stored: the disk is full")
}

func TestVerify_RejectsInvalidScope(t *testing.T) {
	for expected, input := range map[string]model.VerifyInput{
		"partitions are numbered from 1":    {Partition: -1},
		"partition 3 has not been imported": {Partition: 3},
		"lastDays is -1":                    {LastDays: -1},
		"mutually exclusive":                {LastDays: 1, Since: time.Unix(1, 0)},
		"in the future":                     {Since: time.Now().Add(time.Hour)},
	} {
		env := newVerifyEnv(t, 1)
		env.ExecuteWorkflow(Verify, input)
		assert.ErrorContains(t, env.GetWorkflowError(), expected)
		assert.Empty(t, env.fetches)
	}
}
