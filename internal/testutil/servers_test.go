package testutil

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func requestStatus(t *testing.T, method, path, body string) int {
	t.Helper()
	request, err := http.NewRequest(method, ClusterURL(t)+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: requestTimeout}).Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestNewIndexPrefix_DeletesOnlyOwnIndicesAndTemplates(t *testing.T) {
	otherIndex := "/" + NewIndexPrefix(t) + "-kept"
	require.Equal(t, http.StatusOK, requestStatus(t, http.MethodPut, otherIndex, `{}`))

	var created map[string]string
	t.Run("create", func(t *testing.T) {
		prefix := NewIndexPrefix(t)
		created = map[string]string{
			"/" + prefix + "-hidden":                `{"settings":{"index.hidden":true}}`,
			"/_index_template/" + prefix + "-a":     `{"index_patterns":["` + prefix + `-a*"]}`,
			"/_template/" + prefix + "-b":           `{"index_patterns":["` + prefix + `-b*"]}`,
			"/_component_template/" + prefix + "-c": `{"template":{}}`,
		}
		for path, body := range created {
			require.Equal(t, http.StatusOK, requestStatus(t, http.MethodPut, path, body), path)
		}
	})
	for path := range created {
		assert.Equal(t, http.StatusNotFound, requestStatus(t, http.MethodGet, path, ""), path)
	}
	assert.Equal(t, http.StatusOK, requestStatus(t, http.MethodGet, otherIndex, ""))
}

func TestTemporalCLI_ReachesSharedServer(t *testing.T) {
	output, err := exec.Command(TemporalCLI(t), "operator", "cluster", "health", "--address", TemporalAddress(t)).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "SERVING")
}
