package layersync

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

func TestRefreshTokenStore_KeepsUnsavedTokenAfterLeaseExpiry(t *testing.T) {
	t.Parallel()
	client, proxy := testutil.NewProxiedClient(t)
	storage := store.New(client, store.Options{Prefix: testutil.NewIndexPrefix(t)})
	require.NoError(t, storage.Schema.Migrate(t.Context()))
	tokens := newRefreshTokenStore(storage.State, "first")
	tokens.leaseDuration = 500 * time.Millisecond
	require.ErrorContains(t, tokens.withLease(t.Context(), func(string) (string, error) {
		proxy.SetHook(func(faultproxy.Request) faultproxy.Action {
			return faultproxy.Respond(http.StatusServiceUnavailable, `{}`)
		})
		return "second", nil
	}), "save the OSDU refresh token")

	proxy.SetHook(nil)
	require.NoError(t, tokens.withLease(t.Context(), func(token string) (string, error) {
		assert.Equal(t, "second", token)
		return "", nil
	}))
}
