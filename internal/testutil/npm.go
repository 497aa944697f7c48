package testutil

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// InstallNodeModules installs the packages of the working directory's package-lock.json into the user's cache, once.
// It returns their directory, for NODE_PATH.
func InstallNodeModules(t testing.TB) string {
	t.Helper()
	node := Program(t, "node", NodeSpec)
	lock, err := os.ReadFile("package-lock.json")
	require.NoError(t, err)
	manifest, err := os.ReadFile("package.json")
	require.NoError(t, err)
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	dir := filepath.Join(cache, "tidemark", fmt.Sprintf("node-modules-%.6x", sha256.Sum256(lock)))
	require.NoError(t, os.MkdirAll(dir, 0o750))
	fileLock := flock.New(filepath.Join(dir, "lock"))
	require.NoError(t, fileLock.Lock())
	defer func() { assert.NoError(t, fileLock.Unlock()) }()

	modules, installed := filepath.Join(dir, "node_modules"), filepath.Join(dir, "installed")
	if _, err := os.Stat(installed); err == nil {
		return modules
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "package-lock.json"), lock, 0o600))
	npm := exec.CommandContext(t.Context(), Program(t, "npm", NodeSpec), "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	npm.Dir, npm.Env = dir, append(os.Environ(), "PATH="+filepath.Dir(node)+string(os.PathListSeparator)+os.Getenv("PATH"))
	output, err := npm.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NoError(t, os.WriteFile(installed, nil, 0o600))
	return modules
}
