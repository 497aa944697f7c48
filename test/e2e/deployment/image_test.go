//go:build unix

package deployment

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/tidemark-project/tidemark/internal/config"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

// imageUID is the image's user id. If the tests run as root, the container's command runs under it.
const imageUID = 65532

func readRepositoryFile(t *testing.T, path string) string {
	content, err := os.ReadFile(filepath.Join("..", "..", "..", path))
	require.NoError(t, err)
	return string(content)
}

// readInstruction returns the arguments of the Dockerfile's only instruction called name.
func readInstruction(t *testing.T, name string) string {
	matches := regexp.MustCompile(`(?m)^`+name+` (.*)$`).FindAllStringSubmatch(readRepositoryFile(t, "Dockerfile"), -1)
	require.Len(t, matches, 1)
	return matches[0][1]
}

// container simulates a container of the image: the binary on PATH, only the Dockerfile's variables,
// and an unprivileged user with no writable directory. Its paths are under root.
type container struct {
	env                   *testenv.Environment
	root                  string
	environ               []string
	webURL, managementURL string
}

func newContainer(t *testing.T, variables ...string) *container {
	t.Parallel()
	root, err := os.MkdirTemp("", "tidemark-image-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(root)) })
	require.NoError(t, os.Chmod(root, 0o755))
	require.NoError(t, exec.Command("install", "-m", "755", testutil.BuildBinary(t), root).Run())
	require.Equal(t, strconv.Itoa(imageUID)+":"+strconv.Itoa(imageUID), readInstruction(t, "USER"))

	c := &container{env: testenv.New(t), root: root}
	c.environ = append(strings.Fields(readInstruction(t, "ENV")), "PATH="+root+":/usr/bin:/bin", "HOME=/parent", "TMPDIR=/parent")
	c.environ = append(c.environ, variables...)
	c.environ = append(c.environ, config.PathVariable+"="+filepath.Join(root, c.getVariable(config.PathVariable)))
	require.NoError(t, os.MkdirAll(c.getVariable(config.PathVariable), 0o755))

	delete(c.env.Env, "TIDEMARK_WEB_LISTEN")
	delete(c.env.Env, "TIDEMARK_DATADIR")
	c.env.Env["CAMUNDA_TASKLIST_ZEEBEELASTICSEARCH_URL"] = c.env.Client.URL()
	c.env.Env["SERVER_PORT"], c.env.Env["MANAGEMENT_SERVER_PORT"] = "0", testutil.FindFreePort(t)
	for name, value := range c.env.Env {
		c.environ = append(c.environ, name+"="+value)
	}
	return c
}

func (c *container) getVariable(name string) (value string) {
	for _, variable := range c.environ {
		if rest, found := strings.CutPrefix(variable, name+"="); found {
			value = rest
		}
	}
	return value
}

// start returns once the readiness probe succeeds. stop sends SIGTERM, and requires exit code 0.
func (c *container) start(command []string, probe string) (log *testenv.Output, stop func()) {
	t, log := c.env.T, &testenv.Output{}
	process := exec.Command("/usr/bin/env", command...)
	process.Env, process.Dir, process.Stdout, process.Stderr = c.environ, "/", log, log
	if os.Geteuid() == 0 {
		process.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: imageUID, Gid: imageUID}}
	}
	require.NoError(t, process.Start())
	t.Cleanup(func() {
		_ = process.Process.Kill() // It has usually exited already.
		if t.Failed() {
			t.Log(log)
		}
	})
	c.managementURL = "http://127.0.0.1:" + c.env.Env["MANAGEMENT_SERVER_PORT"]
	c.env.WaitUntil(func(t *assert.CollectT) {
		assert.Equal(t, `{"status":"UP"}`, requireStatus(t, 200, "GET", c.managementURL+probe, ""))
	})
	c.webURL = regexp.MustCompile(`msg=listening url=(\S+)`).FindStringSubmatch(log.String())[1]
	return log, func() {
		require.NoError(t, process.Process.Signal(syscall.SIGTERM))
		defer time.AfterFunc(testenv.Timeout, func() { _ = process.Process.Kill() }).Stop()
		require.NoError(t, process.Wait())
	}
}

