package layer_test

import (
	"bytes"
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/layertest"
)

func TestExport_SparseIDsOversizedPagesAndFailure(t *testing.T) {
	t.Parallel()
	client, proxy := testutil.NewProxiedClient(t)
	l, _ := openLayer(t, client)
	wells := osdusim.GenerateWells(4200)
	require.NoError(t, layertest.LoadRecords(t.Context(), l, wells...))
	var expected, deletedIDs []string
	for i, well := range wells {
		if i < 1000 || i > 3100 && i%3 > 0 {
			expected = append(expected, well.ID)
		} else {
			deletedIDs = append(deletedIDs, well.ID)
		}
	}
	require.NoError(t, l.Delete(t.Context(), deletedIDs))
	require.NoError(t, l.Refresh(t.Context()))
	requireExported := func() {
		var file bytes.Buffer
		_, err := l.Export(t.Context(), &file)
		require.NoError(t, err)
		var collection struct {
			Features []layer.Feature `json:"features"`
		}
		require.NoError(t, jsoncodec.Unmarshal(file.Bytes(), &collection))
		var actual []string
		for _, feature := range collection.Features {
			actual = append(actual, feature.ID)
		}
		require.Equal(t, expected, actual)
	}
	requireExported()

	oversized := faultproxy.RewriteBody(func(body []byte) []byte { return append(body, bytes.Repeat([]byte(" "), 33<<20)...) })
	sizes := make(chan int, 100)
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		var search elastic.Search
		assert.NoError(t, jsoncodec.Unmarshal(request.Body, &search))
		sizes <- search.Size
		if len(sizes) == 1 {
			return oversized
		}
		return faultproxy.Pass()
	})
	requireExported()
	assert.Greater(t, <-sizes, <-sizes, "the second request has a smaller page size")

	proxy.SetHook(faultproxy.ApplyToFirst(1, "_search", faultproxy.DropRequest()))
	var file bytes.Buffer
	_, err := l.Export(t.Context(), &file)
	assert.Error(t, err)
	assert.False(t, jsontext.Value(file.Bytes()).IsValid())
}
