package localserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	// DefaultOpenSearchVersion is the version of the demo, and the default version of the tests.
	DefaultOpenSearchVersion = "2.19.1"

	defaultHeapMB          = 1024
	openSearchStartTimeout = 5 * time.Minute
	openSearchGracePeriod  = 20 * time.Second
	containerSnapshotDir   = "/usr/share/opensearch/data/snapshots"
)

type OpenSearchOptions struct {
	PreferredPort int       // 0 for any free port
	HeapMB        int       // 0 for 1024
	Version       string    // "" for DefaultOpenSearchVersion
	Progress      io.Writer // nil for no progress messages
	// IsShortLived tunes the JVM for little work on small indices, for which it then needs half of the CPU time.
	IsShortLived bool

	// The remaining options are for tests.
	Distribution *Distribution // nil to install Version
	Settings     []string      // additional settings of the form "key=value"
	ConfigFiles  fs.FS         // nil, or additional files for the configuration directory
	// Administrator, if not nil, enables authentication. ConfigFiles must define this account.
	Administrator *url.Userinfo
}

// OpenSearch is a running single-node cluster. Its data is deleted by Stop, and also
// if this process is killed. Stop and Restart must not be called concurrently.
type OpenSearch struct {
	URL string

	options      OpenSearchOptions
	distribution *Distribution // nil if the server runs in Docker
	port         int           // 0 until the server has bound a port
	stateDir     string        // data and snapshots, which Restart preserves
	tempDir      *tempDir
	process      *process
}

// StartOpenSearch returns once the cluster's primary shards are available.
func StartOpenSearch(ctx context.Context, options OpenSearchOptions) (*OpenSearch, error) {
	options.Version = cmp.Or(options.Version, DefaultOpenSearchVersion)
	options.HeapMB = cmp.Or(options.HeapMB, defaultHeapMB)
	s := &OpenSearch{options: options}
	if err := s.start(ctx); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start %s: %w", s.describe(), err)
	}
	return s, nil
}

func (s *OpenSearch) describe() string {
	if s.options.Distribution != nil {
		return s.options.Distribution.Home
	}
	return "OpenSearch " + s.options.Version
}

// Stop returns once the server has exited. It is idempotent.
func (s *OpenSearch) Stop() {
	s.process.kill()
	s.tempDir.remove()
}

// Restart stops the server and starts it on the same port, with the same data.
func (s *OpenSearch) Restart(ctx context.Context, mode ShutdownMode) error {
	if s.distribution == nil {
		return errors.New("restart OpenSearch: the Docker container does not persist its data")
	}
	s.process.stop(mode, openSearchGracePeriod)
	if err := s.startProgram(ctx, strconv.Itoa(s.port)); err != nil {
		return fmt.Errorf("restart OpenSearch: %w", err)
	}
	return nil
}

func (s *OpenSearch) start(ctx context.Context) (err error) {
	s.distribution = s.options.Distribution
	if s.distribution == nil {
		s.distribution, err = InstallOpenSearch(ctx, s.options.Version, s.options.Progress)
	}
	if errors.Is(err, errNoInstaller) {
		err = requireDocker(ctx, fmt.Errorf("opensearch is not on PATH: %w", err))
	}
	if err != nil {
		return err
	}
	if err := s.createDirectories(); err != nil {
		return err
	}
	// With 0 or a range, the server itself binds a free port, which avoids a race with other processes.
	portRange := "0"
	if s.options.PreferredPort != 0 || s.distribution == nil {
		if s.port, err = FindFreePort(s.options.PreferredPort); err != nil {
			return err
		}
		portRange = fmt.Sprintf("%d-%d", s.port, min(s.port+portSearchRange, 65535))
	}
	defer reportProgress(s.options.Progress, "Starting "+s.describe())()
	if s.distribution == nil {
		return s.startContainer(ctx)
	}
	return s.startProgram(ctx, portRange)
}

