package localserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// PinnedTemporalSpec is the conda-forge package of the Temporal CLI that is installed if PATH has none.
	PinnedTemporalSpec = "temporalio-cli=1.7.0"

	defaultNamespace     = "default"
	temporalStartTimeout = time.Minute
	temporalGracePeriod  = 3 * time.Second
	temporalPortAttempts = 5
)

var (
	// lowLatencyFlags reduce the overhead of an activity from about 90 ms to about 8 ms.
	lowLatencyFlags = []string{
		"--dynamic-config-value", "system.enableActivityEagerExecution=true",
		"--dynamic-config-value", "history.transferProcessorMaxPollRPS=10000",
		// The development server would otherwise read its search attributes from the database several times per workflow.
		"--dynamic-config-value", "system.forceSearchAttributesCacheRefreshOnRead=false",
	}
	// visibilityFlags delay the list of workflows by up to half a second. Temporal then omits the start record of a
	// workflow that has closed meanwhile. Few workers write the records, because they share one connection with all requests.
	visibilityFlags = []string{
		"--dynamic-config-value", "history.visibilityProcessorMaxPollRPS=2",
		"--dynamic-config-value", "history.visibilityTaskBatchSize=1000",
		"--dynamic-config-value", "history.visibilityProcessorSchedulerWorkerCount=2",
	}
	// metricsFlags stop the server from keeping metrics for each task queue, which it would update every second forever.
	metricsFlags = []string{"--dynamic-config-value", "metrics.breakdownByTaskQueue=false", "--dynamic-config-value", "metrics.breakdownByPartition=false"}
	// singlePartitionFlags avoid forwarding between the partitions of a task queue. A database file may have tasks in all of them.
	singlePartitionFlags = []string{
		"--dynamic-config-value", "matching.numTaskqueueReadPartitions=1", "--dynamic-config-value", "matching.numTaskqueueWritePartitions=1",
	}
	// sqliteFlags keep every commit durable. With a write-ahead log, a commit needs one fsync instead of several.
	sqliteFlags = []string{
		"--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "wal_autocheckpoint=4000",
		"--sqlite-pragma", "temp_store=memory", "--sqlite-pragma", "cache_size=-32000",
	}
	// temporalBanner is printed after the ports are bound, so it proves that this server owns them.
	temporalBanner = regexp.MustCompile(`(?im)^(Temporal )?Server: +\S+:\d+`)
)

// TemporalOptions configures StartTemporal. The zero value is an in-memory server with a UI, on free ports.
type TemporalOptions struct {
	CLI             string    // path of the temporal program; "" searches PATH, then installs it
	DBFile          string    // SQLite file; "" keeps everything in memory
	PreferredPort   int       // 0 for any free port
	PreferredUIPort int       // 0 for any free port
	Headless        bool      // no UI
	Namespace       string    // created in addition to "default"
	DefaultSettings bool      // omit the settings that reduce activity latency
	Progress        io.Writer // nil for no progress messages
}

// Temporal is a running development server. Stop and Restart must not be called concurrently.
type Temporal struct {
	Address string // host:port of the gRPC API
	UIURL   string // "" when headless
	CLI     string // path of the temporal program; "" when the server runs in Docker

	options      TemporalOptions
	port, uiPort int
	tempDir      *tempDir
	process      *process
}

// findTemporalCLI returns options.CLI, or else the temporal program on PATH, or else PinnedTemporalSpec.
func findTemporalCLI(ctx context.Context, options TemporalOptions) (string, error) {
	if options.CLI != "" {
		return options.CLI, nil
	}
	if path, err := exec.LookPath("temporal"); err == nil {
		return path, nil
	}
	path, err := InstallProgram(ctx, "temporal", PinnedTemporalSpec, options.Progress)
	if err != nil {
		return "", fmt.Errorf("temporal is not on PATH: %w", err)
	}
	return path, nil
}

// StartTemporal returns once workflows can be started in the namespace.
func StartTemporal(ctx context.Context, options TemporalOptions) (*Temporal, error) {
	t := &Temporal{options: options}
	if err := t.start(ctx); err != nil {
		t.Stop()
		return nil, fmt.Errorf("start Temporal: %w", err)
	}
	return t, nil
}

// Stop returns once the server has exited. It is idempotent.
func (t *Temporal) Stop() {
	t.stopProcess(ShutdownGraceful)
	t.tempDir.remove()
}

// Restart stops the server and starts it with the same ports and database file. An in-memory server loses its state.
func (t *Temporal) Restart(ctx context.Context, mode ShutdownMode) error {
	t.stopProcess(mode)
	if err := t.startAndWait(ctx); err != nil {
		return fmt.Errorf("restart Temporal: %w", err)
	}
	return nil
}

