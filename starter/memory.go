package starter

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/memory"
)

// Garbage collection is infrequent while the heap is small, and more frequent near the soft memory limit.
const (
	gcPercent = 300
	// baseMemoryBytes covers the runtime, the clients and the batch cache.
	baseMemoryBytes = 102 << 20
	// threadMemoryBytes covers the batch of one importer or archiver thread, as records and as documents.
	threadMemoryBytes = 32 << 20
	// cgroupPercent leaves the rest of a cgroup's limit for memory that the Go runtime does not manage.
	cgroupPercent = 80
)

// configureGarbageCollector sets the soft memory limit, unless GOGC or GOMEMLIMIT is set.
func configureGarbageCollector(settings *config.Config, servesRequests bool) {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(gcPercent)
		debug.SetMemoryLimit(computeMemoryLimit(settings, servesRequests, readCgroupLimit(os.DirFS("/"))))
	}
}

func computeMemoryLimit(settings *config.Config, servesRequests bool, cgroupBytes int64) int64 {
	limit := baseMemoryBytes + threadMemoryBytes*(int64(settings.Importer.Threads)+int64(settings.Archiver.Threads))
	if servesRequests && settings.WebappEnabled {
		limit += int64(memory.DefaultLimits.RequestBytes)
	}
	return min(limit, cgroupBytes/100*cgroupPercent)
}

// readCgroupLimit returns the lowest memory limit of the process's cgroup and its ancestors, or math.MaxInt64.
func readCgroupLimit(root fs.FS) int64 {
	limit := int64(math.MaxInt64)
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // Only Linux has the file.
	for line := range strings.Lines(string(memberships)) {
		_, membership, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(membership, ":")
		fileName := "memory.max"
		if controllers == "memory" { // cgroup v1
			fileName = "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for group = path.Join("/", group); ; group = path.Dir(group) {
			// A container mounts only its own cgroup, so a file may be absent. Without a limit, it contains "max".
			content, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", controllers, group, fileName))
			if value, err := strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64); err == nil {
				limit = min(limit, value)
			}
			if group == "/" {
				break
			}
		}
	}
	return limit
}
