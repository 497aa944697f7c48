package auth

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
)

const annLoginForm = "username=ann&password=right"

// countAttemptsUntilLimited returns the number of wrong passwords that were checked before status 429.
func (s *testServer) countAttemptsUntilLimited(name func(attempt int) string, headers func(attempt int) []string) (count int) {
	for ; count < 3*attemptsPerClient; count++ {
		if s.post("/api/login", "password=wrong&username="+name(count), headers(count)...).status == http.StatusTooManyRequests {
			break
		}
	}
	return count
}

func getAnnName(int) string { return "ann" }

func repeatHeaders(headers ...string) func(int) []string {
	return func(int) []string { return headers }
}

// obtainDeviceCookie signs in and returns the response's last cookie, which outlives the session.
func (s *testServer) obtainDeviceCookie(form string) []string {
	cookies := s.post("/api/login", form).header.Values("Set-Cookie")
	require.NotEmpty(s.t, cookies)
	deviceCookie, err := http.ParseSetCookie(cookies[len(cookies)-1])
	require.NoError(s.t, err)
	return []string{"Cookie", deviceCookie.Name + "=" + deviceCookie.Value}
}

// disableCookieJar lets one HTTP client simulate several clients at one address.
func disableCookieJar(s *testServer) *testServer {
	s.client.Jar = nil
	return s
}

func TestLogin_RateLimitIsPerBrowser(t *testing.T) {
	t.Parallel()
	web := config.Web{Users: []config.User{newUser(t, "ann", "right"), newUser(t, "bob", "his")}}
	before := disableCookieJar(startServer(t, web))
	annCookie, bobCookie := before.obtainDeviceCookie(annLoginForm), before.obtainDeviceCookie("username=bob&password=his")

	s := disableCookieJar(startServer(t, web)) // Simulates a restart without sessionSecret.
	s.countAttemptsUntilLimited(strconv.Itoa, repeatHeaders())
	s.countAttemptsUntilLimited(getAnnName, repeatHeaders())
	assert.Equal(t, 204, s.post("/api/login", annLoginForm, annCookie...).status)
	assert.Equal(t, 401, s.get("/me", annCookie...).status, "the device cookie does not authenticate")
	assert.Less(t, s.countAttemptsUntilLimited(getAnnName, repeatHeaders(annCookie...)), 2*attemptsPerName, "a device cookie has a rate limit too")

	s = disableCookieJar(startServer(t, web))
	s.countAttemptsUntilLimited(getAnnName, repeatHeaders())
	assert.Less(t, s.countAttemptsUntilLimited(getAnnName, repeatHeaders(bobCookie...)), attemptsPerName/2, "another user's device cookie")
	assert.Less(t, s.countAttemptsUntilLimited(getAnnName, repeatHeaders("Cookie", annCookie[1]+"A")), attemptsPerName/2, "an altered device cookie")

	s = disableCookieJar(startServer(t, config.Web{Users: []config.User{newUser(t, "ann", "new")}}))
	s.countAttemptsUntilLimited(getAnnName, repeatHeaders())
	assert.Less(t, s.countAttemptsUntilLimited(getAnnName, repeatHeaders(annCookie...)), attemptsPerName/2, "the device cookie of an old password")
}

func TestLogin_RateLimitIsPerProxyChain(t *testing.T) {
	t.Parallel()
	s := disableCookieJar(startServer(t, config.Web{Users: []config.User{newUser(t, "ann", "right")}}))
	apiHeaders := append(basicAuthHeader("ann", "right"), "X-Forwarded-For", "192.0.2.1")
	require.Equal(t, 200, s.get("/me", apiHeaders...).status)

	// The proxy appends the real address to the value that the client sent.
	buildForwardedHeader := func(attempt int) []string {
		return []string{"X-Forwarded-For", "192.0.2." + strconv.Itoa(attempt) + ", 198.51.100.7"}
	}
	assert.Less(t, s.countAttemptsUntilLimited(getAnnName, buildForwardedHeader), 2*attemptsPerName, "a new header value does not reset the limit")
	assert.Equal(t, 200, s.get("/me", apiHeaders...).status)
	assert.Less(t, s.countAttemptsUntilLimited(getAnnName, repeatHeaders(apiHeaders[2:]...)), 2*attemptsPerName)
}
