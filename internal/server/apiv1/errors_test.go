package apiv1

import (
	"strings"
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

func TestMissingLiveIndex_Returns503(t *testing.T) {
	f := newFixture(t, 8<<20)
	f.addTaskWithDefinitions(1, projection.StateCreated)
	f.storePending()
	client := testutil.NewClient(t)
	indicesByAlias, err := client.ResolveAliases(t.Context(), []string{f.store.Aliases.Live()})
	require.NoError(t, err)
	indices := indicesByAlias[f.store.Aliases.Live()]
	require.Len(t, indices, 1)
	require.NoError(t, client.Do(t.Context(), esapi.IndicesDeleteRequest{Index: indices}, nil))
	lines := []string{"POST /tasks/search", "GET /variables/91-earlier", "GET /internal/queues", "GET /internal/users"}
	for _, line := range append(lines, listTaskRequestLines(t)...) {
		assert.Contains(t, f.requireStatus(503, strings.Replace(line, "{taskId}", "1", 1), ""), "is missing or closed", line)
	}
}
