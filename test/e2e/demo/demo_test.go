package demo

import (
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

func TestDemo_RunsEveryJobAndStopsItsServers(t *testing.T) {
	// The environment's variables name another cluster and another Temporal, and the demo must ignore them.
	env := testenv.New(t)
	env.Run(2, "demo", "--elasticsearch", env.Client.URL())
	demo := env.WithEnv("TIDEMARK_CONFIG", "absent.yml").Start("demo")
	require.Eventually(t, func() bool { return strings.Contains(demo.Stdout.String(), "wells.geojson") }, 5*time.Minute, time.Second)
	output := demo.Stdout.String()
	for _, pattern := range []string{
		`Imported [\d,]+ records from 3 partitions .* 0 rejected`,
		`Archived \d+ instances`,
		`: 0 documents were missing or differed`,
		`wells: 2,500 records in 3 batches \(2 of 1,005, 1 of 490\)`,
		`\d+ in tidemark-instances-v1_\d{4}-\d\d-\d\d`,
	} {
		assert.Regexp(t, pattern, output)
	}
	exportedCount := regexp.MustCompile(`exported ([\d,]+) records`).FindStringSubmatch(output)[1]
	assert.Contains(t, output, "Imported "+exportedCount+" records")
	var addresses []string
	for _, match := range regexp.MustCompile(`http://(127.0.0.1:\d+)[^\s']*`).FindAllStringSubmatch(output, -1) {
		response, err := http.Get(match[0])
		require.NoError(t, err)
		assert.Equal(t, http.StatusOK, response.StatusCode, match[0])
		response.Body.Close()
		addresses = append(addresses, match[1])
	}
	require.Len(t, addresses, 3)

	secondShell := env.WithEnv()
	secondShell.Env = map[string]string{"TIDEMARK_DATADIR": env.Env["TIDEMARK_DATADIR"]}
	configFile := regexp.MustCompile(`--config (\S+)`).FindStringSubmatch(output)[1]
	secondShell.Run(0, "pause", "--config", configFile)
	assert.Contains(t, secondShell.ReadStatus("--config", configFile), "paused")
	secondShell.Run(0, "resume", "--elasticsearch", "http://"+addresses[2])
	assert.Contains(t, secondShell.Run(1, "pause", "--elasticsearch", env.Client.URL()).Stderr.String(), "nothing is running", "a command for another cluster")

	demo.Kill()
	env.WaitUntil(func(t *assert.CollectT) {
		for _, address := range addresses {
			connection, err := net.Dial("tcp", address)
			if !assert.Error(t, err, address) {
				connection.Close()
			}
		}
	})
}

func TestDemo_InterruptedDuringStartup(t *testing.T) {
	demo := testenv.New(t).Start("demo")
	demo.WaitForLog(" ...") // The demo is installing or starting its first server.
	assert.Equal(t, 1, demo.Stop())
	assert.Contains(t, demo.Stderr.String(), "tidemark: interrupted\n")
}

func TestCompletion_UnknownShell(t *testing.T) {
	env := testenv.New(t)
	assert.Contains(t, env.Run(0, "completion", "bash").Stdout.String(), "__start_tidemark")
	assert.Empty(t, env.Run(2, "completion", "bsah").Stdout.String())
}
