package status

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

// waitForStates waits until `status --json` gives the partitions these states.
func waitForStates(env *testenv.Environment, expected ...model.State) (report status.Report) {
	env.T.Helper()
	env.WaitUntil(func(t *assert.CollectT) {
		report = status.Report{}
		require.NoError(t, jsoncodec.Unmarshal([]byte(env.ReadStatus("--json")), &report))
		var states []model.State
		for _, partition := range report.Import.Partitions {
			states = append(states, partition.State)
		}
		assert.Equal(t, expected, states)
	})
	return report
}

func getURL(t require.TestingT, url string) (int, string) {
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func TestStatus_ServiceStates(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	broker := env.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{1, 2}})
	env.ExportRecords(broker.RunInstances(10))
	waitForStates(env, model.StateStopped, model.StateStopped)

	faulty := env.WithEnv()
	proxy := faulty.StartProxy()
	service := faulty.StartService("run")
	report := waitForStates(env, model.StateIdle, model.StateIdle)
	assert.Empty(t, report.Problems)
	assert.Len(t, report.Import.Partitions[0].Workers, 1)
	assert.Equal(t, model.StateIdle, report.Archive.State)
	assert.False(t, report.Archive.Schedule.NextRun.IsZero())
	env.WaitUntil(func(t *assert.CollectT) {
		_, metrics := getURL(t, service.URL()+"/actuator/prometheus")
		assert.Contains(t, metrics, `tidemark_partition_state{partition="2",prefix="`+env.Store.Prefix+`",state="idle"} 1`)
		finished, err := env.Client.Count(env.T.Context(), env.Store.Aliases.ForKind(projection.KindProcessInstance), elastic.MatchAll())
		assert.NoError(t, err)
		assert.Contains(t, metrics, fmt.Sprintf("tidemark_archive_backlog_instances{prefix=%q} %d\n", env.Store.Prefix, finished))
		assert.Regexp(t, `tidemark_documents_total\{module="import",outcome="written"\} [1-9]`, metrics)
		assert.Contains(t, metrics, `tidemark_step_duration_seconds_count{module="import",step="BulkWrite"}`)
	})

	env.Run(0, "pause", "--partition", "2")
	env.Run(0, "pause", "archive")
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.Contains(request.Path, "_bulk") {
			return faultproxy.Respond(503, `{"error":{"type":"cluster_block_exception","reason":"the disk is full"}}`)
		}
		return faultproxy.Pass()
	})
	env.ExportRecords(broker.StartInstances(6))
	report = waitForStates(env, model.StateStalled, model.StatePaused)
	assert.Regexp(t, "BulkWrite has failed.*the disk is full", report.Import.LastError)
	assert.Positive(t, report.Import.Partitions[1].Records)
	assert.Equal(t, model.StatePaused, report.Archive.State)
	ready, _ := getURL(t, service.URL()+"/readyz")
	assert.Equal(t, http.StatusOK, ready, "a stall must not take the web app out of service")

	proxy.SetHook(nil)
	waitForStates(env, model.StateIdle, model.StatePaused)
	assert.Equal(t, 0, service.Stop())
	report = waitForStates(env, model.StateStalled, model.StatePaused)
	assert.Regexp(t, "no worker is running|no live node", report.Import.LastError)
	table := env.ReadStatus()
	assert.Regexp(t, `(?m)^2 +paused +[1-9]`, table)
	t.Log(table)
}

func TestStatus_UnservedPartition(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	env.ExportRecords(env.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{1, 2}}).StartInstances(4))
	service := env.WithEnv("CAMUNDA_TASKLIST_CLUSTERNODE_PARTITIONIDS", "1", "CAMUNDA_TASKLIST_WEBAPPENABLED", "false",
		"SERVER_SERVLET_CONTEXTPATH", "/tasklist").StartService("run")
	ready, _ := getURL(t, service.URL()+"/actuator/health/readiness")
	assert.Equal(t, http.StatusOK, ready)
	assert.Regexp(t, `msg=started url=http://127.0.0.1:\d+/tasklist `, service.Stderr.String())

	unserved := waitForStates(env, model.StateIdle, model.StateStalled).Import.Partitions[1]
	assert.Contains(t, unserved.LastError, "no live node serves the task queue "+env.Store.Prefix+"-import-2")
	assert.Empty(t, unserved.Workers)
}

func TestProbes_AliveButNotReadyDuringMigration(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	env.StartProxy().SetHook(func(request faultproxy.Request) faultproxy.Action {
		if request.Method == http.MethodPut {
			return faultproxy.Hang()
		}
		return faultproxy.Pass()
	})
	service := env.Start("run")
	service.WaitForLog("migrating the schema")
	alive, _ := getURL(t, service.URL()+"/healthz")
	ready, _ := getURL(t, service.URL()+"/readyz")
	assert.Equal(t, []int{http.StatusOK, http.StatusServiceUnavailable}, []int{alive, ready})

	second := env.WithEnv("TIDEMARK_WEB_LISTEN", strings.TrimPrefix(service.URL(), "http://")).Run(1, "run")
	assert.Contains(t, second.Stderr.String(), "set tidemark.web.listen")
}

func TestStatus_ServersUnavailable(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	table := env.WithEnv("TIDEMARK_TEMPORAL_ADDRESS", "").ReadStatus()
	assert.Contains(t, table, "read from the cluster alone")
	assert.Contains(t, table, "no records behind the aliases "+env.SourcePrefix)

	proxy := env.StartProxy()
	proxy.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.DropRequest() })
	down := env.WithEnv("TIDEMARK_TEMPORAL_ADDRESS", strings.TrimPrefix(proxy.URL, "http://")).Run(1, "status")
	assert.Contains(t, down.Stdout.String(), "cannot read Temporal")
	assert.Contains(t, down.Stderr.String(), proxy.URL)
}

func TestRun_RejectsUnenforceableRestriction(t *testing.T) {
	t.Parallel()
	const restriction = "CAMUNDA_TASKLIST_IDENTITY_RESOURCEPERMISSIONSENABLED"
	assert.Contains(t, testenv.New(t).WithEnv(restriction, "true").Run(2, "run").Stderr.String(), restriction)
}
