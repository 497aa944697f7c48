package zeebe_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

func TestFindPartitions_ForbiddenAliasIsError(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(t, newVariableRecords(1, 2)...)
	proxy, err := faultproxy.Start(testutil.ClusterURL(t))
	require.NoError(t, err)
	defer proxy.Close()
	source := zeebe.NewSource(newClient(t, proxy.URL), zeebe.Options{Prefix: f.prefix})

	// Elasticsearch rejects only the searches without ignore_unavailable.
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.Contains(request.Path, source.Alias(record.UserTask)) && !request.Query.Has("ignore_unavailable") {
			return faultproxy.Respond(http.StatusForbidden, `{"error":{"type":"security_exception"}}`)
		}
		return faultproxy.Pass()
	})
	_, err = source.FindPartitions(t.Context(), nil)
	require.ErrorContains(t, err, "`read` on "+f.prefix+"*")

	proxy.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.Pass() })
	partitions, err := source.FindPartitions(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, []int{partition}, partitions)
}
