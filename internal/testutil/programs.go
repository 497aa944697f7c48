package testutil

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/localserver"
)

// NodeSpec is the conda-forge package of the Node.js version that all tests use.
const NodeSpec = "nodejs=26.10.0"

// Program returns the path of the program name in a conda-forge package, and installs the package on first use.
// It never searches PATH. condaSpec has the form "package=version".
func Program(t testing.TB, name, condaSpec string) string {
	t.Helper()
	SkipIfShort(t)
	require.Contains(t, condaSpec, "=", "the package has no pinned version")
	path, err := localserver.InstallProgram(t.Context(), name, condaSpec, t.Output())
	require.NoError(t, err)
	return path
}

// TemporalCLI returns the path of the pinned temporal program.
func TemporalCLI(t testing.TB) string {
	t.Helper()
	return Program(t, "temporal", localserver.PinnedTemporalSpec)
}

// repositoryRoot is resolved at startup, before any test changes the working directory.
var repositoryRoot = func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}()

// SharedData returns the path of relativePath under ../shared/data, where real public
// files may be stored outside the repository. It skips the test if the path is absent.
func SharedData(t testing.TB, relativePath string) string {
	t.Helper()
	path := filepath.Join(repositoryRoot, "..", "shared", "data", filepath.FromSlash(relativePath))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("shared data is absent: %v", err)
	}
	return path
}
