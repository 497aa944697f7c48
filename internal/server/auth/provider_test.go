package auth

import (
	"crypto/rand"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/storage/access"
)

func bearerHeader(token string) []string { return []string{"Authorization", "Bearer " + token} }

// authorizeAtProvider follows the redirects to the provider, and returns the callback URL that it redirects to.
func (s *testServer) authorizeAtProvider() string {
	start := s.get("/me?tab=1", pageHeaders...).getLocation()
	redirect := s.get(strings.TrimPrefix(start, s.middleware.web.ContextPath), pageHeaders...)
	require.Equal(s.t, 302, redirect.status, redirect.body)
	return s.sendRequest("GET", redirect.getLocation(), "").getLocation()
}

func TestBearer_Validation(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	s := startServer(t, issuer.getSettings())
	roles := object{"realm_access": object{"roles": []string{"operator"}}, "resource_access": object{"other": object{"roles": []string{"x"}}}}
	assert.Equal(t, access.Principal{
		Name: "ann", DisplayName: "Ann Lee", Roles: []string{"operator"}, APIUser: true, CanWrite: true, AllTenants: true, AllTasks: true,
	}, s.post("/pause", "", append(bearerHeader(issuer.signToken(roles)), "Sec-Fetch-Site", "cross-site")...).principal)

	for name, test := range map[string]struct {
		token    string
		expected int
	}{
		"back-end issuer":   {issuer.signToken(object{"iss": issuer.backend}), 200},
		"other issuer":      {issuer.signToken(object{"iss": "https://example.test"}), 401},
		"other audience":    {issuer.signToken(object{"aud": "operate-api"}), 401},
		"expired":           {issuer.signToken(object{"exp": time.Now().Add(-time.Hour).Unix()}), 401},
		"other key":         {issuer.signTokenWithKey(newKey(t)), 401},
		"unsigned":          {"eyJhbGciOiJub25lIn0." + strings.Split(issuer.signToken(), ".")[1] + ".", 401},
		"no JWT":            {"text", 401},
		"read only":         {issuer.signToken(object{"permissions": object{"tasklist-api": []string{"read:*"}}}), 403},
		"other permissions": {issuer.signToken(object{"permissions": object{"operate-api": []string{"write:*"}}}), 403},
		"flat permissions":  {issuer.signToken(object{"permissions": []string{"write:*"}}), 200},
	} {
		assert.Equal(t, test.expected, s.post("/write", "", bearerHeader(test.token)...).status, name)
	}

	shortLived := bearerHeader(issuer.signToken(object{"exp": time.Now().Add(45 * time.Second).Unix()}))
	assert.Equal(t, 200, s.get("/me", shortLived...).status)
	s.clockOffset.Store(int64(46 * time.Second))
	assert.Equal(t, 401, s.get("/me", shortLived...).status, "a cached token still expires")
}

func TestBearer_GroupsAndTenants(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	web := issuer.getSettings()
	web.MultiTenancy, web.UserAccessRestrictions = true, true
	s := startServer(t, web)
	assert.Equal(t, access.Principal{Name: "ann", DisplayName: "Ann Lee", Groups: []string{"accounting"}, Tenants: []string{"north"}, CanWrite: true},
		s.get("/me", bearerHeader(issuer.signToken())...).principal, "from Identity, and restricted although a bearer token is used")

	claimed := s.get("/me", bearerHeader(issuer.signToken(object{"groups": []string{"/sales"}, "tenants": "south"}))...).principal
	assert.Equal(t, []string{"sales"}, claimed.Groups)
	assert.Equal(t, []string{"south"}, claimed.Tenants)

	apiUser := s.get("/me", bearerHeader(issuer.signToken(object{"client_id": "Robot", "preferred_username": "service-account-robot"}))...).principal
	assert.True(t, apiUser.APIUser && apiUser.AllTasks && !apiUser.AllTenants)
	issuer.down.Store(true)
	assert.Equal(t, 503, s.get("/me", bearerHeader(issuer.signToken())...).status)
}

func TestBearer_OnlyMachineTokenIsAPIClient(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	s := startServer(t, issuer.getSettings())
	person := s.get("/me", bearerHeader(issuer.signToken(object{"roles": []string{access.RoleAPI}}))...).principal
	assert.True(t, person.APIUser)
	assert.False(t, person.CanAccessInstances())
	assert.True(t, s.get("/me", bearerHeader(issuer.signToken(object{"gty": "client-credentials"}))...).principal.CanAccessInstances())
}

func TestSupervisor_AccessesAllTasksOfItsTenants(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	web := issuer.getSettings()
	web.MultiTenancy, web.UserAccessRestrictions, web.Users = true, true, []config.User{newUser(t, "sue", "p", access.RoleSupervisor)}
	s := startServer(t, web)
	for _, header := range [][]string{basicAuthHeader("sue", "p"), bearerHeader(issuer.signToken(object{"roles": []string{access.RoleSupervisor}}))} {
		supervisor := s.get("/me", header...).principal
		assert.True(t, supervisor.AllTasks && supervisor.CanReassign())
		assert.False(t, supervisor.AllTenants || supervisor.CanActForOthers() || supervisor.CanAccessInstances())
	}
}

