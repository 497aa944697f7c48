package testutil

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/localserver"
	"github.com/tidemark-project/tidemark/internal/localserver/lease"
)

// Each package's tests run in a separate process, so a shared server is owned by a supervisor: a second process of the
// first test binary that needed it. Test processes hold a shared lock on users.lock until they exit, and the
// supervisor exits once it can lock that file exclusively.

const (
	temporalService = "temporal"

	// versionVariable selects the OpenSearch version to start.
	versionVariable = "TIDEMARK_TEST_OPENSEARCH_VERSION"
	// supervisorVariable makes this process the supervisor of the named service.
	supervisorVariable = "TIDEMARK_TEST_SUPERVISOR"
	// runnerVariable is the process id of the "go test" command that started the supervisor.
	runnerVariable = "TIDEMARK_TEST_RUNNER"

	// idleTimeout keeps an unused server running while the next package builds, unless "go test" exits first.
	idleTimeout  = 3 * time.Minute
	pollInterval = 100 * time.Millisecond
	testHeapMB   = 2048
)

var (
	openSearchVersion = cmp.Or(os.Getenv(versionVariable), localserver.DefaultOpenSearchVersion)
	// openSearchService includes the version, so that runs on different versions never share a server.
	openSearchService = "opensearch-" + openSearchVersion
	// startEnvironment is the environment before any test changed it.
	startEnvironment = os.Environ()
	// heldLocks prevents the garbage collector from closing the lock files.
	heldLocks sync.Map
)

func init() {
	service := os.Getenv(supervisorVariable)
	if service == "" {
		return
	}
	if err := superviseService(service); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func ensureCacheDir(name string) (string, error) {
	cache, err := localserver.CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "test", name)
	return dir, os.MkdirAll(dir, 0o755)
}

func resolveServiceFiles(service string) (usersLock *flock.Flock, recordPath string, err error) {
	dir, err := ensureCacheDir(service)
	return flock.New(filepath.Join(dir, "users.lock")), filepath.Join(dir, "address.json"), err
}

// joinService returns the address of service, which keeps running until this process exits.
func joinService(service string) (address string, err error) {
	usersLock, recordPath, err := resolveServiceFiles(service)
	if err != nil {
		return "", err
	}
	if err := usersLock.RLock(); err != nil { // blocks while a supervisor is shutting down
		return "", err
	}
	heldLocks.Store(service, usersLock)
	if lease.Read(recordPath, &address) {
		return address, nil
	}

	// If several supervisors start concurrently, one acquires the lease and the others exit.
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	cmd := exec.Command(self)
	cmd.Env = append(slices.Clone(startEnvironment), supervisorVariable+"="+service, runnerVariable+"="+strconv.Itoa(os.Getppid()))
	localserver.DetachProcessGroup(cmd)
	var output bytes.Buffer
	cmd.Stderr = &output
	failed := make(chan error, 1)
	go func() {
		if err := cmd.Run(); err != nil {
			failed <- fmt.Errorf("supervisor of %s: %w\n%s", service, err, &output)
		}
	}()
	err = concurrency.Poll(context.Background(), pollInterval, func() (bool, error) {
		select {
		case err := <-failed:
			return false, err
		default:
			return lease.Read(recordPath, &address), nil
		}
	})
	return address, err
}

// superviseService runs the service until it has no users.
func superviseService(service string) error {
	usersLock, recordPath, err := resolveServiceFiles(service)
	if err != nil {
		return err
	}
	heldLocks.Store(service, usersLock)
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	go func() {
		_ = lockWhenUnused(ctx, usersLock) // the service stops after an error too
		cancel()
	}()

	acquired, err := lease.Acquire(ctx, recordPath, new(string))
	if acquired == nil {
		return err
	}
	defer acquired.Release()
	address, stop, err := startService(ctx, service)
	if err != nil {
		return err
	}
	defer stop()
	if err := acquired.Publish(address); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func startService(ctx context.Context, service string) (address string, stop func(), err error) {
	if service == temporalService {
		cli, err := localserver.InstallProgram(ctx, "temporal", localserver.PinnedTemporalSpec, nil)
		if err != nil {
			return "", nil, err
		}
		server, err := localserver.StartTemporal(ctx, localserver.TemporalOptions{CLI: cli, Headless: true})
		if err != nil {
			return "", nil, err
		}
		return server.Address, server.Stop, nil
	}
	server, err := localserver.StartOpenSearch(ctx, localserver.OpenSearchOptions{HeapMB: testHeapMB, Version: openSearchVersion, IsShortLived: true})
	if err != nil {
		return "", nil, err
	}
	return server.URL, server.Stop, nil
}

// lockWhenUnused returns with usersLock held exclusively, so that no test joins a server that is about to stop.
func lockWhenUnused(ctx context.Context, usersLock *flock.Flock) error {
	runnerPID, _ := strconv.Atoi(os.Getenv(runnerVariable)) // set by joinService
	lastUsed := time.Now()
	return concurrency.Poll(ctx, pollInterval, func() (bool, error) {
		isUnused, err := usersLock.TryLock()
		if !isUnused {
			lastUsed = time.Now()
			return false, err
		}
		if !isProcessAlive(runnerPID) || time.Since(lastUsed) > idleTimeout {
			return true, nil
		}
		return false, usersLock.Unlock()
	})
}

func isProcessAlive(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer process.Release() //nolint:errcheck // the result does not depend on releasing the handle
	return process.Signal(syscall.Signal(0)) == nil
}
