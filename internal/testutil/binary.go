package testutil

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

var (
	buildBinaryOnce = sync.OnceValues(buildBinary)
	// goTool is resolved before any test changes PATH. A lookup failure is reported when the command runs.
	goTool = exec.Command("go").Path
)

// BuildBinary returns the path of tidemark, built from this checkout. Packages share
// the file, which is linked again only when the sources have changed.
func BuildBinary(t testing.TB) string {
	t.Helper()
	SkipIfShort(t)
	path, err := buildBinaryOnce()
	require.NoError(t, err)
	return path
}

func buildBinary() (string, error) {
	checkout := sha256.Sum256([]byte(repositoryRoot))
	dir, err := ensureCacheDir(fmt.Sprintf("bin-%x", checkout[:6]))
	if err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "build.lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	path := filepath.Join(dir, "tidemark")
	build := exec.Command(goTool, "build", "-buildvcs=false", "-o", path, ".")
	build.Dir, build.Env = repositoryRoot, startEnvironment
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return path, recordSourceDependencies()
}

// recordSourceDependencies reads every source directory, so that go test invalidates its
// cached results after a change to code that only the binary imports.
func recordSourceDependencies() error {
	return fs.WalkDir(os.DirFS(repositoryRoot), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return nil // a directory that was deleted during the walk has no sources
	})
}
