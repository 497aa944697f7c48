package reference_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
)

func TestReadDocuments_BeyondResultWindow(t *testing.T) {
	client, prefix := testutil.NewClient(t), testutil.NewIndexPrefix(t)
	operations := slices.Repeat([]elastic.Operation{{Action: elastic.Index, Document: []byte("{}")}}, elastic.DefaultResultWindow+1)
	_, err := client.Bulk(t.Context(), elastic.BulkOptions{Index: prefix + "-task"}, operations)
	require.NoError(t, err)
	documents, err := reference.ReadDocuments(t.Context(), client, prefix)
	require.NoError(t, err)
	assert.Len(t, documents["task"], len(operations))
	assert.Empty(t, documents["form"])
}
