package operations_test

import (
	"bytes"
	"encoding/json/jsontext"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/model"
)

// setListener makes the listener return results in turn, and then accept. It returns the number of runs.
func (in *installation) setListener(results ...zeebesim.ListenerResult) *atomic.Int64 {
	var runCount atomic.Int64
	in.withBroker(func(b *zeebesim.Broker) {
		b.SetTaskListener(func(zeebesim.ListenerJob) (result zeebesim.ListenerResult) {
			if run := int(runCount.Add(1)); run <= len(results) {
				result = results[run-1]
			}
			return result
		})
	})
	return &runCount
}

// findOpenSibling returns another open task in the process instance of the task key, or 0.
func (in *installation) findOpenSibling(key int64) (sibling int64) {
	in.withBroker(func(b *zeebesim.Broker) {
		tasks := b.History().UserTasks
		for _, open := range b.OpenTasks() {
			if open.Key != key && tasks[open.Key].InstanceKey == tasks[key].InstanceKey {
				sibling = open.Key
			}
		}
	})
	return sibling
}

// runCases runs each case as a subtest. They share the installation, because creating its indices is the main cost.
func (in *installation) runCases(cases map[string]func(t *testing.T)) {
	parent := in.T
	for name, run := range cases {
		parent.Run(name, func(t *testing.T) {
			in.T = t
			in.gateway.Intercept(nil)
			run(t)
		})
	}
	in.T = parent
}

func TestExecutor_WithListeners(t *testing.T) {
	in := startInstallation(t, 1, withListeners)
	in.runCases(map[string]func(*testing.T){
		"a slow denial ends the operation, and the listener runs once": func(t *testing.T) {
			key, runCount := in.reserveTask(true), in.setListener(zeebesim.ListenerResult{Slow: true, DeniedReason: "too heavy"})
			id := in.queueOperation(key, newCompletion("ann", map[string]string{"weight": "0"}))
			in.requirePending(id, 2)
			in.exportRecords()
			in.requirePending(id, 1)
			in.completeSlowListeners()
			in.requirePending(id, 1)
			in.exportRecords()
			assert.Contains(t, in.requireOutcome(id, model.OutcomeDenied).Detail, "too heavy")
			assert.EqualValues(t, 1, runCount.Load())
			in.requireOutcome(in.queueOperation(key, newCompletion("ann", map[string]string{"weight": "12"})), model.OutcomeApplied)
		},
		"no command is sent during a broker conflict": func(t *testing.T) {
			key := in.reserveTask(true)
			setConflict := func(evidence string) {
				change := func(cursors []zeebe.Cursor) { cursors[0].Conflict.Evidence = evidence }
				require.NoError(t, in.Store.Cursors.Update(t.Context(), in.getTask(key).PartitionID, change))
			}
			setConflict("two records at one position")
			defer setConflict("")
			assert.Contains(t, in.requireOutcome(in.queueOperation(key, newAssignment("ann", false)), model.OutcomeNotSent).Detail, "recreated or restored")
			assert.Empty(t, in.getBrokerTask(key).Assignee)
		},
		"a denied or conflicting claim has Zeebe's reason": func(t *testing.T) {
			key := in.reserveTask(true)
			in.setListener(zeebesim.ListenerResult{DeniedReason: "not in the team"}, zeebesim.ListenerResult{Slow: true})
			assert.Equal(t, "A task listener denied the change: not in the team", in.requireOutcome(in.queueOperation(key, newAssignment("ann", false)), model.OutcomeDenied).Detail)
			require.ErrorIs(t, in.assignInBroker(key, "bob"), zeebesim.ErrListenerPending)
			assert.Contains(t, in.requireOutcome(in.queueOperation(key, newAssignment("ann", false)), model.OutcomeRejected).Detail, "in state 'ASSIGNING'")
			in.completeSlowListeners()
			in.requireOutcome(in.queueOperation(key, newAssignment("ann", false)), model.OutcomeAlreadyAssigned)
		},
		"the late records of an identical earlier command decide nothing": func(*testing.T) {
			key, request := in.reserveTask(true), newCompletion("ann", map[string]string{"weight": "0"})
			in.setListener(zeebesim.ListenerResult{DeniedReason: "try again"})
			in.requireOutcome(in.queueOperation(key, request), model.OutcomeDenied)
			in.gateway.FailNext(gatewaysim.DropCommand())
			id := in.queueOperation(key, request)
			in.requirePending(id, 1)
			in.exportRecords()
			in.requirePending(id, 1)

			// Later records of the partition show that the command never arrived.
			in.clockOffset.Add(int64(2 * time.Minute))
			in.requirePending(id, 1)
			require.NoError(in.T, in.assignInBroker(in.reserveTask(true), "bob"))
			in.exportRecords()
			in.requireOutcome(id, model.OutcomeNotSent)
		},
		"a correction that is exported after the response reaches the history": func(t *testing.T) {
			key := in.reserveTask(true)
			in.setListener(zeebesim.ListenerResult{Assignee: "omar", Priority: 99})
			id := in.queueOperation(key, newAssignment("ines", false))
			assert.Equal(t, "ines", in.requireOutcome(id, model.OutcomeApplied).Assignee)
			require.NoError(t, in.executor.ConfirmOperations(t.Context(), true))
			in.exportRecords()
			require.NoError(t, in.executor.ConfirmOperations(t.Context(), true))
			assert.Equal(t, "omar", in.getOperation(id).Assignee)
			assert.Contains(t, in.getOperation(id).Detail, "to 99")
			assert.False(t, in.getOperation(id).AwaitsRecord)
		},
	})
}

