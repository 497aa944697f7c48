package osdu

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
)

// cursorPages are the responses of a cursor over five records with a limit of 2.
var cursorPages = []string{
	`{"results":[{"id":"a"},{"id":"b"}],"cursor":"next","totalCount":5}`,
	`{"results":[{"id":"c"},{"id":"d"}],"cursor":"next","totalCount":5}`,
	`{"results":[{"id":"e"}],"totalCount":5}`,
}

// newInMemoryClient returns a client whose searches are served by handle, and the number of searches so far.
// Unlike the simulator, the server uses no socket, so it works with synctest's clock.
func newInMemoryClient(t *testing.T, handle func(w http.ResponseWriter, searchIndex int)) (*Client, *atomic.Int32) {
	searchCount := new(atomic.Int32)
	server := httptest.NewTestServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			handle(w, int(searchCount.Add(1))-1)
		}
	}))
	t.Cleanup(synctest.Wait) // Cursors are released in the background.
	client := NewClient(config.OSDU{URL: "http://localhost"})
	client.http.Transport = server.Client().Transport
	return client, searchCount
}

func TestClient_RetriesOverloadWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		statuses := []int{http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusOK}
		client, _ := newInMemoryClient(t, func(w http.ResponseWriter, searchIndex int) {
			w.WriteHeader(statuses[searchIndex])
			_, _ = io.WriteString(w, cursorPages[0])
		})
		start := time.Now()
		count, err := client.Count(t.Context(), Selection{})
		require.NoError(t, err)
		assert.Equal(t, 5, count)
		assert.GreaterOrEqual(t, time.Since(start), 300*time.Millisecond)
	})
}

func TestReader_HonoursRetryAfterOnCursorRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := newInMemoryClient(t, func(w http.ResponseWriter, searchIndex int) {
			if searchIndex > 0 {
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			_, _ = io.WriteString(w, cursorPages[0])
		})
		start := time.Now()
		reader := client.NewReader(Selection{}, []Range{{}}, 2)
		defer reader.Close()
		_, err := reader.Next(t.Context(), 3)
		require.ErrorIs(t, err, ErrCursorLost)
		assert.GreaterOrEqual(t, time.Since(start), time.Second)
	})
}

func TestReader_WaitsForSlowPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, searchCount := newInMemoryClient(t, func(w http.ResponseWriter, searchIndex int) {
			if searchIndex == 1 {
				time.Sleep(45 * time.Second)
			}
			_, _ = io.WriteString(w, cursorPages[searchIndex])
		})
		reader := client.NewReader(Selection{}, []Range{{}}, 2)
		defer reader.Close()
		batch, err := reader.Next(t.Context(), 5)
		require.NoError(t, err)
		assert.Len(t, batch.Parts[0], 5)
		assert.EqualValues(t, len(cursorPages), searchCount.Load(), "the slow page must not be requested again")
	})
}

func TestReader_PrefetchesTwoPages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, searchCount := newInMemoryClient(t, func(w http.ResponseWriter, searchIndex int) {
			_, _ = io.WriteString(w, cursorPages[searchIndex])
		})
		reader := client.NewReader(Selection{}, []Range{{}}, 2)
		defer reader.Close()
		synctest.Wait()
		assert.EqualValues(t, 2, searchCount.Load())
	})
}
