package ui

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func getFile(name string, headers ...string) *httptest.ResponseRecorder {
	request, recorder := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	request.SetPathValue("file", name)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	newStaticHandler().ServeHTTP(recorder, request)
	return recorder
}

func TestStaticHandler_GzipAndETag(t *testing.T) {
	const name = "lib/preact/preact.mjs"
	first := getFile(name, "Accept-Encoding", "gzip")
	assert.Equal(t, "gzip", first.Header().Get("Content-Encoding"))
	assert.Contains(t, first.Header().Get("Content-Type"), "javascript")
	etag := first.Header().Get("ETag")
	assert.Equal(t, http.StatusNotModified, getFile(name, "If-None-Match", etag).Code)
	assert.Equal(t, http.StatusOK, getFile("shell/main.js", "If-None-Match", etag).Code)
}

func TestStaticHandler_NotFound(t *testing.T) {
	for _, name := range []string{"", "lib", "lib/", "missing.js"} {
		assert.Equal(t, http.StatusNotFound, getFile(name).Code, name)
	}
}