func TestExecutor_WithoutListeners(t *testing.T) {
	in := startInstallation(t, 2, withoutListeners)
	cases := map[string]func(*testing.T){
		"a rejection with status 500 is final": func(t *testing.T) {
			for _, native := range []bool{true, false} {
				in.gateway.FailNext(gatewaysim.Reject("EXCEEDED_BATCH_RECORD_SIZE", "too large"))
				assert.Contains(t, in.requireOutcome(in.queueOperation(in.reserveTask(native), newCompletion("ann", nil)), model.OutcomeRejected).Detail, "too large")
			}
		},
		"an assignment that timed out does not overwrite a newer one": func(t *testing.T) {
			key := in.reserveTask(true)
			in.gateway.FailNext(gatewaysim.TimeOut())
			id := in.queueOperation(key, newAssignment("ann", true))
			in.requirePending(id, 1)
			require.NoError(t, in.assignInBroker(key, "bob"))
			in.requirePending(id, 1)
			in.exportRecords()
			in.requireOutcome(id, model.OutcomeApplied)
			assert.Equal(t, "bob", in.getBrokerTask(key).Assignee)
			assert.Equal(t, new("bob"), in.getTask(key).Assignee)
		},
		"a lost assignment does not overwrite a newer one": func(t *testing.T) {
			key := in.reserveTask(true)
			in.gateway.FailNext(gatewaysim.DropCommand())
			id := in.queueOperation(key, newAssignment("ann", true))
			in.requirePending(id, 1)
			require.NoError(t, in.assignInBroker(key, "bob"))
			in.exportRecords()
			in.clockOffset.Add(int64(10 * time.Second))
			in.requireOutcome(id, model.OutcomeUnknown)
			assert.Equal(t, "bob", in.getBrokerTask(key).Assignee)
		},
		"a claim whose response is lost does not undo an unexported unassignment": func(t *testing.T) {
			key := in.reserveTask(true)
			in.gateway.FailNext(gatewaysim.DropResponse())
			id := in.queueOperation(key, newAssignment("ann", false))
			in.requirePending(id, 1)
			require.NoError(t, in.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) { return b.UnassignTask(key) }))
			in.requirePending(id, 1)
			in.exportRecords()
			in.requireOutcome(id, model.OutcomeApplied)
			assert.Empty(t, in.getBrokerTask(key).Assignee)
			assert.Nil(t, in.getTask(key).Assignee)
		},
		"an assignment with an expected assignee does not overwrite a newer one": func(t *testing.T) {
			key, request := in.reserveTask(true), newAssignment("ann", true)
			in.requireOutcome(in.queueOperation(key, newAssignment("bob", false)), model.OutcomeApplied)
			require.NoError(t, in.assignInBroker(key, "eve"))
			in.exportRecords()
			request.ExpectedAssignee = "bob"
			in.requireOutcome(in.queueOperation(key, request), model.OutcomeAlreadyAssigned)
			request.ExpectedAssignee = "eve"
			in.requireOutcome(in.queueOperation(key, request), model.OutcomeApplied)
		},
		"a snapshot past the memory limit is rejected at once": func(t *testing.T) {
			key := in.reserveTask(true)
			require.NoError(t, in.setVariable(key, "large", strconv.Quote(strings.Repeat("v", 2<<20))))
			in.exportRecords()
			in.importRecords()
			in.executor.Budget = memory.NewBudget(memory.Limits{SharedBytes: 1 << 20, RequestBytes: 1 << 20})
			defer func() { in.executor.Budget = nil }()
			assert.Contains(t, in.requireOutcome(in.queueOperation(key, newCompletion("ann", nil)), model.OutcomeRejected).Detail, "more than 1 MiB")
		},
		"a former assignee cannot complete the task before the import": func(t *testing.T) {
			key, request := in.reserveTask(true), newCompletion("ann", nil)
			in.requireOutcome(in.queueOperation(key, newAssignment("ann", false)), model.OutcomeApplied)
			require.NoError(t, in.assignInBroker(key, "bob"))
			in.exportRecords()
			request.RequireAssignee = true
			in.requireOutcome(in.queueOperation(key, request), model.OutcomeNotAssignedToCurrentUser)
		},
		"without the source, the imported task decides an outcome but no assignee check": func(t *testing.T) {
			unreachable := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
			defer unreachable.Close()
			client, err := elastic.New(elastic.Options{URL: unreachable.URL})
			require.NoError(t, err)
			in.executor.Source = zeebe.NewSource(client, zeebe.Options{Prefix: in.SourcePrefix})
			defer func() { in.executor.Source = in.source }()
			key := in.reserveTask(true)
			for _, request := range []operations.Request{newAssignment("ann", false), newCompletion("ann", map[string]string{"note": "1"})} {
				in.gateway.FailNext(gatewaysim.DropResponse())
				id := in.queueOperation(key, request)
				in.requirePending(id, 2)
				in.exportRecords()
				in.importRecords()
				in.requireOutcome(id, model.OutcomeApplied)
			}

			key, completion := in.reserveTask(true), newCompletion("ann", nil)
			completion.RequireAssignee = true
			in.requireOutcome(in.queueOperation(key, newAssignment("ann", false)), model.OutcomeApplied)
			assert.Contains(t, in.requireOutcome(in.queueOperation(key, completion), model.OutcomeNotSent).Detail, "assignee could not be checked")
			in.executor.IsSourceOptional = true
			defer func() { in.executor.IsSourceOptional = false }()
			in.requireOutcome(in.queueOperation(key, completion), model.OutcomeApplied)
		},
		"an operation in format 1 is finished": func(t *testing.T) {
			key := in.reserveTask(false)
			task := in.getTask(key)
			in.storeOperation("released", fmt.Appendf(nil, `{"kind":"operation","id":"released","tenantId":"<default>","partitionId":1,"processInstanceId":%q,`+
				`"taskId":%q,"type":"COMPLETE","user":"ann","startDate":%q,"state":"PENDING","endDate":null,`+
				`"command":{"variables":{"note":"1"},"snapshot":{"stored":"2"},"stamp":"%d.1"}}`,
				task.ProcessInstanceID, task.ID, time.Now().Format(time.RFC3339), task.FieldVersions.Lifecycle.Position))
			in.requireOutcome("released", model.OutcomeApplied)
			assert.Equal(t, zeebesim.Variables{"note": jsontext.Value("1")}, in.getBrokerTask(key).Payload)
			assert.Equal(t, map[string]string{"note": "1", "stored": "2"}, in.readVariables(key))
		},
	}
	for name, native := range map[string]bool{"user task": true, "job": false} {
		// The user task is one of a multi-instance, whose sibling keeps the process instance running.
		key := in.reserveTask(native)
		for native && in.findOpenSibling(key) == 0 {
			key = in.reserveTask(native)
		}
		sibling := in.findOpenSibling(key)
		in.reservedKeys = append(in.reservedKeys, sibling)
		cases["the snapshot of a "+name+" has the values at its completion"] = func(t *testing.T) {
			service := &operations.Service{Repository: in.executor.Repository, Tasks: in.tasks}
			require.NoError(t, service.SaveDrafts(t.Context(), in.getTask(key), "ann", false, map[string]string{"hidden": "1", "amount": "-1"}))
			require.NoError(t, in.setVariable(key, "notImported", "1"))
			in.exportRecords()
			require.NoError(t, in.setVariable(key, "notExported", "2"))
			require.NoError(t, in.setVariable(key, "notImported", "3"))
			in.requireOutcome(in.queueOperation(key, newCompletion("ann", map[string]string{"submitted": "4"})), model.OutcomeApplied)
			assert.Subset(t, in.readVariables(key), map[string]string{"notImported": "1", "submitted": "4"})

			if native {
				require.NoError(t, in.setVariable(sibling, "notImported", "5"))
				require.NoError(t, in.setVariable(sibling, "later", "6"))
			}
			in.exportRecords()
			in.importRecords()
			require.NoError(t, in.executor.ConfirmOperations(t.Context(), true))
			in.assertSnapshot(key)
		}
	}
	in.runCases(cases)
}

