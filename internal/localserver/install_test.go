//go:build unix

package localserver

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakeInstaller appends its arguments to "$0.calls" and creates the program "tool" in the prefix.
const fakeInstaller = `echo "$@" >>"$0.calls"
mkdir -p "$5/bin" && touch "$5/bin/tool" && chmod 700 "$5/bin/tool"
if [ -e "$0.hang" ]; then touch "$5/incomplete" "$0.hanging"; sleep 60; fi`

func TestInstallProgram_ConcurrentCallersInstallOnce(t *testing.T) {
	bin := installFakePrograms(t, map[string]string{"mamba": fakeInstaller})
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			path, err := InstallProgram(t.Context(), "tool", "tools=1.2", nil)
			assert.NoError(t, err)
			assert.Equal(t, filepath.Join(userCacheDir, "tidemark", "tools-1.2", "bin", "tool"), path)
		})
	}
	callers.Wait()
	calls, err := os.ReadFile(filepath.Join(bin, "mamba.calls"))
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(calls), "--override-channels --channel conda-forge tools=1.2\n"))

	_, err = InstallProgram(t.Context(), "other", "tools=1.2", nil)
	assert.ErrorContains(t, err, "has no program other")
}

func TestInstallProgram_IgnoresPath(t *testing.T) {
	installFakePrograms(t, map[string]string{"micromamba": fakeInstaller, "tool": ""})
	path, err := InstallProgram(t.Context(), "tool", "tools=1.2", nil)
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(userCacheDir, "tidemark", "tools-1.2", "bin", "tool"), path)
}

func TestInstallProgram_RepeatsInterruptedInstallation(t *testing.T) {
	bin := installFakePrograms(t, map[string]string{"micromamba": fakeInstaller})
	hang := filepath.Join(bin, "micromamba.hang")
	require.NoError(t, os.WriteFile(hang, nil, 0o600))
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		assert.Eventually(t, func() bool { return pathExists(hang + "ing") }, waitTimeout, pollInterval)
	}()
	_, err := InstallProgram(ctx, "tool", "tools", nil)
	require.ErrorIs(t, err, context.Canceled)

	require.NoError(t, os.Remove(hang))
	var progress strings.Builder
	path, err := InstallProgram(t.Context(), "tool", "tools", &progress)
	require.NoError(t, err)
	assert.NoFileExists(t, filepath.Join(path, "..", "..", "incomplete"))
	assert.Contains(t, progress.String(), "Installing tools from conda-forge")
}

func TestInstallProgram_ErrorIncludesInstallerOutput(t *testing.T) {
	installFakePrograms(t, map[string]string{"conda": "echo nothing provides tools; exit 1"})
	_, err := InstallProgram(t.Context(), "tool", "tools", nil)
	assert.ErrorContains(t, err, "nothing provides tools")
}

func TestStartTemporal_NoInstallerOrDocker(t *testing.T) {
	installFakePrograms(t, nil)
	_, err := StartTemporal(t.Context(), TemporalOptions{})
	assert.ErrorContains(t, err, "install micromamba or start Docker")
}

// The fake docker runs the real server with the container's arguments.
func TestStartTemporal_DockerFallback(t *testing.T) {
	t.Setenv("REAL_CLI", installTemporalCLI(t))
	bin := installFakePrograms(t, map[string]string{"docker": `echo "$@" >>"$0.calls"
case "$*" in *" run "*) ;; *) exit ;; esac
while [ "$1" != temporal ]; do shift; done; shift
exec "$REAL_CLI" "$@" --ip 127.0.0.1`})

	server, err := StartTemporal(t.Context(), TemporalOptions{Headless: true})
	require.NoError(t, err)
	assert.NoError(t, startWorkflow(t, server.Address, ""))
	server.Stop()

	calls, err := os.ReadFile(filepath.Join(bin, "docker.calls"))
	require.NoError(t, err)
	assert.Contains(t, string(calls), "--publish="+server.Address+":")
	assert.Contains(t, string(calls), "rm --force "+filepath.Base(server.tempDir.path))
}

func TestProcessStop_KillsDescendants(t *testing.T) {
	dir := t.TempDir()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	cmd := exec.Command("/bin/sh", "-c", "trap '' TERM; sleep 600 & echo forked >&3; wait")
	cmd.ExtraFiles = []*os.File{writer}
	p, err := startProcess(cmd, filepath.Join(dir, "log"), "")
	require.NoError(t, err)
	writer.Close()
	_, err = reader.Read(make([]byte, 64))
	require.NoError(t, err)

	p.stop(ShutdownGraceful, pollInterval)
	require.NoError(t, reader.SetDeadline(time.Now().Add(waitTimeout)))
	_, err = reader.Read(make([]byte, 64))
	assert.ErrorIs(t, err, io.EOF, "the grandchild still holds the pipe")
}