func (s *OpenSearch) createDirectories() error {
	parent, err := ensureAccessibleDir(os.TempDir())
	if err != nil {
		return err
	}
	s.tempDir, err = createTempDir(parent, "opensearch")
	if err != nil || s.distribution == nil {
		return err
	}
	// Other users may traverse this directory, but not the server's subdirectories.
	if err := os.Chmod(s.tempDir.path, 0o755); err != nil {
		return err
	}
	if s.stateDir, err = filepath.Abs(filepath.Join(s.tempDir.path, "opensearch")); err != nil {
		return err
	}
	return ensureServerOwnedDir(s.stateDir)
}

func (o OpenSearchOptions) buildClusterSettings(snapshotDir string) []string {
	return []string{
		"cluster.name=tidemark-local",
		"discovery.type=single-node",
		"cluster.routing.allocation.disk.threshold_enabled=false", // a developer's disk may be nearly full
		"path.repo=" + snapshotDir,
		// The serial collector lets garbage fill the heap, which this circuit breaker would mistake for live data.
		"indices.breaker.total.use_real_memory=" + strconv.FormatBool(!o.IsShortLived),
	}
}

func (o OpenSearchOptions) formatJavaOptions() string {
	javaOptions := fmt.Sprintf("-Xms%[1]dm -Xmx%[1]dm -XX:-AlwaysPreTouch -XX:-UsePerfData", o.HeapMB)
	if o.IsShortLived {
		// The optimizing compiler would cost more than it saves, and G1's write barriers are slow without it.
		// This compiler level would otherwise reduce the code cache to 48 MB.
		javaOptions += " -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:-UseG1GC -XX:+UseSerialGC"
	}
	return javaOptions
}

func (s *OpenSearch) startProgram(ctx context.Context, portRange string) error {
	runDir := filepath.Join(s.tempDir.path, "run")
	settings := append(s.options.buildClusterSettings(filepath.Join(s.stateDir, "snapshots")),
		"network.host="+loopback, "http.port="+portRange, "transport.port=0",
		"node.portsfile=true", "path.data="+filepath.Join(s.stateDir, "data"))
	cmd, err := s.distribution.prepareCommand(runDir, settings, s.options)
	if err != nil {
		return err
	}
	if s.process, err = startProcess(cmd, filepath.Join(s.tempDir.path, logFileName), ""); err != nil {
		return err
	}
	return s.process.waitUntilReady(ctx, openSearchStartTimeout, func(ctx context.Context) error {
		address, err := os.ReadFile(filepath.Join(runDir, "logs", "http.ports"))
		if err != nil {
			return errNotListening
		}
		if s.port, err = strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(string(address)), loopback+":")); err != nil {
			return err
		}
		return s.checkHealth(ctx)
	})
}

func (s *OpenSearch) startContainer(ctx context.Context) (err error) {
	c := container{
		service: "opensearch",
		env:     []string{"OPENSEARCH_VERSION=" + s.options.Version},
		options: []string{formatPublishFlag(s.port, 9200), "--env=OPENSEARCH_JAVA_OPTS=" + s.options.formatJavaOptions()},
	}
	for _, setting := range s.options.buildClusterSettings(containerSnapshotDir) {
		c.options = append(c.options, "--env="+setting)
	}
	if s.process, err = c.start(s.tempDir.path); err != nil {
		return err
	}
	return s.process.waitUntilReady(ctx, openSearchStartTimeout+imagePullTimeout, s.checkHealth)
}

func (s *OpenSearch) checkHealth(ctx context.Context) error {
	// Restart must not write s.URL, which other goroutines read.
	if address := "http://" + formatAddress(s.port); s.URL != address {
		s.URL = address
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/_cluster/health?wait_for_status=yellow&wait_for_no_initializing_shards=true&timeout=1s", nil)
	if err != nil {
		return err
	}
	request.Close, request.URL.User = true, s.options.Administrator
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("cluster health: %s", response.Status)
	}
	return nil
}