func (t *Temporal) stopProcess(mode ShutdownMode) {
	if t.options.DBFile == "" {
		mode = ShutdownKill // there is no state to save
	}
	t.process.stop(mode, temporalGracePeriod)
}

func (t *Temporal) start(ctx context.Context) (err error) {
	t.CLI, err = findTemporalCLI(ctx, t.options)
	if errors.Is(err, errNoInstaller) {
		err = requireDocker(ctx, err)
	}
	if err != nil {
		return err
	}
	if t.options.DBFile != "" {
		if t.options.DBFile, err = filepath.Abs(t.options.DBFile); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(t.options.DBFile), 0o700); err != nil {
			return err
		}
	}
	if t.tempDir, err = createTempDir("", "temporal"); err != nil {
		return err
	}
	defer reportProgress(t.options.Progress, "Starting Temporal")()
	// Another process may bind a port after choosePorts and before the server does.
	for range temporalPortAttempts {
		if err := t.choosePorts(); err != nil {
			return err
		}
		err = t.startAndWait(ctx)
		if err == nil || t.process == nil || !strings.Contains(t.process.readLog(), "address already in use") {
			break
		}
	}
	return err
}

func (t *Temporal) choosePorts() (err error) {
	if t.port, err = FindFreePort(t.options.PreferredPort); err != nil {
		return err
	}
	t.Address = formatAddress(t.port)
	if !t.options.Headless {
		t.uiPort, err = FindFreePort(t.options.PreferredUIPort, t.port)
		t.UIURL = "http://" + formatAddress(t.uiPort)
	}
	return err
}

func (t *Temporal) startAndWait(ctx context.Context) (err error) {
	spawn, timeout := t.spawnProgram, temporalStartTimeout
	if t.CLI == "" {
		spawn, timeout = t.spawnContainer, timeout+imagePullTimeout
	}
	if t.process, err = spawn(); err != nil {
		return err
	}
	return t.process.waitUntilReady(ctx, timeout, func(ctx context.Context) error {
		if !temporalBanner.MatchString(t.process.readLog()) {
			return errNotListening
		}
		return probeNamespace(ctx, t.Address, t.options.Namespace)
	})
}

func (t *Temporal) spawnProgram() (*process, error) {
	cmd := exec.Command(t.CLI, t.buildArguments(loopback, t.options.DBFile)...)
	// The user's TEMPORAL_* variables refer to a different server.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TEMPORAL_") })
	// The server requires USER and HOME if the uid has no passwd entry.
	cmd.Env = append(cmd.Env, "USER="+cmp.Or(os.Getenv("USER"), "tidemark"), "HOME="+cmp.Or(os.Getenv("HOME"), t.tempDir.path))
	// The server has a high allocation rate and a small live heap, so less frequent GC leaves more CPU for the jobs.
	cmd.Env = append(cmd.Env, "GOGC=300")
	return startProcess(cmd, filepath.Join(t.tempDir.path, logFileName), "")
}

func (t *Temporal) spawnContainer() (*process, error) {
	c := container{service: "temporal", options: []string{formatPublishFlag(t.port, t.port)}}
	if !t.options.Headless {
		c.options = append(c.options, formatPublishFlag(t.uiPort, t.uiPort))
	}
	dbFile := ""
	if t.options.DBFile != "" {
		dbFile = "/data/" + filepath.Base(t.options.DBFile)
		c.options = append(c.options, "--volume="+filepath.Dir(t.options.DBFile)+":/data",
			fmt.Sprintf("--user=%d:%d", os.Getuid(), os.Getgid()), "--env=USER=tidemark", "--env=HOME=/tmp")
	}
	c.args = t.buildArguments("0.0.0.0", dbFile)
	return c.start(t.tempDir.path)
}

func (t *Temporal) buildArguments(ip, dbFile string) []string {
	args := []string{"server", "start-dev", "--ip", ip, "--port", strconv.Itoa(t.port), "--log-level", "error"}
	if t.options.Headless {
		args = append(args, "--headless")
	} else {
		args = append(args, "--ui-port", strconv.Itoa(t.uiPort))
	}
	if dbFile != "" {
		args = slices.Concat(args, []string{"--db-filename", dbFile}, sqliteFlags)
	}
	if namespace := t.options.Namespace; namespace != "" && namespace != defaultNamespace {
		args = append(args, "--namespace="+namespace)
	}
	if !t.options.DefaultSettings {
		args = slices.Concat(args, lowLatencyFlags, visibilityFlags, metricsFlags)
		if dbFile == "" {
			args = append(args, singlePartitionFlags...)
		}
	}
	return args
}