var variableCount = flag.Int("variables", 2500, "number of variables in the test of a large snapshot")

// The default count needs several pages of each query.
func TestExecutor_CompletesTaskWithManyVariables(t *testing.T) {
	in := startInstallation(t, 3, withoutListeners)
	in.executor.Budget = memory.NewBudget(memory.DefaultLimits)
	key, variables := in.reserveTask(true), zeebesim.Variables{}
	for index := range *variableCount {
		variables[fmt.Sprint("name", index)] = jsontext.Value(strconv.Itoa(index))
	}
	require.NoError(t, in.changeBroker(func(b *zeebesim.Broker) ([]zeebesim.Record, error) { return b.SetTaskVariables(key, variables) }))
	in.exportRecords()
	in.importRecords()
	start := time.Now()
	in.requireOutcome(in.queueOperation(key, newCompletion("ann", map[string]string{"name0": "true"})), model.OutcomeApplied)
	t.Log("completion took", time.Since(start))
	in.assertSnapshot(key)
}

// recordedCase is a reconstruction of a public report: the records before and after one command.
type recordedCase struct {
	Task     string           `json:"task"`
	Records  []jsontext.Value `json:"records"`
	Exported []jsontext.Value `json:"exported"`
	Timeout  jsontext.Value   `json:"timeout"`
}

