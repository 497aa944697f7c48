//go:build interop

package javaclient

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/apiv2test"
)

func TestJavaClient_PassesEveryEndpoint(t *testing.T) {
	testutil.SkipIfShort(t)
	classPath := resolveClassPath(t)
	installation := apiv2test.Start(t)
	program := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "--class-path", classPath, "ClientCheck.java")
	program.Env = append(installation.Env, "HOME="+t.TempDir())
	output, err := program.CombinedOutput()
	require.NoError(t, err, "%s", output)
	installation.AssertAllEndpointsSucceeded(t)
}

// resolveClassPath installs the dependencies of pom.xml into the user's Maven repository.
func resolveClassPath(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "classpath")
	maven := exec.CommandContext(t.Context(), "mvn", "--batch-mode", "--quiet", "enforcer:enforce", "dependency:build-classpath", "-Dmdep.outputFile="+path)
	output, err := maven.CombinedOutput()
	require.NoError(t, err, "this test needs Java 25 and Maven 3.10 on PATH: %s", output)
	classPath, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(classPath)
}