func TestImage_BecomesReadyWithChartSettings(t *testing.T) {
	// Keycloak, Identity and Zeebe are down, which must not prevent the pod from becoming ready.
	unavailable := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(unavailable.Close)
	serviceAddress := regexp.MustCompile(`camunda-[a-z-]+:\d+`)
	readFixture := func(name string) string {
		return serviceAddress.ReplaceAllString(readRepositoryFile(t, "internal/config/testdata/chart-8.7/"+name), unavailable.Listener.Addr().String())
	}
	c := newContainer(t, strings.Fields(readFixture("environment"))...)
	require.NoError(t, os.WriteFile(filepath.Join(c.root, "usr/local/tasklist/config/application.yaml"), []byte(readFixture("application.yaml")), 0o444))
	broker := c.env.NewBroker(zeebesim.Options{Seed: 1})
	c.env.ExportRecords(broker.StartInstances(3))

	var entrypoint, arguments []string
	require.NoError(t, jsoncodec.Unmarshal([]byte(readInstruction(t, "ENTRYPOINT")), &entrypoint))
	require.NoError(t, jsoncodec.Unmarshal([]byte(readInstruction(t, "CMD")), &arguments))
	log, stop := c.start(append(entrypoint, arguments...), "/tasklist/actuator/health/readiness")
	c.env.WaitForImport(broker)
	requireStatus(t, 200, "GET", c.managementURL+"/tasklist/actuator/health/liveness", "")
	assert.Contains(t, requireStatus(t, 200, "GET", c.managementURL+"/tasklist/actuator/prometheus", ""), "tidemark_")
	assert.Contains(t, requireStatus(t, 404, "GET", c.managementURL+"/tasklist/actuator/backups", ""), "backup.repositoryName")
	requireStatus(t, 404, "POST", c.managementURL+"/tasklist/v1/tasks/search", "{}")

	require.True(t, strings.HasSuffix(c.webURL, "/tasklist"))
	requireStatus(t, 200, "GET", c.webURL+"/actuator/health/readiness", "") // The chart for 8.5 probes this port.
	requireStatus(t, 401, "POST", c.webURL+"/v1/tasks/search", "{}")
	_, body := sendRequest(t, "GET", c.webURL+"/actuator/backups", "")
	assert.NotContains(t, body, "backup.repositoryName")
	stop()
	assert.NotRegexp(t, `secret-of|level=ERROR`, log.String())
}

func TestCompose_GeneratesAndKeepsPassword(t *testing.T) {
	var compose struct {
		Services struct {
			Tidemark struct {
				Entrypoint, Command []string
				Environment         map[string]string
			}
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(readRepositoryFile(t, "docker-compose.yml"), "$$", "$")), &compose))
	service := compose.Services.Tidemark
	var variables []string
	for name, value := range service.Environment {
		variables = append(variables, name+"="+value)
	}
	c := newContainer(t, variables...)
	require.NoError(t, os.Chmod(c.getVariable(config.PathVariable), 0o777)) // the volume
	command, passwordPathPattern := append(service.Entrypoint, service.Command...), regexp.MustCompile(`exec tidemark cat (\S+)\n`)

	log, stop := c.start(command, "/readyz")
	require.Regexp(t, passwordPathPattern, log.String())
	stored, err := os.ReadFile(passwordPathPattern.FindStringSubmatch(log.String())[1])
	require.NoError(t, err)
	password := strings.TrimSpace(string(stored))
	require.Len(t, password, 24)
	assert.NotContains(t, log.String(), password)
	requireStatus(t, 401, "POST", c.webURL+"/v1/tasks/search", "{}")
	requireStatus(t, 200, "POST", c.webURL+"/v1/tasks/search", "{}", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("admin:"+password)))
	login, err := http.PostForm(c.webURL+"/api/login", map[string][]string{"username": {"admin"}, "password": {password}})
	require.NoError(t, err)
	require.NoError(t, login.Body.Close())
	require.NotEmpty(t, login.Cookies())
	stop()

	_, stop = c.start(command, "/readyz")
	session := login.Cookies()[0]
	requireStatus(t, 200, "POST", c.webURL+"/v1/tasks/search", "{}", "Cookie", session.Name+"="+session.Value)
	stop()
}
