package upgrade

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// apiClient calls a service's HTTP APIs as the local user, without sign-in.
type apiClient struct{ rootURL string }

type task struct {
	ID                   string `json:"id"`
	State                string `json:"taskState"`
	Assignee             string `json:"assignee"`
	FormID               string `json:"formId"`
	ProcessDefinitionKey string `json:"processDefinitionKey"`
}

// sendRequest sends a request such as "GET /v1/tasks/1", requires a 2xx status, and returns the response body.
func (c apiClient) sendRequest(t require.TestingT, requestLine, body string) []byte {
	method, path, _ := strings.Cut(requestLine, " ")
	request, err := http.NewRequest(method, c.rootURL+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, 2, response.StatusCode/100, "%s: %s: %s", requestLine, response.Status, content)
	return content
}

func (c apiClient) fetchJSON[T any](t require.TestingT, requestLine, body string) (value T) {
	require.NoError(t, jsoncodec.Unmarshal(c.sendRequest(t, requestLine, body), &value), requestLine)
	return value
}

func (c apiClient) searchTasks(t require.TestingT, query string) []task {
	return c.fetchJSON[[]task](t, "POST /v1/tasks/search", query)
}

// snapshot holds decoded responses by request line.
type snapshot = map[string]any

// readSnapshot reads every task with its variables, drafts, history and form, and the features of the layer.
func (c apiClient) readSnapshot(t *testing.T) snapshot {
	responses := snapshot{}
	addResponse := func(requestLine, body string) { responses[requestLine] = c.fetchJSON[any](t, requestLine, body) }
	addResponse("POST /v1/tasks/search", allTasksQuery)
	for _, found := range c.searchTasks(t, allTasksQuery) {
		addResponse("GET /v1/tasks/"+found.ID, "")
		addResponse("POST /v1/tasks/"+found.ID+"/variables/search", "{}")
		addResponse("GET /v1/internal/tasks/"+found.ID+"/history", "")
		if found.FormID != "" {
			addResponse("GET /v1/forms/"+found.FormID+"?processDefinitionKey="+found.ProcessDefinitionKey, "")
		}
	}
	responses["features"] = c.readFeatures(t)
	return responses
}

// readFeatures omits the links and the timestamp of the response, which differ between two services.
func (c apiClient) readFeatures(t require.TestingT) []any {
	return c.fetchJSON[struct {
		Features []any `json:"features"`
	}](t, "GET /ogc/collections/wells/items?limit=1000", "").Features
}

// assertPreserved compares two decoded JSON values. Objects in actual may have additional members,
// so that a later version can extend its responses.
func assertPreserved(t *testing.T, path string, expected, actual any) {
	t.Helper()
	switch expected := expected.(type) {
	case map[string]any:
		actualObject, _ := actual.(map[string]any)
		for name, value := range expected {
			if assert.Contains(t, actualObject, name, path) {
				assertPreserved(t, path+" > "+name, value, actualObject[name])
			}
		}
	case []any:
		actualArray, isArray := actual.([]any)
		if assert.True(t, isArray, "%s is %v, expected an array", path, actual) && assert.Len(t, actualArray, len(expected), path) {
			for i, element := range expected {
				assertPreserved(t, path, element, actualArray[i])
			}
		}
	default:
		assert.Equal(t, expected, actual, path)
	}
}
