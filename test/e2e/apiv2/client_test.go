package apiv2

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/apiv2test"
)

func TestJavaScriptClient_PassesEveryEndpoint(t *testing.T) {
	node, modules := testutil.Program(t, "node", testutil.NodeSpec), testutil.InstallNodeModules(t)
	installation := apiv2test.Start(t)
	script := exec.CommandContext(t.Context(), node, "client.cjs")
	script.Env = append(installation.Env, "NODE_PATH="+modules, "HOME="+t.TempDir())
	output, err := script.CombinedOutput()
	require.NoError(t, err, "%s", output)
	installation.AssertAllEndpointsSucceeded(t)
}