// startRecordedCase imports the case's records. Its gateway exports the remaining ones and then calls respond.
func startRecordedCase(t *testing.T, path string, respond func(http.ResponseWriter, recordedCase)) (*installation, int64) {
	in := newInstallation(t)
	var recorded recordedCase
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, jsoncodec.Unmarshal(content, &recorded))
	export := func(records []jsontext.Value) {
		var lines bytes.Buffer
		for _, record := range records {
			assert.NoError(t, jsoncodec.WriteLine(&lines, record))
		}
		assert.NoError(t, testutil.ExportNDJSON(t.Context(), in.Exporter, lines.Bytes()))
		assert.NoError(t, in.Exporter.Refresh(t.Context()))
	}
	export(recorded.Records)
	in.importRecords()
	var requestCount atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.EqualValues(t, 1, requestCount.Add(1), "the command is sent once")
		export(recorded.Exported)
		respond(w, recorded)
	}))
	t.Cleanup(server.Close)
	in.executor = in.newExecutor(config.Gateway{RESTAddress: server.URL})
	key, err := strconv.ParseInt(recorded.Task, 10, 64)
	require.NoError(t, err)
	return in, key
}

func TestExecutor_RecordedSlowDenial(t *testing.T) {
	in, key := startRecordedCase(t, "testdata/listener-slow-denial.json", func(w http.ResponseWriter, recorded recordedCase) {
		w.WriteHeader(http.StatusGatewayTimeout)
		_, _ = w.Write(recorded.Timeout)
	})
	id := in.queueOperation(key, newCompletion("ines", map[string]string{"weight": "0"}))
	in.requirePending(id, 1)
	assert.Contains(t, in.requireOutcome(id, model.OutcomeDenied).Detail, "weight must be above 0")
	assert.Equal(t, projection.StateCreated, in.getTask(key).State)
}

func TestExecutor_RecordedCorrection(t *testing.T) {
	in, key := startRecordedCase(t, "testdata/listener-corrected-assignee.json", func(w http.ResponseWriter, _ recordedCase) { w.WriteHeader(http.StatusNoContent) })
	operation := in.requireOutcome(in.queueOperation(key, newAssignment("ines", true)), model.OutcomeApplied)
	assert.Equal(t, "omar", operation.Assignee)
	assert.True(t, operations.HasCorrectedAssignee(operation))
	assert.Equal(t, `A task listener corrected: assignee from "ines" to "omar", priority from 50 to 80`, operation.Detail)
	assert.Equal(t, new("omar"), in.getTask(key).Assignee)
	assert.EqualValues(t, 80, in.getTask(key).Priority)
}
