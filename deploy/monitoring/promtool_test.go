package monitoring

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/localserver"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

// downloadScript unpacks Debian's package in the working directory. It uses private package lists, so it does not need root.
// conda-forge's prometheus has no promtool. Newer releases of Debian have a separate promtool package.
const downloadScript = `set -e
mkdir -p lists/partial cache
apt="apt-get -qq -o Dir::State::lists=$PWD/lists -o Dir::Cache=$PWD/cache"
$apt update || true
$apt download promtool || $apt download prometheus
dpkg -x ./*.deb unpacked
mv unpacked/usr/bin/promtool ..`

// installPromtool returns Debian's promtool, which it keeps in the user's cache. Only a machine without apt-get uses PATH.
func installPromtool(t *testing.T) string {
	testutil.SkipIfShort(t)
	if _, err := exec.LookPath("apt-get"); err != nil {
		path, err := exec.LookPath("promtool")
		require.NoError(t, err, "without apt-get, Prometheus's promtool must be on PATH")
		return path
	}
	cache, err := localserver.CacheDir()
	require.NoError(t, err)
	path := filepath.Join(cache, "promtool")
	if _, err := os.Stat(path); err == nil {
		return path
	}
	require.NoError(t, os.MkdirAll(cache, 0o755))
	download := exec.Command("sh", "-c", downloadScript)
	download.Dir, err = os.MkdirTemp(cache, "promtool-")
	require.NoError(t, err)
	defer func() { require.NoError(t, os.RemoveAll(download.Dir)) }()
	output, err := download.CombinedOutput()
	require.NoError(t, err, "download Debian's promtool:\n%s", output)
	return path
}