func TestBearer_TokenParameter(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	s, token := startServer(t, issuer.getSettings()), issuer.signToken()
	for _, response := range []testResponse{s.post("/layer", "f=json&token="+token+"&where=1%3D1"), s.get("/layer?f=json&token=" + token + "&where=1%3D1"),
		s.post("/layer", "f=json&access_token="+token+"&where=1%3D1"), s.get("/layer?f=json&access_token=" + token + "&where=1%3D1")} {
		assert.Equal(t, "ann", response.principal.Name)
		assert.Equal(t, "f=json&where=1%3D1", response.header.Get("Form"))
	}
	assert.NotContains(t, s.lastURL.Load(), token)
	assert.Equal(t, 401, s.get("/me?token="+token).status)
	assert.NotContains(t, s.lastURL.Load(), token)
}

func TestProvider_DownAtStartup(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	issuer.down.Store(true)
	discovering := startServer(t, issuer.getSettings())
	keysOnly := startServer(t, config.Web{Identity: config.Identity{JWTIssuerURL: issuer.public, JWKSetURL: issuer.backend + "/keys", Audience: "tasklist-api"}})
	assert.Equal(t, 503, discovering.get("/login/provider").status)
	for _, expected := range []int{503, 200} {
		assert.Equal(t, expected, discovering.get("/me", bearerHeader(issuer.signToken())...).status)
		assert.Equal(t, expected, keysOnly.get("/me", bearerHeader(issuer.signToken())...).status)
		issuer.down.Store(false)
	}
}

func TestProvider_LoginAndLogout(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	web := issuer.getSettings()
	web.ContextPath = "/tasklist"
	s := startServer(t, web)
	groups := make([]string, 250) // Too many for one cookie.
	for n := range groups {
		groups[n] = rand.Text()
	}
	issuer.accessTokenClaims.Store(object{"groups": groups})

	callbackURL, otherTab := s.authorizeAtProvider(), s.authorizeAtProvider()
	assert.True(t, strings.HasPrefix(callbackURL, s.url+"/identity-callback?"), callbackURL)
	assert.Equal(t, "/tasklist/me?tab=1", s.sendRequest("GET", callbackURL, "").getLocation())
	assert.Equal(t, 303, s.sendRequest("GET", otherTab, "").status)
	assert.Equal(t, 401, s.sendRequest("GET", callbackURL, "").status, "used already")
	expected := access.Principal{Name: "ann", DisplayName: "Ann Lee", Groups: groups, CanWrite: true, AllTenants: true, AllTasks: true}
	assert.Equal(t, expected, s.get("/me").principal)

	otherNode := startServer(t, web)
	otherNode.client = s.client
	assert.Equal(t, expected, otherNode.get("/me").principal)
	web.UserAccessRestrictions = true
	stricter := startServer(t, web)
	stricter.client = s.client
	assert.Equal(t, 401, stricter.get("/me").status)

	assert.Equal(t, issuer.public+"/logout?client_id=tasklist", s.post("/api/logout", "", pageHeaders...).getLocation())
	assert.Empty(t, s.getCookies())
}

func TestCallback_RejectsMismatchedLogin(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	s, otherBrowser := startServer(t, issuer.getSettings()), startServer(t, issuer.getSettings())
	assert.Contains(t, otherBrowser.sendRequest("GET", s.authorizeAtProvider(), "").body, "another browser")

	first, err := url.Parse(s.authorizeAtProvider())
	require.NoError(t, err)
	_, secondState, _ := strings.Cut(s.authorizeAtProvider(), "state=")
	assert.Contains(t, s.get("/identity-callback?code="+first.Query().Get("code")+"&state="+secondState).body, "invalid_grant")

	issuer.idTokenClaims.Store(object{"nonce": "other"})
	assert.Contains(t, s.sendRequest("GET", s.authorizeAtProvider(), "").body, "another sign-in")
	issuer.idTokenClaims.Store(object{})
	issuer.accessTokenClaims.Store(object{"permissions": object{}})
	assert.Equal(t, 403, s.sendRequest("GET", s.authorizeAtProvider(), "").status)
	assert.Equal(t, 401, s.get("/me").status)
}

func TestSession_RenewsGrant(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	s := startServer(t, issuer.getSettings())
	require.Equal(t, 303, s.sendRequest("GET", s.authorizeAtProvider(), "").status)
	issuer.accessTokenClaims.Store(object{"roles": []string{"operator"}})
	assert.Equal(t, 403, s.get("/pause").status)

	s.clockOffset.Add(int64(6 * time.Minute))
	issuer.down.Store(true)
	assert.Equal(t, 503, s.get("/me").status)
	issuer.down.Store(false)
	var requests sync.WaitGroup
	for range 8 {
		requests.Go(func() { assert.Equal(t, 200, s.get("/pause").status) })
	}
	requests.Wait()

	issuer.refreshTokens.Clear()
	s.clockOffset.Add(int64(6 * time.Minute))
	assert.Equal(t, 401, s.get("/me").status)
}

func TestSession_ShortLifetimeWithoutRefreshToken(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	issuer.omitRefreshToken.Store(true)
	s := startServer(t, issuer.getSettings())
	require.Equal(t, 303, s.sendRequest("GET", s.authorizeAtProvider(), "").status)
	s.clockOffset.Store(int64(30 * time.Minute))
	assert.Equal(t, 200, s.get("/me").status)
	s.clockOffset.Store(int64(61 * time.Minute))
	assert.Equal(t, 401, s.get("/me").status)
}

func TestCallbackURL(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	for _, root := range []string{"https://work.example.test", "https://work.example.test/tasklist"} {
		web := issuer.getSettings()
		web.ContextPath, web.Identity.RedirectRootURL = "/tasklist", root
		assert.Contains(t, startServer(t, web).get("/login/provider").getLocation(), url.QueryEscape("https://work.example.test/tasklist/identity-callback"))
	}
}
