// Package faultproxy is a loopback HTTP reverse proxy that injects faults
// between a client and a real server, for tests, benchmarks and the soak test.
package faultproxy

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tidemark-project/tidemark/internal/concurrency"
)

// Request is the argument of a Hook, which must not modify it. Body is decompressed.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Header http.Header
	Body   []byte
}

// Response is a complete response, with an uncompressed body.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Hook selects the Action for one request. It is called concurrently.
type Hook func(Request) Action

// Proxy forwards every request unchanged until a Hook is set.
type Proxy struct {
	// URL replaces the target's URL.
	URL string

	target    string
	server    *httptest.Server
	transport *http.Transport
	hook      atomic.Pointer[Hook]
	cancel    context.CancelFunc
}

// Start serves plain HTTP in front of target.
func Start(target string) (*Proxy, error) { return startProxy(target, (*httptest.Server).Start) }

// StartTLS serves HTTPS in front of target, with a certificate for 127.0.0.1
// (not for "localhost") that CertificatePEM returns.
func StartTLS(target string) (*Proxy, error) { return startProxy(target, (*httptest.Server).StartTLS) }

func startProxy(target string, serve func(*httptest.Server)) (*Proxy, error) {
	if u, err := url.Parse(target); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, fmt.Errorf("fault proxy: target %q is not an http or https URL", target)
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Proxy{
		target:    strings.TrimSuffix(target, "/"),
		transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true},
		cancel:    cancel,
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serveHTTP))
	p.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	p.server.Config.ErrorLog = log.New(io.Discard, "", 0) // connection errors are intentional
	serve(p.server)
	p.URL = p.server.URL
	return p, nil
}

// SetHook applies hook to the requests that arrive later. A nil hook forwards all requests.
func (p *Proxy) SetHook(hook Hook) { p.hook.Store(&hook) }

// CertificatePEM returns the self-signed certificate of a proxy made by StartTLS.
func (p *Proxy) CertificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
}

// Close drops delayed and hanging requests and stops listening.
func (p *Proxy) Close() {
	p.cancel()
	p.server.Close()
	p.transport.CloseIdleConnections()
}

func (p *Proxy) serveHTTP(w http.ResponseWriter, r *http.Request) {
	response := p.handleRequest(r)
	if response == nil {
		panic(http.ErrAbortHandler) // makes net/http close the connection without a response
	}
	maps.Copy(w.Header(), response.Header)
	if r.Method != http.MethodHead {
		w.Header().Set("Content-Length", strconv.Itoa(len(response.Body)))
	}
	w.WriteHeader(response.Status)
	_, _ = w.Write(response.Body) // the client may have disconnected
}

// handleRequest returns nil if the connection must be closed. That includes an unreachable
// target, so that the client gets a connection error and not a 502.
func (p *Proxy) handleRequest(r *http.Request) *Response {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil
	}
	action := p.selectAction(r, body)
	if action.Delay > 0 {
		if err := concurrency.Sleep(r.Context(), action.Delay); err != nil {
			return nil
		}
	}
	if action.Before != nil {
		action.Before()
	}
	switch {
	case action.DropRequest:
		return nil
	case action.Response != nil:
		return action.Response
	}
	response, err := p.forwardRequest(r, body)
	if err != nil {
		return nil
	}
	if action.After != nil {
		action.After(response)
	}
	if action.DropResponse {
		return nil
	}
	return response
}

func (p *Proxy) selectAction(r *http.Request, body []byte) Action {
	hook := p.hook.Load()
	if hook == nil || *hook == nil {
		return Pass()
	}
	if r.Header.Get("Content-Encoding") == "gzip" {
		unzipped, err := gzip.NewReader(bytes.NewReader(body))
		if err == nil {
			body, err = io.ReadAll(unzipped)
		}
		if err != nil {
			return Respond(http.StatusBadRequest, `{"error":"the request body is not gzip"}`)
		}
	}
	return (*hook)(Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header, Body: body})
}

func (p *Proxy) forwardRequest(r *http.Request, body []byte) (*Response, error) {
	request, err := http.NewRequestWithContext(r.Context(), r.Method, p.target+r.URL.RequestURI(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = r.Header.Clone()
	request.Header.Del("Accept-Encoding")
	upstream, err := p.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer upstream.Body.Close()
	responseBody, err := io.ReadAll(upstream.Body)
	return &Response{Status: upstream.StatusCode, Header: upstream.Header, Body: responseBody}, err
}
