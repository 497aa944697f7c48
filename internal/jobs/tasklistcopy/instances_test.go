package tasklistcopy

import (
	"bytes"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/tasklisttest"
)

func TestCopier_DerivesEachInstanceInOneWrite(t *testing.T) {
	f := newFixture(t)
	const ended, endedWithoutTask, running, runningWithoutTask, archived, imported = 10, 20, 30, 40, 50, 60
	data := tasklisttest.Data{}.
		Add(tasklisttest.Tasks, newFinishedTask(11, ended, "processDefinitionId", "1")).
		Add(tasklisttest.Tasks, newFinishedTask(12, ended, "processDefinitionId", "2", "tenantId", "north")).
		Add(tasklisttest.Snapshots, newTaskVariable(12, "note", "1")).
		Add(tasklisttest.Tasks, newOpenTask(31, running, "processDefinitionId", "3")).
		Add(tasklisttest.FlowNodes, tasklisttest.Document{"id": formatKey(runningWithoutTask), "processInstanceId": formatKey(runningWithoutTask)}).
		Add(tasklisttest.Variables, tasklisttest.Document{
			"id": "a", "name": "a", "value": "1", "tenantId": "south", "scopeFlowNodeId": formatKey(endedWithoutTask), "processInstanceId": formatKey(endedWithoutTask),
		}).
		Add(tasklisttest.Tasks, newFinishedTask(51, archived, "processDefinitionId", "5"))
	for _, n := range []int{ended, endedWithoutTask} {
		data.Add(tasklisttest.Instances, tasklisttest.Document{"id": formatKey(n), "state": "CANCELED", "endDate": "2024-03-29T00:00:00.000+0000"})
	}
	f.writeTasklist(data)
	// The import has stored a variable of a new instance, whose start is not searchable in the source yet.
	var set projection.DocumentSet
	set.Add(&projection.Variable{Header: projection.Header{Kind: projection.KindVariable, ID: "new", PartitionID: 5, ProcessInstanceID: formatKey(imported)}}, true)
	encoded, err := store.EncodeDocuments(&set)
	require.NoError(t, err)
	_, err = f.store.Documents.Put(t.Context(), encoded)
	require.NoError(t, err)
	var writeCount atomic.Int32
	f.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.HasSuffix(request.Path, "/_bulk") {
			writeCount.Add(int32(bytes.Count(request.Body, []byte(`"_id":"process-instance:`))))
		}
		return faultproxy.Pass()
	})
	f.copyAll()

	assert.EqualValues(t, 5, writeCount.Load())
	for n, expected := range map[int][3]string{
		ended:              {"CANCELED", "north", "2"},
		endedWithoutTask:   {"CANCELED", "south", ""},
		running:            {"ACTIVE", projection.DefaultTenant, "3"},
		runningWithoutTask: {"ACTIVE", projection.DefaultTenant, ""},
		archived:           {"COMPLETED", projection.DefaultTenant, "5"},
	} {
		instance := f.loadInstance(n)
		assert.Equal(t, expected, [3]string{string(instance.State), instance.TenantID, instance.ProcessDefinitionID}, n)
	}

	require.NoError(t, f.store.State.Update(t.Context(), stateID, func(run *runState) error {
		run.Checkpoint = checkpoint{Stage: stageCompleteInstances, After: strconv.Quote(formatKey(running))}
		return nil
	}))
	resumed, err := f.copier.Fetch(t.Context(), batch.Request{WithSlot: runImmediately})
	require.NoError(t, err)
	assert.Equal(t, []string{formatKey(runningWithoutTask), formatKey(imported)}, resumed.(*copyBatch).instanceIDs)
}
