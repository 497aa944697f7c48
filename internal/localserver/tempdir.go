package localserver

import (
	"errors"
	"os"
)

// tempDir is a temporary directory that is removed even if this process is killed.
type tempDir struct {
	path     string
	watchdog *watchdog
}

func createTempDir(parent, serverName string) (*tempDir, error) {
	path, err := os.MkdirTemp(parent, "tidemark-"+serverName+"-")
	if err != nil {
		return nil, err
	}
	// The sleep lets a server that is being killed finish its writes.
	watchdog, err := startWatchdog(`sleep 1; rm -rf -- "$1"`, path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return &tempDir{path: path, watchdog: watchdog}, nil
}

// remove is idempotent, and d may be nil.
func (d *tempDir) remove() {
	if d != nil {
		_ = os.RemoveAll(d.path) // the system cleans up any remaining temporary files
		d.watchdog.cancel()
	}
}
