package localserver

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/localserver/lease"
)

const (
	// DefaultTemporalPort and DefaultTemporalUIPort are the defaults of Temporal's own tools.
	DefaultTemporalPort   = 7233
	DefaultTemporalUIPort = 8233
	// takeoverInterval is how often a process that joined a server tries to acquire its lease.
	takeoverInterval = time.Second
	maxRetryDelay    = time.Minute
)

// LocalTemporalInfo holds the addresses of a data directory's Temporal server.
type LocalTemporalInfo struct {
	Address string `json:"address"`
	UIURL   string `json:"uiUrl"`
	// DemoPort is set only on a demo's server. It is the loopback port of the only cluster whose commands may join it.
	DemoPort string `json:"demoPort,omitempty"`
}

// ServesCluster reports whether commands for the cluster at clusterURL may join the server.
func (i LocalTemporalInfo) ServesCluster(clusterURL string) bool {
	return i.DemoPort == "" || slices.Contains([]string{"http://localhost:" + i.DemoPort, "http://127.0.0.1:" + i.DemoPort}, clusterURL)
}

// localRecord is what the server's owner publishes in the data directory.
type localRecord struct {
	LocalTemporalInfo
	Port   int `json:"port"`
	UIPort int `json:"uiPort"`
}

// LocalTemporal is a handle to a data directory's Temporal server, which this process or another one runs.
type LocalTemporal struct {
	LocalTemporalInfo
	// Stop stops the server and unlocks the data directory, if this process owns them. It is idempotent.
	Stop func()
}

func buildRecordPath(dataDir string) string { return filepath.Join(dataDir, "temporal.json") }

// FindLocalTemporal returns the server that a running process has published in dataDir.
// It writes nothing, and ignores the record of a process that has exited.
func FindLocalTemporal(dataDir string) (info LocalTemporalInfo, ok bool) {
	var record localRecord
	ok = lease.Read(buildRecordPath(dataDir), &record)
	return record.LocalTemporalInfo, ok
}

// PublishLocalTemporal locks dataDir and publishes info there until release is called, unless another process holds the lock.
func PublishLocalTemporal(ctx context.Context, dataDir string, info LocalTemporalInfo) (release func(), err error) {
	acquired, err := lease.Acquire(ctx, buildRecordPath(dataDir), new(localRecord))
	if acquired == nil {
		return func() {}, err
	}
	return acquired.Release, acquired.Publish(localRecord{LocalTemporalInfo: info})
}

// ServeLocalTemporal locks dataDir, starts a Temporal server with a SQLite database there, and publishes its address.
// If another process holds the lock, it joins that process's server, so two servers never share the database.
//
// Until Stop, it starts a new server whenever its own server or the owning process exits, and reports this to progress.
func ServeLocalTemporal(ctx context.Context, dataDir, namespace string, progress io.Writer) (*LocalTemporal, error) {
	s := &temporalSupervisor{dataDir: dataDir, namespace: namespace, progress: progress}
	s.record.Port, s.record.UIPort = DefaultTemporalPort, DefaultTemporalUIPort
	err := s.startOrJoin(ctx)
	if err == nil && s.server == nil {
		err = ensureNamespace(ctx, s.record.Address, namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("local Temporal in %s: %w", dataDir, err)
	}
	local := &LocalTemporal{LocalTemporalInfo: s.record.LocalTemporalInfo}
	local.Stop = runInBackground(context.WithoutCancel(ctx), s.supervise)
	return local, nil
}

type temporalSupervisor struct {
	dataDir, namespace string
	progress           io.Writer

	record localRecord
	lease  *lease.Lease // nil, like server, unless this process is the owner
	server *Temporal
}

func (s *temporalSupervisor) startOrJoin(ctx context.Context) (err error) {
	s.lease, err = lease.Acquire(ctx, buildRecordPath(s.dataDir), &s.record)
	if s.lease == nil {
		return err
	}
	s.server, err = StartTemporal(ctx, TemporalOptions{
		DBFile:          filepath.Join(s.dataDir, "temporal.db"),
		PreferredPort:   s.record.Port,
		PreferredUIPort: s.record.UIPort,
		Namespace:       s.namespace,
		Progress:        s.progress,
	})
	if err == nil {
		s.record = localRecord{LocalTemporalInfo{Address: s.server.Address, UIURL: s.server.UIURL}, s.server.port, s.server.uiPort}
		err = s.lease.Publish(s.record)
	}
	if err != nil {
		s.release()
	}
	return err
}

func (s *temporalSupervisor) supervise(ctx context.Context) {
	defer s.release()
	delay := takeoverInterval
	for {
		if s.server != nil {
			select {
			case <-ctx.Done():
				return
			case <-s.server.process.exited:
				printProgress(s.progress, "The local Temporal server exited (%s)", s.server.process.cmd.ProcessState)
				s.release()
			}
		}
		if err := concurrency.Sleep(ctx, delay); err != nil {
			return
		}
		address := s.record.Address
		if err := s.startOrJoin(ctx); err != nil && ctx.Err() == nil {
			printProgress(s.progress, "The local Temporal server is down: %v", err)
			delay = min(2*delay, maxRetryDelay)
			continue
		}
		delay = takeoverInterval
		if s.record.Address != address {
			printProgress(s.progress, "The local Temporal server moved from %s to %s: restart this process", address, s.record.Address)
		}
	}
}

// release unlocks the directory only after the server has closed the database.
func (s *temporalSupervisor) release() {
	if s.lease == nil {
		return
	}
	s.lease.Unpublish()
	if s.server != nil {
		s.server.Stop()
	}
	s.lease.Release()
	s.lease, s.server = nil, nil
}
