package starter

import (
	"math"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/config"
)

func TestComputeMemoryLimit_FollowsThreadsAndCgroup(t *testing.T) {
	settings := config.Default()
	assert.EqualValues(t, 230<<20, computeMemoryLimit(settings, false, math.MaxInt64))
	assert.EqualValues(t, 390<<20, computeMemoryLimit(settings, true, math.MaxInt64))
	settings.Importer.Threads = 12
	assert.EqualValues(t, 678<<20, computeMemoryLimit(settings, true, 1<<30))
	assert.EqualValues(t, 400e6, computeMemoryLimit(settings, true, 500e6))
}

func TestReadCgroupLimit_SupportsBothVersions(t *testing.T) {
	for name, c := range map[string]struct {
		membership string
		files      map[string]string
		expected   int64
	}{
		"no cgroup":    {"", nil, math.MaxInt64},
		"v2 unlimited": {"0::/\n", map[string]string{"memory.max": "max\n"}, math.MaxInt64},
		"v2 container": {"0::/\n", map[string]string{"memory.max": "1000\n"}, 1000},
		"v2 ancestor":  {"0::/a/b\n", map[string]string{"a/memory.max": "1000\n", "a/b/memory.max": "2000\n"}, 1000},
		"v1 container": {"5:cpu:/docker/a\n4:memory:/docker/a\n", map[string]string{"memory/memory.limit_in_bytes": "1000\n"}, 1000},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.membership)}}
		for path, content := range c.files {
			root["sys/fs/cgroup/"+path] = &fstest.MapFile{Data: []byte(content)}
		}
		assert.Equal(t, c.expected, readCgroupLimit(root), name)
	}
}
