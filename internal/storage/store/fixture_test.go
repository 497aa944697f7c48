package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

// fixture is a Store that reaches the cluster through proxy. direct is the same installation without the proxy.
type fixture struct {
	*Store
	t      *testing.T
	direct *Store
	proxy  *faultproxy.Proxy
}

func newEmptyFixture(t *testing.T) *fixture {
	t.Parallel()
	return newSerialFixture(t)
}

func newSerialFixture(t *testing.T) *fixture {
	client, proxy := testutil.NewProxiedClient(t)
	options := Options{Prefix: testutil.NewIndexPrefix(t)}
	return &fixture{Store: New(client, options), t: t, direct: New(testutil.NewClient(t), options), proxy: proxy}
}

func newFixture(t *testing.T) *fixture {
	f := newEmptyFixture(t)
	require.NoError(t, f.Schema.Migrate(t.Context()))
	return f
}

func (f *fixture) sendRequest(request esapi.Request) {
	f.t.Helper()
	require.NoError(f.t, f.direct.client.Do(f.t.Context(), request, nil))
}

// forSubtest returns a copy of f that reports to t.
func (f *fixture) forSubtest(t *testing.T) *fixture {
	return &fixture{Store: f.Store, t: t, direct: f.direct, proxy: f.proxy}
}

func (f *fixture) deleteIndex(name string) {
	f.sendRequest(esapi.IndicesDeleteRequest{Index: []string{name}})
}

// listIndexNames returns the names that match pattern. Both exclude the installation's prefix.
func (f *fixture) listIndexNames(pattern string) (names []string) {
	indices, err := f.direct.Indices.List(f.t.Context(), f.Prefix+pattern)
	require.NoError(f.t, err)
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		names = append(names, strings.TrimPrefix(name, f.Prefix))
	}
	return names
}

// readSources refreshes alias and returns its documents by _id.
func (f *fixture) readSources(alias string) map[string]string {
	f.t.Helper()
	require.NoError(f.t, f.direct.client.Refresh(f.t.Context(), alias))
	result, err := f.direct.client.Search(f.t.Context(), elastic.Search{Indices: []string{alias}, Size: elastic.DefaultResultWindow})
	require.NoError(f.t, err)
	sources := map[string]string{}
	for _, hit := range result.Hits.Hits {
		require.NotContains(f.t, sources, hit.ID)
		sources[hit.ID] = string(hit.Source)
	}
	return sources
}

// newTaskWrite returns the write of a task document that has only a name.
func newTaskWrite(alias, id, name string) Write {
	return Write{Alias: alias, ID: id, Source: fmt.Appendf(nil, `{"kind":"task","name":%q}`, name)}
}

func (f *fixture) overwrite(writes ...Write) {
	f.t.Helper()
	result, err := f.direct.Writer.Write(f.t.Context(), writes, nil)
	require.NoError(f.t, err)
	require.Empty(f.t, result.Invalid)
}
