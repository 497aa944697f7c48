package auth

import (
	"cmp"
	"crypto/hmac"
	"net/http"
	"net/netip"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/tidemark-project/tidemark/internal/config"
)

const (
	// deviceCookie identifies a browser that has signed in before. It does not authenticate.
	deviceCookie         = "TIDEMARK-BROWSER"
	deviceCookieLifetime = 365 * 24 * time.Hour
)

// identifyClient returns the rate-limit key for a login attempt as name. Behind a proxy all clients share one
// address, so a client that has signed in as name before gets its own key, which others cannot exhaust: a browser
// by its device cookie, and a program by its X-Forwarded-For chain. Obtaining either requires the password.
func (d *userDirectory) identifyClient(r *http.Request, name string) string {
	if cookie, err := r.Cookie(deviceCookie); err == nil {
		deviceID, _, _ := strings.Cut(cookie.Value, ".")
		user, exists := d.findUser(name)
		if hmac.Equal([]byte(cookie.Value), []byte(signDeviceID(user, deviceID))) && exists {
			return deviceID
		}
	}
	if chain := d.hashProxyChain(r, name); d.knownProxyChains.Contains(chain) {
		return chain
	}
	return getClientAddress(r)
}

// hashProxyChain returns "" if r has no X-Forwarded-For. The header can be forged, so it is trusted only after a successful login.
func (d *userDirectory) hashProxyChain(r *http.Request, name string) string {
	forwarded := r.Header.Values("X-Forwarded-For")
	if len(forwarded) == 0 {
		return ""
	}
	return computeHMAC(d.hmacKey, name, getClientAddress(r)+" for "+strings.Join(forwarded, ","))
}

// getClientAddress ignores proxy headers, and treats an IPv6 /64 network as one client.
func getClientAddress(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	address := peer.Addr().Unmap()
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

// signDeviceID uses the password hash as its key, so that the value is valid on every node and after a restart without sessionSecret.
func signDeviceID(user config.User, deviceID string) string {
	return deviceID + "." + computeHMAC([]byte(user.PasswordHash.Reveal()), user.Name, deviceID)
}

// keyedLimiter is a token bucket for each key.
type keyedLimiter struct {
	perMinute int
	limiters  *lru.Cache[string, *rate.Limiter]
}

func newKeyedLimiter(perMinute int) *keyedLimiter {
	return &keyedLimiter{perMinute, newLRU[*rate.Limiter]()}
}

func (l *keyedLimiter) isExhausted(key string) bool {
	limiter, ok := l.limiters.Get(key)
	return ok && limiter.Tokens() < 1
}

// takeToken consumes a token of key, and reports whether one was available.
func (l *keyedLimiter) takeToken(key string) bool {
	limiter := rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
	existing, _, _ := l.limiters.PeekOrAdd(key, limiter)
	return cmp.Or(existing, limiter).Allow()
}
