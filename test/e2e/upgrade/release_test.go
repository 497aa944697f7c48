package upgrade

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/localserver"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

// releasedCommit is the oldest release whose installations must continue under the current code.
const releasedCommit = "6d52913fa57f75f1cbbae86e888b873b3f25567b"

// buildRelease returns the path of tidemark built from commit. The binary is cached by commit.
func buildRelease(t *testing.T, commit string) string {
	t.Helper()
	testutil.SkipIfShort(t)
	cacheRoot, err := localserver.CacheDir()
	require.NoError(t, err)
	cacheDir := filepath.Join(cacheRoot, "test", "release-"+commit)
	binary := filepath.Join(cacheDir, "tidemark")
	if _, err := os.Stat(binary); err == nil {
		return binary
	}

	_, err = runTool(t, ".", "git", "cat-file", "-e", commit+"^{commit}")
	require.NoError(t, err, "commit %s is not in this clone. If the clone is shallow, run `git fetch --unshallow`", commit)
	repositoryRoot, err := runTool(t, ".", "git", "rev-parse", "--show-toplevel")
	require.NoError(t, err)
	archive, err := runTool(t, strings.TrimSpace(string(repositoryRoot)), "git", "archive", "--format=zip", commit)
	require.NoError(t, err)
	sources, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)

	// The build uses a private directory and ends with a rename, so a concurrent or interrupted one leaves no partial binary.
	require.NoError(t, os.MkdirAll(cacheDir, 0o755))
	buildDir, err := os.MkdirTemp(cacheDir, "build")
	require.NoError(t, err)
	defer os.RemoveAll(buildDir) //nolint:errcheck // A leftover directory does not affect later builds.
	require.NoError(t, os.CopyFS(buildDir, sources))
	_, err = runTool(t, buildDir, "go", "build", "-buildvcs=false", "-o", "tidemark", ".")
	require.NoError(t, err, "build commit %s", commit)
	require.NoError(t, os.Rename(filepath.Join(buildDir, "tidemark"), binary))
	return binary
}

// runTool runs a program in dir and returns its standard output. Its standard error goes to the test's log.
func runTool(t *testing.T, dir, name string, arguments ...string) ([]byte, error) {
	command := exec.CommandContext(t.Context(), name, arguments...)
	command.Dir, command.Stderr = dir, t.Output()
	return command.Output()
}
