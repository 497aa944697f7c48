package server_test

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/server"
)

var discardLogger = slog.New(slog.DiscardHandler)

// newEchoHandler responds with name and the request's path.
func newEchoHandler(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, name+" "+r.URL.Path) })
}

func startServer(t *testing.T, web config.Web) *server.Server {
	web.Listen = "127.0.0.1:0"
	s, err := server.Listen(web, newEchoHandler("metrics"), discardLogger)
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	return s
}

func getURL(t *testing.T, url string) (int, string) {
	response, err := http.Get(url)
	if !assert.NoError(t, err) {
		return 0, ""
	}
	defer response.Body.Close()
	assert.Equal(t, "nosniff", response.Header.Get("X-Content-Type-Options"))
	assert.Contains(t, response.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
	body, err := io.ReadAll(response.Body)
	assert.NoError(t, err)
	return response.StatusCode, string(body)
}

func assertResponse(t *testing.T, url string, status int, body string) {
	t.Helper()
	actualStatus, actualBody := getURL(t, url)
	assert.Equal(t, status, actualStatus, url)
	assert.Contains(t, actualBody, body, url)
}

func bindFreePort(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func TestProbes_BeforeAndAfterSetHandlers(t *testing.T) {
	s := startServer(t, config.Web{})
	assertResponse(t, s.URL+"/healthz", 200, `{"status":"UP"}`)
	assertResponse(t, s.URL+"/actuator/health/liveness", 200, "UP")
	assertResponse(t, s.URL+"/metrics", 200, "metrics")
	assertResponse(t, s.URL+"/readyz", 503, "OUT_OF_SERVICE")
	assertResponse(t, s.URL+"/v1/tasks", 503, "starting")

	s.SetHandlers(server.Handlers{Management: newEchoHandler("management")})
	assertResponse(t, s.URL+"/readyz", 200, "UP")
	assertResponse(t, s.URL+"/actuator/backups", 200, "management /actuator/backups")
	assertResponse(t, s.URL+"/v1/tasks", 404, "no web app")
}

func TestListen_ContextPathAndManagementPort(t *testing.T) {
	free := bindFreePort(t)
	free.Close()
	s := startServer(t, config.Web{ContextPath: "/tasklist", Management: config.Management{Port: free.Addr().(*net.TCPAddr).Port, BasePath: "/manage"}})
	s.SetHandlers(server.Handlers{App: newEchoHandler("app"), Management: newEchoHandler("management")})
	web, management := strings.TrimSuffix(s.URL, "/tasklist"), "http://"+free.Addr().String()
	assert.Equal(t, management+"/manage", s.ManagementURL)

	for _, root := range []string{web, web + "/tasklist", management, management + "/tasklist", management + "/manage"} {
		assertResponse(t, root+"/actuator/health/readiness", 200, "UP")
		assertResponse(t, root+"/actuator/prometheus", 200, "metrics")
	}
	assertResponse(t, s.URL+"/v1/tasks", 200, "app /tasklist/v1/tasks")
	assertResponse(t, s.URL+"/actuator/backups", 200, "app ")
	assertResponse(t, s.ManagementURL+"/actuator/backups", 200, "management /actuator/backups")
	assertResponse(t, management+"/tasklist/v1/tasks", 404, "no web app")
}

func TestListen_PortInUse(t *testing.T) {
	usedAddress := bindFreePort(t).Addr().(*net.TCPAddr)
	_, err := server.Listen(config.Web{Listen: usedAddress.String()}, newEchoHandler(""), discardLogger)
	assert.ErrorContains(t, err, usedAddress.String())
	assert.ErrorContains(t, err, "tidemark.web.listen")
	_, err = server.Listen(config.Web{Listen: "127.0.0.1:0", Management: config.Management{Port: usedAddress.Port}}, newEchoHandler(""), discardLogger)
	assert.ErrorContains(t, err, "management.server.port")
}

func TestListen_RejectsOversizedHeaders(t *testing.T) {
	request, err := http.NewRequest(http.MethodGet, startServer(t, config.Web{}).URL+"/healthz", nil)
	require.NoError(t, err)
	request.Header.Set("Cookie", strings.Repeat("a", 140<<10))
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, response.StatusCode)
}

func TestStop_DrainsRequests(t *testing.T) {
	s := startServer(t, config.Web{})
	stopped := make(chan struct{})
	s.SetHandlers(server.Handlers{App: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		go func() {
			s.Stop()
			close(stopped)
		}()
		for { // Wait until Stop has closed the port.
			connection, err := net.Dial("tcp", r.Host)
			if err != nil {
				break
			}
			connection.Close()
			time.Sleep(10 * time.Millisecond)
		}
		newEchoHandler("finished").ServeHTTP(w, r)
	})})
	assertResponse(t, s.URL+"/slow", 200, "finished")
	<-stopped
}
