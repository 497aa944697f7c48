//go:build interop

// Package elasticsearch runs the integration tests of other packages on a real Elasticsearch server.
package elasticsearch

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/localserver"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/maven"
)

// The default packages cover each kind of cluster request.
var packages = flag.String("packages",
	"./internal/elastic ./internal/sources/zeebe ./internal/storage/store ./internal/storage/query ./internal/jobs/backup ./internal/jobs/tasklistcopy",
	"the packages to test, separated by spaces")

func TestElasticsearch_PassesIntegrationTests(t *testing.T) {
	testutil.SkipIfShort(t)
	distribution, err := maven.InstallElasticsearch(t.Context())
	require.NoError(t, err)
	server, err := localserver.StartOpenSearch(t.Context(), localserver.OpenSearchOptions{Distribution: distribution, HeapMB: 2048, IsShortLived: true})
	require.NoError(t, err)
	defer server.Stop()

	command := exec.CommandContext(t.Context(), "go", append([]string{"test", "-count=1", "-vet=off", "-json"}, strings.Fields(*packages)...)...)
	command.Dir, command.Stderr = "../../..", t.Output()
	command.Env = append(os.Environ(), "TIDEMARK_TEST_ELASTICSEARCH="+server.URL)
	events, commandErr := command.Output()
	passedCount, failures := parseResults(t, events)
	require.Positive(t, passedCount, "go test: %v", commandErr)
	for _, name := range slices.Sorted(maps.Keys(failures)) {
		if isCausedByMissingModule(failures[name]) {
			t.Logf("%s needs a module that this distribution lacks", name)
		} else {
			assert.Fail(t, name+" failed", "%s", failures[name])
		}
	}
	t.Logf("%d tests passed on Elasticsearch %s", passedCount, maven.ElasticsearchVersion)
}
