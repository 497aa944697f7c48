//go:build unix

package localserver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

const (
	ownerVariable = "LOCALSERVER_TEST_OWNER"
	waitTimeout   = 30 * time.Second
	pollInterval  = 20 * time.Millisecond
)

// serverInfo is what an owner process prints about its server.
type serverInfo struct {
	Address string
	PID     int
	TempDir string
}

// TestMain runs this binary as an owner process if ownerVariable is set: it starts a server and waits to be killed.
func TestMain(m *testing.M) {
	kind := os.Getenv(ownerVariable)
	if kind == "" {
		os.Exit(m.Run())
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // simulates a process that is slow to shut down
	info, err := startServer(kind, os.Args[1])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	_ = jsoncodec.WriteLine(os.Stdout, info)
	_, _ = os.Stdin.Read(make([]byte, 1))
}

func startServer(kind, argument string) (info serverInfo, err error) {
	ctx := context.Background()
	switch kind {
	case "opensearch":
		port, _ := strconv.Atoi(argument)
		s, err := StartOpenSearch(ctx, OpenSearchOptions{PreferredPort: port, HeapMB: 256, IsShortLived: true})
		if err != nil {
			return info, err
		}
		return serverInfo{formatAddress(s.port), s.process.cmd.Process.Pid, s.tempDir.path}, nil
	case "temporal":
		s, err := StartTemporal(ctx, TemporalOptions{Headless: true})
		if err != nil {
			return info, err
		}
		return serverInfo{s.Address, s.process.cmd.Process.Pid, s.tempDir.path}, nil
	default:
		s, err := ServeLocalTemporal(ctx, argument, "", nil)
		if err != nil {
			return info, err
		}
		return serverInfo{Address: s.Address}, nil
	}
}

// skipIfShort duplicates testutil.SkipIfShort, because testutil imports this package.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped with -short")
	}
}

func installTemporalCLI(t *testing.T) string {
	t.Helper()
	skipIfShort(t)
	path, err := InstallProgram(t.Context(), "temporal", PinnedTemporalSpec, t.Output())
	require.NoError(t, err)
	return path
}

// startOwner starts an owner process in its own process group, as a shell would, with the pinned Temporal CLI on PATH.
func startOwner(t *testing.T, kind, argument string) (server serverInfo, signalGroup func(syscall.Signal)) {
	t.Helper()
	cmd := exec.Command(os.Args[0], argument)
	searchPath := filepath.Dir(installTemporalCLI(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
	cmd.Env, cmd.Stderr = append(os.Environ(), ownerVariable+"="+kind, "PATH="+searchPath), os.Stderr
	DetachProcessGroup(cmd)
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	require.NoError(t, err)
	require.NoError(t, jsoncodec.Unmarshal(line, &server))
	return server, func(s syscall.Signal) { require.NoError(t, syscall.Kill(-cmd.Process.Pid, s)) }
}

func requireStopped(t *testing.T, server serverInfo) {
	t.Helper()
	require.Eventually(t, func() bool {
		return len(listListeningAddresses(server.PID)) == 0 && !acceptsConnections(server.Address)
	}, waitTimeout, pollInterval, "the server is still running")
	require.Eventually(t, func() bool { return !pathExists(server.TempDir) }, waitTimeout, pollInterval, "the temporary directory still exists")
}

func occupyPort(t *testing.T) int {
	t.Helper()
	listener, err := net.Listen("tcp", formatAddress(0))
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().(*net.TCPAddr).Port
}

// listListeningAddresses returns the hexadecimal addresses on which a process listens, on Linux.
func listListeningAddresses(pid int) (addresses []string) {
	sockets := map[string]bool{}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		sockets[target] = true
	}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); fields[3] == "0A" && sockets["socket:["+fields[9]+"]"] {
				addresses = append(addresses, fields[1])
			}
		}
	}
	return addresses
}

func assertLoopbackOnly(t *testing.T, pid int) {
	t.Helper()
	if _, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/1", pid)); runtime.GOOS != "linux" || errors.Is(err, os.ErrPermission) {
		t.Logf("the sockets of process %d cannot be listed here: %v", pid, err)
		return
	}
	addresses := listListeningAddresses(pid)
	assert.NotEmpty(t, addresses)
	for _, address := range addresses {
		assert.Regexp(t, `^(0000000000000000FFFF0000)?0100007F:`, address)
	}
}

// installFakePrograms sets PATH to a directory that contains only scripts, and userCacheDir to an empty directory.
func installFakePrograms(t *testing.T, scripts map[string]string) (bin string) {
	t.Helper()
	bin = t.TempDir()
	for name, script := range scripts {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o755))
	}
	t.Setenv("PATH", bin)
	t.Setenv("MAMBA_EXE", "")
	t.Setenv("CONDA_EXE", "")
	realCache := userCacheDir
	userCacheDir = t.TempDir()
	t.Cleanup(func() { userCacheDir = realCache })
	return bin
}
