//go:build unix

package localserver

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// startWorkflow makes one attempt, so it fails on a server that is not ready.
func startWorkflow(t *testing.T, address, namespace string) error {
	return callTemporal(t.Context(), address, func(_ context.Context, service workflowservice.WorkflowServiceClient) error {
		_, err := service.StartWorkflowExecution(t.Context(), &workflowservice.StartWorkflowExecutionRequest{
			Namespace:    cmp.Or(namespace, defaultNamespace),
			WorkflowId:   "once",
			WorkflowType: &common.WorkflowType{Name: "Any"},
			TaskQueue:    &taskqueue.TaskQueue{Name: "unpolled"},
		})
		return err
	})
}

func requestStatus(t *testing.T, method, url, body string) int {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Content-Type", "application/json")
	res, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer res.Body.Close()
	return res.StatusCode
}

func TestOpenSearch_SkipsBusyPortAndExitsWithOwner(t *testing.T) {
	t.Parallel()
	busyPort := occupyPort(t)
	server, signalGroup := startOwner(t, "opensearch", strconv.Itoa(busyPort))
	assert.NotEqual(t, formatAddress(busyPort), server.Address)
	assertLoopbackOnly(t, server.PID)

	signalGroup(syscall.SIGINT)
	url := "http://" + server.Address
	assert.Equal(t, http.StatusCreated, requestStatus(t, http.MethodPut, url+"/index/_doc/1", `{}`))
	assert.Equal(t, http.StatusOK, requestStatus(t, http.MethodPut, url+"/_snapshot/backups", `{"type":"fs","settings":{"location":"backups"}}`))

	signalGroup(syscall.SIGKILL)
	requireStopped(t, server)
}

func TestTemporal_SurvivesInterruptAndExitsWithOwner(t *testing.T) {
	t.Parallel()
	server, signalGroup := startOwner(t, "temporal", "")
	group, err := syscall.Getpgid(server.PID)
	require.NoError(t, err)
	signalGroup(syscall.SIGINT)
	assert.NoError(t, startWorkflow(t, server.Address, ""))
	assert.NoError(t, syscall.Kill(group, 0), "the watchdog must still be running")

	signalGroup(syscall.SIGKILL)
	requireStopped(t, server)
}

func TestTemporalRestart_KeepsDatabase(t *testing.T) {
	t.Parallel()
	busyPort := occupyPort(t)
	server, err := StartTemporal(t.Context(), TemporalOptions{
		CLI: installTemporalCLI(t), DBFile: filepath.Join(t.TempDir(), "new directory", "temporal.db"), Namespace: "orders",
		PreferredPort: busyPort, PreferredUIPort: busyPort,
	})
	require.NoError(t, err)
	defer server.Stop()
	require.NoError(t, startWorkflow(t, server.Address, "orders"))
	assert.Equal(t, http.StatusOK, requestStatus(t, http.MethodGet, server.UIURL, ""))
	assertLoopbackOnly(t, server.process.cmd.Process.Pid)

	require.NoError(t, server.Restart(t.Context(), ShutdownKill))
	assert.ErrorContains(t, startWorkflow(t, server.Address, "orders"), "already running")

	server.Stop()
	assert.False(t, acceptsConnections(server.Address))
	assert.NoDirExists(t, server.tempDir.path)
}

func TestStartTemporal_ErrorIncludesServerOutput(t *testing.T) {
	t.Parallel()
	dbFile := filepath.Join(t.TempDir(), "temporal.db")
	require.NoError(t, os.WriteFile(dbFile, []byte(strings.Repeat("text ", 1000)), 0o600))
	_, err := StartTemporal(t.Context(), TemporalOptions{CLI: installTemporalCLI(t), DBFile: dbFile, Headless: true})
	assert.ErrorContains(t, err, "not a database")
}

func TestServeLocalTemporal_JoinAndFailover(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(installTemporalCLI(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	dataDir := filepath.Join(t.TempDir(), "state")
	_, found := FindLocalTemporal(dataDir)
	assert.False(t, found)
	assert.NoDirExists(t, dataDir)

	first, signalGroup := startOwner(t, "local", dataDir)
	second, err := ServeLocalTemporal(t.Context(), dataDir, "second", nil)
	require.NoError(t, err)
	defer second.Stop()
	assert.Equal(t, first.Address, second.Address, "the second process must join the first one's server")
	require.NoError(t, startWorkflow(t, second.Address, "second"))

	isFound := func() bool { _, ok := FindLocalTemporal(dataDir); return ok }
	signalGroup(syscall.SIGKILL)
	require.Eventually(t, func() bool { return !isFound() }, waitTimeout, pollInterval, "the record of a killed owner is still returned")
	require.Eventually(t, isFound, waitTimeout, pollInterval, "no process started a new server")
	info, _ := FindLocalTemporal(dataDir)
	assert.ErrorContains(t, startWorkflow(t, info.Address, "second"), "already running")

	second.Stop()
	assert.False(t, isFound())
}
