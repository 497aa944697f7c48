package testutil

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

const requestTimeout = 2 * time.Minute

// NewClient returns a client for the shared cluster.
func NewClient(t testing.TB) *elastic.Client {
	t.Helper()
	return newClientForURL(t, ClusterURL(t))
}

// StartProxy returns a proxy in front of the shared cluster. It is closed when the test ends.
func StartProxy(t testing.TB) *faultproxy.Proxy {
	t.Helper()
	proxy, err := faultproxy.Start(ClusterURL(t))
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// NewProxiedClient returns a client that connects to the shared cluster through a new proxy.
func NewProxiedClient(t testing.TB) (*elastic.Client, *faultproxy.Proxy) {
	t.Helper()
	proxy := StartProxy(t)
	return newClientForURL(t, proxy.URL), proxy
}

func newClientForURL(t testing.TB, url string) *elastic.Client {
	t.Helper()
	client, err := elastic.New(elastic.Options{URL: url, Timeout: requestTimeout})
	require.NoError(t, err)
	return client
}

// DeleteByPrefix deletes the indices and templates of prefix by name, because Elasticsearch 8 rejects wildcard deletes.
func DeleteByPrefix(ctx context.Context, client *elastic.Client, prefix string) (err error) {
	send := func(request esapi.Request, out any) {
		if requestErr := client.Do(ctx, request, out); !elastic.HasStatus(requestErr, http.StatusNotFound) {
			err = errors.Join(err, requestErr)
		}
	}
	var indices, legacyTemplates map[string]struct{}
	var templates map[string][]struct {
		Name string `json:"name"`
	}
	pattern, namesOnly := []string{prefix + "*"}, []string{"*.name"}

	send(esapi.IndicesGetAliasRequest{Index: pattern, ExpandWildcards: []string{"all"}}, &indices)
	for names := range slices.Chunk(slices.Collect(maps.Keys(indices)), indicesPerDelete) {
		send(esapi.IndicesDeleteRequest{Index: names, IgnoreUnavailable: new(true)}, nil)
	}
	send(esapi.IndicesGetIndexTemplateRequest{Name: pattern[0], FilterPath: namesOnly}, &templates)
	for _, template := range templates["index_templates"] {
		send(esapi.IndicesDeleteIndexTemplateRequest{Name: []string{template.Name}}, nil)
	}
	send(esapi.ClusterGetComponentTemplateRequest{Name: pattern[0], FilterPath: namesOnly}, &templates)
	for _, template := range templates["component_templates"] {
		send(esapi.ClusterDeleteComponentTemplateRequest{Name: []string{template.Name}}, nil)
	}
	send(esapi.IndicesGetTemplateRequest{Name: pattern}, &legacyTemplates)
	for name := range legacyTemplates {
		send(esapi.IndicesDeleteTemplateRequest{Name: name}, nil)
	}
	return err
}

// CreateSnapshotRepository registers an empty repository under the shared cluster's path.repo, and returns its name.
// It is emptied and removed when the test ends.
func CreateSnapshotRepository(t testing.TB) string {
	t.Helper()
	name := generateName()
	remove, err := RegisterRepository(context.Background(), NewClient(t), name)
	require.NoError(t, err, "register a repository: the cluster needs path.repo")
	t.Cleanup(func() { assert.NoError(t, remove()) })
	return name
}

// RegisterRepository registers the file system repository name. remove deletes its snapshots and unregisters it.
func RegisterRepository(ctx context.Context, client *elastic.Client, name string) (remove func() error, err error) {
	remove = func() error {
		return errors.Join(
			client.Do(ctx, esapi.SnapshotDeleteRequest{Repository: name, Snapshot: []string{"*"}}, nil),
			client.Do(ctx, esapi.SnapshotDeleteRepositoryRequest{Repository: []string{name}}, nil))
	}
	settings := strings.NewReader(fmt.Sprintf(`{"type":"fs","settings":{"location":%q}}`, name))
	return remove, client.Do(ctx, esapi.SnapshotCreateRepositoryRequest{Repository: name, Body: settings}, nil)
}
