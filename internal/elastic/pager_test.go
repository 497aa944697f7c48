package elastic_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

func TestPager_AdaptsToDocumentSizeAndResultWindow(t *testing.T) {
	pager := elastic.NewPager(64, 1000, 10_000)
	fetch := func(documentBytes int) (sizes []int) {
		require.NoError(t, pager.Fetch(func(size, maxBytes int) (int, error) {
			sizes = append(sizes, size)
			if size > 100 {
				return 0, &elastic.Error{Status: http.StatusBadRequest, Cause: &elastic.Cause{Reason: "from + size must be less than or equal to: [100]"}}
			}
			if size*documentBytes > maxBytes {
				return 0, elastic.ErrResponseTooLarge
			}
			return size * documentBytes, nil
		}))
		return sizes
	}
	assert.Equal(t, []int{64, 16, 4, 1}, fetch(20_000), "a single document is exempt from the limit")
	for _, expected := range [][]int{{1}, {4}, {16}, {64}, {256, 100}, {100}} {
		assert.Equal(t, expected, fetch(1))
	}
}
