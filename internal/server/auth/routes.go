package auth

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
)

// Paths of the sign-in endpoints, relative to the context path.
const (
	// loginPagePath accepts the path to return to as the parameter "next".
	loginPagePath     = "/login"
	loginPath         = "/api/login"
	logoutPath        = "/api/logout"
	providerLoginPath = "/login/provider"
	// callbackPath is the redirect URI that Identity registers for Tasklist.
	callbackPath = "/identity-callback"
)

const (
	maxLoginBodyBytes  = 16 << 10
	maxReturnPathBytes = 2000
)

type routeHandler func(http.ResponseWriter, *http.Request) error

func (m *Middleware) buildRoutes() map[string]routeHandler {
	routes := map[string]routeHandler{"GET " + loginPagePath: m.handleLoginPage}
	for _, prefix := range []string{"", "/tasklist"} {
		routes["POST "+prefix+loginPath] = m.handleLogin
		routes["POST "+prefix+logoutPath] = m.handleLogout
	}
	if m.provider.supportsLogin() {
		routes["GET "+providerLoginPath] = m.handleProviderLogin
		routes["GET "+callbackPath] = m.handleCallback
	}
	return routes
}

func (m *Middleware) serveRoute(handler routeHandler, w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	r.Body = http.MaxBytesReader(w, r.Body, maxLoginBodyBytes)
	err := m.checkPreconditions(r)
	if err == nil && m.crossOrigin.Check(r) != nil {
		err = errCrossOrigin
	}
	if err == nil {
		err = handler(w, r)
	}
	if err == nil {
		return
	}
	writer := httpjson.WriteProblem
	if isPageRequest(r) {
		writer = func(w http.ResponseWriter, r *http.Request, failure *httpjson.Error) {
			m.writeLoginPage(w, r, failure.Status, failure.Message)
		}
	}
	m.logCause(err)
	writeError(w, r, err, writer)
}

// supportsLogin reports whether a browser can sign in, with a password or at the provider.
func (m *Middleware) supportsLogin() bool { return len(m.web.Users) > 0 || m.provider.supportsLogin() }

func (m *Middleware) redirectToLogin(w http.ResponseWriter, r *http.Request) {
	path := loginPagePath
	if len(m.web.Users) == 0 {
		path = providerLoginPath
	}
	query := url.Values{"next": {m.web.ContextPath + r.URL.RequestURI()}}
	http.Redirect(w, r, m.web.ContextPath+path+"?"+query.Encode(), http.StatusFound)
}

// getReturnPath returns the parameter "next" if it is a path under the context path, and otherwise the home page.
func (m *Middleware) getReturnPath(r *http.Request) string {
	next, home := r.FormValue("next"), m.web.ContextPath+"/"
	if _, err := url.Parse(next); err != nil || len(next) > maxReturnPathBytes ||
		!strings.HasPrefix(next, home) || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		return home
	}
	return next
}

//go:embed login.html
var loginHTML string

var loginTemplate = template.Must(template.New("").Parse(loginHTML))

func (m *Middleware) handleLoginPage(w http.ResponseWriter, r *http.Request) error {
	if !m.web.IsSignInConfigured() {
		http.Redirect(w, r, m.getReturnPath(r), http.StatusFound)
	} else {
		m.writeLoginPage(w, r, http.StatusOK, "")
	}
	return nil
}

func (m *Middleware) writeLoginPage(w http.ResponseWriter, r *http.Request, status int, errorMessage string) {
	page := struct{ Error, Name, Next, LoginURL, ProviderURL string }{Error: errorMessage, Name: r.PostFormValue("username"), Next: m.getReturnPath(r)}
	if len(m.web.Users) > 0 {
		page.LoginURL = m.web.ContextPath + loginPath
	}
	if m.provider.supportsLogin() {
		page.ProviderURL = m.web.ContextPath + providerLoginPath
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	w.WriteHeader(status)
	_ = loginTemplate.Execute(w, page) // Fails only if the client has disconnected.
}

// handleLogin also reads the credentials from the query, where Camunda's Node client sends them.
// If no sign-in is configured it always succeeds, so that such clients still work.
func (m *Middleware) handleLogin(w http.ResponseWriter, r *http.Request) error {
	var s session
	if m.web.IsSignInConfigured() {
		password := cmp.Or(r.FormValue(passwordField), getQuerySecret(r, passwordField))
		principal, err := m.users.authenticate(r, r.FormValue("username"), password)
		if err != nil {
			return err
		}
		user, _ := m.users.findUser(principal.Name)
		s = session{User: user.Name, PasswordFingerprint: computeFingerprint(user.PasswordHash.Reveal())}
	}
	if err := m.startSession(w, r, s); err != nil {
		return err
	}
	// The device cookie is set after the session cookie, because some clients keep only the first.
	if user, exists := m.users.findUser(s.User); exists {
		m.cookies.setCookie(w, r, deviceCookie, signDeviceID(user, rand.Text()), int(deviceCookieLifetime.Seconds()))
	}
	if r.Form.Has("next") {
		http.Redirect(w, r, m.getReturnPath(r), http.StatusSeeOther)
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
	return nil
}

// handleLogout revokes the session. For a page request it also ends the session at the provider.
func (m *Middleware) handleLogout(w http.ResponseWriter, r *http.Request) (err error) {
	var s session
	if m.web.IsSignInConfigured() && m.cookies.readValue(r, sessionCookie, &s) {
		err = m.revocations.revokeSession(r.Context(), s)
	}
	m.cookies.deleteChunks(w, r, sessionCookie, 0)
	if isPageRequest(r) && s.Grant != nil && m.provider.supportsLogin() {
		// Redirect even if the revocation was not stored, or the provider would sign in the browser's next user.
		if logoutURL := m.provider.buildLogoutURL(); logoutURL != "" {
			m.logCause(err)
			http.Redirect(w, r, logoutURL, http.StatusSeeOther)
			return nil
		}
	}
	switch {
	case err != nil:
	case isPageRequest(r):
		http.Redirect(w, r, m.web.ContextPath+loginPagePath, http.StatusSeeOther)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// PublicURL returns the app's external URL, including the context path. Unless redirectRootUrl is set, it
// is derived from the request's headers, so a response that contains it must not be cached.
func (m *Middleware) PublicURL(r *http.Request) string {
	root := url.URL{Scheme: "http", Host: r.Host}
	if m.cookies.isHTTPS(r) {
		root.Scheme = "https"
	}
	configured := strings.TrimSuffix(m.web.Identity.RedirectRootURL, m.web.ContextPath)
	return cmp.Or(configured, root.String()) + m.web.ContextPath
}
