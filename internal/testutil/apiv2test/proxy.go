package apiv2test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/server/apiv2"
)

// validatingProxy validates the service's responses against the OpenAPI document, and records which operations succeeded.
type validatingProxy struct {
	t         *testing.T
	url       string
	spec      *openapi3.T
	router    routers.Router
	succeeded sync.Map
}

func startValidatingProxy(t *testing.T, serviceURL string) *validatingProxy {
	target, err := url.Parse(serviceURL)
	require.NoError(t, err)
	p := &validatingProxy{t: t}
	p.spec, err = openapi3.NewLoader().LoadFromData(apiv2.OpenAPI)
	require.NoError(t, err)
	p.spec.Servers = nil
	p.router, err = legacy.NewRouter(p.spec)
	require.NoError(t, err)
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, ModifyResponse: p.validateResponse})
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *validatingProxy) validateResponse(response *http.Response) error {
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	_ = response.Body.Close() // It has been read completely.
	response.Body = io.NopCloser(bytes.NewReader(body))
	request := response.Request
	route, _, err := p.router.FindRoute(request)
	if err != nil {
		assert.Equal(p.t, http.StatusNotFound, response.StatusCode, "%s %s is not in the OpenAPI document", request.Method, request.URL.Path)
		return nil
	}
	assert.NoError(p.t, openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}), "%s %s", request.Method, request.URL.Path)
	if response.StatusCode < http.StatusMultipleChoices {
		p.succeeded.Store(route.Operation.OperationID, true)
	}
	return nil
}

func (p *validatingProxy) listUnusedOperations() (ids []string) {
	for _, item := range p.spec.Paths.Map() {
		for _, operation := range item.Operations() {
			if _, isUsed := p.succeeded.Load(operation.OperationID); !isUsed {
				ids = append(ids, operation.OperationID)
			}
		}
	}
	return ids
}
