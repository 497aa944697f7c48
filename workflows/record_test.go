package workflows_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/tasklisttest"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

// runAllWorkflows runs every workflow type at least once. Add new workflows here.
func runAllWorkflows(t *testing.T, env *testenv.Environment) {
	osdu := osdusim.Start(osdusim.Options{})
	t.Cleanup(osdu.Close)
	osdu.Put(osdusim.GenerateWells(3)...)
	env = env.WithEnv("TIDEMARK_OSDU_URL", osdu.URL, "TIDEMARK_OSDU_DATAPARTITIONID", osdusim.Partition, "TIDEMARK_OSDU_TOKEN", osdusim.Token,
		"TIDEMARK_OSDU_KINDS_0_KIND", osdusim.WellKind, "TIDEMARK_OSDU_KINDS_0_LAYER", "wells", "TIDEMARK_OSDU_CRON", "0 0 29 2 *")
	tasklist := &tasklisttest.Installation{Client: env.Client, Prefix: env.SourcePrefix + "-tasklist"}
	job := tasklisttest.Document{"id": "2251799813699991", "processInstanceId": "2251799813699990", "state": "CREATED"}
	require.NoError(t, tasklist.Write(t.Context(), tasklisttest.Data{}.Add(tasklisttest.Tasks, job)))
	broker := env.NewBroker(zeebesim.Options{Seed: 1})
	env.ExportRecords(broker.RunInstances(3))

	env.Run(0, "import")
	env.Run(0, "migrate")
	env.Run(0, "migrate", "--from", tasklist.Prefix)
	env.Run(0, "verify")
	env.Run(0, "rejected", "retry")
	env.Run(0, "archive")
	env.Run(0, "erase", "--instance", "42", "--force")
	env.Run(0, "sync")
	env.Run(0, "backup", "--repository", testutil.CreateSnapshotRepository(t))

	require.NoError(t, env.Store.State.UpdateBackfill(t.Context(), func(state *store.BackfillState) error {
		state.IsPending = true
		return nil
	}))
	env.StartService("run")
	env.WaitUntil(func(c *assert.CollectT) {
		assert.NoError(c, env.Jobs.WaitForResult(t.Context(), env.Jobs.Prefix.JobID(model.JobBackfill), nil))
	})
	env.ExportRecords(broker.RunInstances(1))
	env.WaitUntil(func(c *assert.CollectT) {
		status, _ := env.Jobs.QueryStatus(t.Context(), env.Jobs.Prefix.PartitionID(model.JobImport, 1))
		assert.Equal(c, model.StateIdle, status.State)
		assert.Positive(c, status.Totals.Batches)
	})
	env.Run(0, "pause")
	env.Run(0, "resume")

	tasks := query.NewReader(env.Store, projection.Projector{})
	service := &operations.Service{Repository: operations.NewRepository(env.Store, tasks), Tasks: tasks, Jobs: env.Jobs}
	stored, err := env.Client.MultiGet(t.Context(), env.Store.Aliases.Live(), []string{projection.StoredID(projection.KindTask, job["id"].(string))}, 0)
	require.NoError(t, err)
	task, err := projection.Decode(stored[0].Source)
	require.NoError(t, err)
	require.NoError(t, service.Submit(t.Context(), task.(*projection.Task), operations.Request{Type: projection.OperationAssign, User: "demo", Assignee: "demo"}))

	actions := operations.BulkActions{Repository: service.Repository, Jobs: env.Jobs}
	action, err := actions.Start(t.Context(), access.LocalPrincipal(), operations.BulkRequest{Type: store.BulkReassignTasks, Assignee: "demo", Targets: []store.BulkTarget{{Key: 1}}})
	require.NoError(t, err)
	require.NoError(t, env.Jobs.WaitForResult(t.Context(), env.Jobs.Prefix.BulkActionWorkflowID(action.ID), nil))
}

// recordHistories writes every workflow's history as TYPE-N.json, numbered by start time.
func recordHistories(t *testing.T) {
	env := testenv.New(t)
	runAllWorkflows(t, env)
	var listed *workflowservice.ListWorkflowExecutionsResponse
	env.WaitUntil(func(c *assert.CollectT) {
		var err error
		listed, err = env.Jobs.Temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("TaskQueue = '%s'", env.Jobs.Prefix)})
		require.NoError(c, err)
		assert.Contains(c, listed.String(), model.WorkflowBulkAction, "the visibility index is eventually consistent")
	})
	previous, err := filepath.Glob(filepath.Join("testdata", "*.json"))
	require.NoError(t, err)
	for _, path := range previous {
		require.NoError(t, os.Remove(path))
	}
	executions := listed.GetExecutions()
	slices.SortFunc(executions, func(a, b *workflowpb.WorkflowExecutionInfo) int {
		return a.GetStartTime().AsTime().Compare(b.GetStartTime().AsTime())
	})
	counts := map[string]int{}
	for _, info := range executions {
		history := &historypb.History{}
		events := env.Jobs.Temporal.GetWorkflowHistory(t.Context(), info.GetExecution().GetWorkflowId(), info.GetExecution().GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			require.NoError(t, err)
			history.Events = append(history.Events, event)
		}
		text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(history)
		require.NoError(t, err)
		name := info.GetType().GetName()
		counts[name]++
		path := filepath.Join("testdata", fmt.Sprintf("%s-%d.json", name, counts[name]))
		require.NoError(t, os.WriteFile(path, []byte(anonymizeHistory(string(text), env.Store.Prefix)+"\n"), 0o600))
	}
}

var (
	payloadData = regexp.MustCompile(`"data":\s*"([A-Za-z0-9+/=]+)"`)
	// hostPatterns match host-specific data, and map to its replacement.
	hostPatterns = map[*regexp.Regexp]string{
		regexp.MustCompile(`"(identity|stackTrace)":\s*"(\\.|[^"\\])*"`): `"$1":""`,
		regexp.MustCompile(`-worker-[^"]*-([a-z0-9]{6})"`):               `-worker-$1"`,
		regexp.MustCompile(`"name":\s*"[^"]*:([0-9a-f-]{36})"`):          `"name":"sticky:$1"`,
	}
)

// anonymizeHistory removes host-specific data and the test's prefix from a history and its payloads.
func anonymizeHistory(history, prefix string) string {
	anonymize := func(text string) string {
		for pattern, replacement := range hostPatterns {
			text = pattern.ReplaceAllString(text, replacement)
		}
		return strings.ReplaceAll(text, prefix, "tidemark")
	}
	return payloadData.ReplaceAllStringFunc(anonymize(history), func(field string) string {
		data, _ := base64.StdEncoding.DecodeString(payloadData.FindStringSubmatch(field)[1]) // The marshaller has just encoded it.
		return `"data":"` + base64.StdEncoding.EncodeToString([]byte(anonymize(string(data)))) + `"`
	})
}
