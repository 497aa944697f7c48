// Package lease lets one process on a machine own a server and publish its address to other processes.
// It uses file locks, so the kernel releases a lease when its owner exits for any reason.
package lease

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

const pollInterval = 25 * time.Millisecond

// Lease is the exclusive right to publish the record at one path.
type Lease struct {
	path       string
	ownerLock  *flock.Flock
	recordLock *flock.Flock // nil while no record is published
}

// Acquire waits until it holds the lease on path, or until another owner has
// published a record. In the second case it decodes it into record and returns a nil Lease.
func Acquire(ctx context.Context, path string, record any) (*Lease, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	ownerLock := flock.New(path + ".lock")
	err := concurrency.Poll(ctx, pollInterval, func() (bool, error) {
		locked, err := ownerLock.TryLock()
		return locked || Read(path, record), err
	})
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", ownerLock.Path(), err)
	}
	if !ownerLock.Locked() {
		return nil, nil
	}
	return &Lease{path: path, ownerLock: ownerLock}, nil
}

// Publish makes record visible to Read. Call it once. The file is locked before
// it is renamed to path, so a previous owner's stale record is never read as the current one.
func (l *Lease) Publish(record any) error {
	data, err := jsoncodec.Marshal(record)
	if err != nil {
		return err
	}
	tempPath := l.path + ".new"
	if err := os.WriteFile(tempPath, data, 0o600); err != nil {
		return err
	}
	l.recordLock = flock.New(tempPath)
	if err := l.recordLock.Lock(); err != nil {
		return err
	}
	return os.Rename(tempPath, l.path)
}

// Unpublish removes the record but keeps the lease. Call it before stopping the server.
func (l *Lease) Unpublish() {
	if l.recordLock != nil {
		_ = errors.Join(os.Remove(l.path), l.recordLock.Unlock()) // Read ignores an unlocked record
		l.recordLock = nil
	}
}

// Release removes the record and lets another process acquire the lease.
func (l *Lease) Release() {
	l.Unpublish()
	_ = l.ownerLock.Unlock() // fails only on a closed file, which holds no lock
}

// Read decodes the record that a running process has published at path, and reports whether there is one.
// It creates no files and never blocks Acquire.
func Read(path string, record any) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	isStale, err := probe.TryRLock()
	if isStale || err != nil {
		return false
	}
	data, err := os.ReadFile(path)
	return err == nil && jsoncodec.Unmarshal(data, record) == nil
}
