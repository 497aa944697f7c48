//go:build interop

package keycloak

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/tidemark-project/tidemark/internal/localserver"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/maven"
)

// secret is every password and client secret.
const secret = "a-secret-for-tests"

// keycloakServer is deployed as by Camunda's chart: browsers use a TLS proxy, and services connect directly.
type keycloakServer struct{ publicURL, backendURL string }

func startKeycloak(t *testing.T) keycloakServer {
	program, err := maven.InstallKeycloak(t.Context())
	require.NoError(t, err)
	backend := &url.URL{Scheme: "http", Host: "127.0.0.1:" + testutil.FindFreePort(t)}

	command := exec.Command(program, "start", "--optimized", "--cache=local", "--hostname-strict=false", "--proxy-headers=xforwarded",
		"--http-enabled=true", "--http-host=127.0.0.1", "--http-port="+backend.Port(),
		"--bootstrap-admin-client-id=administrator", "--bootstrap-admin-client-secret="+secret)
	command.Env = append(os.Environ(), "JAVA_OPTS_APPEND=-XX:TieredStopAtLevel=1")
	server := keycloakServer{backendURL: backend.String()}
	stop, err := localserver.StartServer(t.Context(), command, filepath.Join(t.TempDir(), "keycloak.log"), func(ctx context.Context) error {
		_, err := server.requestToken(ctx, "master", "administrator")
		return err
	})
	require.NoError(t, err)
	t.Cleanup(stop)

	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
		request.SetURL(backend)
		request.SetXForwarded()
	}})
	t.Cleanup(proxy.Close)
	// The web app is at 127.0.0.1, so the browser treats this host as another site.
	server.publicURL = strings.Replace(proxy.URL, "127.0.0.1", "localhost", 1)
	return server
}

func (s keycloakServer) requestToken(ctx context.Context, realm, clientID string) (*oauth2.Token, error) {
	credentials := clientcredentials.Config{
		ClientID: clientID, ClientSecret: secret, AuthStyle: oauth2.AuthStyleInHeader,
		TokenURL: s.backendURL + "/realms/" + realm + "/protocol/openid-connect/token",
	}
	return credentials.Token(ctx)
}

// sendAsClient sends a request with the token of clientID in realm.
func (s keycloakServer) sendAsClient(t *testing.T, realm, clientID, method, address, body string) (status int, responseBody string) {
	token, err := s.requestToken(t.Context(), realm, clientID)
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	token.SetAuthHeader(request)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func (s keycloakServer) sendAdminRequest(t *testing.T, method, path, body string) {
	status, response := s.sendAsClient(t, "master", "administrator", method, s.backendURL+"/admin/realms"+path, body)
	require.Less(t, status, http.StatusMultipleChoices, response)
}

// createRealm creates a realm with the claims that Camunda Identity configures.
func (s keycloakServer) createRealm(t *testing.T, realm, frontendURL, appURL string) {
	template, err := os.ReadFile("testdata/realm.json")
	require.NoError(t, err)
	placeholders := strings.NewReplacer("${REALM}", realm, "${FRONTEND_URL}", frontendURL, "${APP_URL}", appURL, "${SECRET}", secret)
	s.sendAdminRequest(t, http.MethodPost, "", placeholders.Replace(string(template)))
}
