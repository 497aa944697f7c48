package auth

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

// The tests of other packages load the shared cluster.
func init() { checkTimeout = time.Minute }

func TestLogout_AppliesToAllNodes(t *testing.T) {
	t.Parallel()
	client, proxy := testutil.NewProxiedClient(t)
	states := store.New(client, store.Options{Prefix: testutil.NewIndexPrefix(t)})
	require.NoError(t, states.Schema.Migrate(t.Context()))

	web := config.Web{SessionSecret: config.Secret(strings.Repeat("s", 32)), Users: []config.User{newUser(t, "ann", "right")}}
	newNode := func() *testServer {
		node := startNode(t, web, states)
		node.client.Jar = nil
		return node
	}
	first, second := newNode(), newNode()
	signIn := func() []string {
		cookie, _, _ := strings.Cut(first.post("/api/login", "username=ann&password=right").header.Get("Set-Cookie"), ";")
		return []string{"Cookie", cookie}
	}
	activeCookie, revokedCookies := signIn(), [][]string{signIn(), signIn(), signIn()}
	var logouts sync.WaitGroup
	for _, cookie := range revokedCookies {
		require.Equal(t, 200, second.get("/me", cookie...).status)
		logouts.Go(func() {
			response := first.post("/api/logout", "", cookie...)
			assert.Equal(t, 204, response.status)
			assert.Contains(t, response.header.Get("Set-Cookie"), "Max-Age=0")
		})
	}
	logouts.Wait()
	second.clockOffset.Add(int64(recheckInterval))
	for name, node := range map[string]*testServer{"the same node": first, "another": second, "a restarted one": newNode()} {
		for _, cookie := range revokedCookies {
			assert.Equal(t, 401, node.get("/me", cookie...).status, name)
		}
		assert.Equal(t, 200, node.get("/me", activeCookie...).status, name)
	}

	frozenNode, frozenTime := newNode(), time.Now()
	frozenNode.middleware.now = func() time.Time { return frozenTime }
	var requests atomic.Int32
	proxy.SetHook(func(faultproxy.Request) faultproxy.Action {
		requests.Add(1)
		return faultproxy.Pass()
	})
	for range 5 {
		assert.Equal(t, 200, frozenNode.get("/me", activeCookie...).status)
	}
	assert.EqualValues(t, 1, requests.Load(), "requests within recheckInterval share one read")

	proxy.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.DropRequest() })
	second.clockOffset.Add(int64(recheckInterval))
	assert.Equal(t, 200, second.get("/me", activeCookie...).status, "a known session stays valid during an outage")
	assert.Equal(t, 200, first.get("/me", signIn()...).status)
	assert.Equal(t, 401, second.get("/me", revokedCookies[0]...).status)
	assert.Equal(t, 503, newNode().get("/me", revokedCookies[0]...).status)
	assert.Contains(t, first.post("/api/logout", "", activeCookie...).body, "could not record it")
	assert.Equal(t, 401, first.get("/me", activeCookie...).status)
}

func TestRevocationList_BoundedWithoutLosingRevocations(t *testing.T) {
	list, now := revocationList{Expiries: map[string]time.Time{}}, time.Now()
	newSession := func(n int) session {
		return session{ID: strconv.Itoa(n), Expiry: now.Add(time.Duration(n+1) * time.Second)}
	}
	const count = 3 * maxRevocationsPerUser
	for n := range count {
		list.addSession(newSession(n), now)
	}
	assert.Len(t, list.Expiries, maxRevocationsPerUser)
	for n := range count + 1 {
		require.Equal(t, n < count, list.containsSession(newSession(n)), n)
	}
	list.addSession(newSession(2*count), newSession(count).Expiry)
	assert.Len(t, list.Expiries, 1, "expired sessions are removed")
}
