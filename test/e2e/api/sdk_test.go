package api

import (
	"net/http"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

// The SDK runs with its default settings: without sign-in, and with the path prefix /tasklist.
func TestCamundaSDK(t *testing.T) {
	t.Parallel()
	node := testutil.Program(t, "node", testutil.NodeSpec)
	modules := testutil.InstallNodeModules(t)
	s := startTestServer(t, false, zeebesim.Options{Seed: 2, Partitions: []int{7}}, 30)

	script := exec.CommandContext(t.Context(), node, "sdk.cjs")
	script.Env = []string{"NODE_PATH=" + modules, "HOME=" + t.TempDir(), "CAMUNDA_AUTH_STRATEGY=NONE", "CAMUNDA_TASKLIST_BASE_URL=" + s.url + "/tasklist"}
	output, err := script.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "every method has passed")

	// Without sign-in, a program's assignment without a name is a claim for the local user.
	open := s.searchTasks(t, "", `{"state":"CREATED","assigned":false}`)[0]
	s.send(t, "", open.requestLine("PATCH", "/assign"), "").expect(t, 200, `"assignee":"local"`)

	description, err := http.Get(s.url + "/v1/openapi.yaml")
	require.NoError(t, err)
	defer description.Body.Close()
	assert.Equal(t, "application/yaml", description.Header.Get("Content-Type"))
}
