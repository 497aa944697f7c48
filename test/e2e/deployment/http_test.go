package deployment

import (
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
)

// sendRequest returns the response's status and body. headers are alternating names and values.
func sendRequest(t require.TestingT, method, url, body string, headers ...string) (int, string) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(content)
}

// requireStatus sends a request, requires that the response has expectedStatus, and returns its body.
func requireStatus(t require.TestingT, expectedStatus int, method, url, body string, headers ...string) string {
	actualStatus, content := sendRequest(t, method, url, body, headers...)
	require.Equal(t, expectedStatus, actualStatus, "%s %s: %.500s", method, url, content)
	return content
}
