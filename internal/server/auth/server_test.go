package auth

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

// testServer is a web app behind a Middleware, with a client that keeps cookies and does not follow redirects.
type testServer struct {
	t           *testing.T
	url         string
	middleware  *Middleware
	client      *http.Client
	clockOffset atomic.Int64 // Added to the middleware's clock.
	lastURL     atomic.Value // The last URL, as an access log would record it.
}

// startServer uses a store without indices, so no session is revoked.
func startServer(t *testing.T, web config.Web) *testServer {
	t.Helper()
	return startNode(t, web, store.New(testutil.NewClient(t), store.Options{Prefix: "auth-never-migrated"}))
}

func startNode(t *testing.T, web config.Web, states *store.Store) *testServer {
	t.Helper()
	if web.Listen == "" {
		web.Listen = "127.0.0.1:0"
	}
	s := &testServer{t: t, middleware: New(&config.Config{Web: web}, states.State, slog.New(slog.DiscardHandler))}
	s.middleware.now = func() time.Time { return time.Now().Add(time.Duration(s.clockOffset.Load())) }
	echoPrincipal := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		w.Header().Set("Form", r.Form.Encode())
		_ = jsoncodec.WriteLine(w, access.PrincipalFromContext(r.Context()))
	})
	teapot := func(w http.ResponseWriter, _ *http.Request, _ *httpjson.Error) { w.WriteHeader(http.StatusTeapot) }
	mux := http.NewServeMux()
	mux.Handle("/me", s.middleware.RequireSignIn(echoPrincipal))
	mux.Handle("/write", s.middleware.RequireSignIn(RequireWrite(echoPrincipal)))
	mux.Handle("/pause", s.middleware.RequireSignIn(RequireRole(access.RoleOperator, echoPrincipal)))
	mux.Handle("/layer", s.middleware.RequireSignInOrTokenParameter(echoPrincipal, httpjson.WriteProblem))
	mux.Handle("/own-errors", s.middleware.RequireSignInOrTokenParameter(RequireRole("unassigned-role", echoPrincipal), teapot))
	mounted := s.middleware.Mount(mux)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mounted.ServeHTTP(w, r)
		s.lastURL.Store(r.RequestURI + " " + r.URL.String())
	}))
	t.Cleanup(server.Close)
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	s.url = server.URL + web.ContextPath
	s.client = &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return s
}

type testResponse struct {
	status    int
	header    http.Header
	body      string
	principal access.Principal
}

func (result testResponse) getLocation() string { return result.header.Get("Location") }

var pageHeaders = []string{"User-Agent", "Mozilla/5.0", "Accept", "text/html"}

func (s *testServer) get(path string, headers ...string) testResponse {
	return s.sendRequest(http.MethodGet, s.url+path, "", headers...)
}

func (s *testServer) post(path, form string, headers ...string) testResponse {
	return s.sendRequest(http.MethodPost, s.url+path, form, append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (s *testServer) sendRequest(method, address, body string, headers ...string) testResponse {
	request, err := http.NewRequestWithContext(s.t.Context(), method, address, strings.NewReader(body))
	require.NoError(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	result := testResponse{status: response.StatusCode, header: response.Header, body: string(responseBody)}
	_ = jsoncodec.Unmarshal(responseBody, &result.principal) // Other responses contain no principal.
	return result
}

func (s *testServer) getCookies() []*http.Cookie { return s.client.Jar.Cookies(s.getHomeURL()) }

func (s *testServer) getHomeURL() *url.URL {
	homeURL, err := url.Parse(s.url + "/")
	require.NoError(s.t, err)
	return homeURL
}

func newUser(t *testing.T, name, password string, roles ...string) config.User {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	return config.User{Name: name, PasswordHash: config.Secret(hash), Roles: roles}
}
