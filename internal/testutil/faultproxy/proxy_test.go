package faultproxy_test

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

const (
	uri          = "/index/_doc/a%2Fb?refresh=true"
	echoResponse = "201 " + uri + " hello"
)

func startEchoProxy(t *testing.T, start func(string) (*faultproxy.Proxy, error)) (*faultproxy.Proxy, *atomic.Int64) {
	var forwarded atomic.Int64
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		forwarded.Add(1)
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, "%s %s", r.RequestURI, body)
	}))
	t.Cleanup(target.Close)
	proxy, err := start(target.URL)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	return proxy, &forwarded
}

func postHello(client *http.Client, proxy *faultproxy.Proxy) string {
	res, err := client.Post(proxy.URL+uri, "text/plain", strings.NewReader("hello"))
	if err != nil {
		return "no response"
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return fmt.Sprintf("%d %s", res.StatusCode, body)
}

func TestProxy_Actions(t *testing.T) {
	for name, tc := range map[string]struct {
		action    faultproxy.Action
		expected  string
		forwarded int64
	}{
		"pass":          {faultproxy.Pass(), echoResponse, 1},
		"delay":         {faultproxy.Delay(time.Millisecond), echoResponse, 1},
		"respond":       {faultproxy.Respond(429, `{}`), "429 {}", 0},
		"drop request":  {faultproxy.DropRequest(), "no response", 0},
		"drop response": {faultproxy.DropResponse(), "no response", 1},
		"rewrite":       {faultproxy.RewriteBody(func(b []byte) []byte { return append(b, " again"...) }), echoResponse + " again", 1},
	} {
		t.Run(name, func(t *testing.T) {
			proxy, forwarded := startEchoProxy(t, faultproxy.Start)
			proxy.SetHook(faultproxy.ApplyToFirst(1, "/_doc", tc.action))
			assert.Equal(t, tc.expected, postHello(http.DefaultClient, proxy))
			assert.Equal(t, tc.forwarded, forwarded.Load())
			assert.Equal(t, echoResponse, postHello(http.DefaultClient, proxy))
		})
	}
}

func TestHang_EndsOnClientTimeoutOrClose(t *testing.T) {
	proxy, forwarded := startEchoProxy(t, faultproxy.Start)
	proxy.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.Hang() })
	assert.Equal(t, "no response", postHello(&http.Client{Timeout: 50 * time.Millisecond}, proxy))
	time.AfterFunc(50*time.Millisecond, proxy.Close)
	assert.Equal(t, "no response", postHello(http.DefaultClient, proxy))
	assert.Zero(t, forwarded.Load())
}

func TestHook_ReceivesRequestAndWrapsForwarding(t *testing.T) {
	proxy, forwarded := startEchoProxy(t, faultproxy.Start)
	events := make(chan string, 3)
	proxy.SetHook(func(r faultproxy.Request) faultproxy.Action {
		events <- fmt.Sprintf("%s %s %s %s", r.Method, r.Path, r.Query.Get("q"), r.Body)
		return faultproxy.Action{
			Before: func() { events <- fmt.Sprint("before ", forwarded.Load()) },
			After:  func(*faultproxy.Response) { events <- fmt.Sprint("after ", forwarded.Load()) },
		}
	})
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, "hello")
	require.NoError(t, zipper.Close())
	req, err := http.NewRequest(http.MethodPut, proxy.URL+"/_bulk?q=1", &zipped)
	require.NoError(t, err)
	req.Header.Set("Content-Encoding", "gzip")
	res, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer res.Body.Close()
	assert.Equal(t, []string{"PUT /_bulk 1 hello", "before 0", "after 1"}, []string{<-events, <-events, <-events})
}

func TestStartTLS_RequiresProxyCertificate(t *testing.T) {
	proxy, _ := startEchoProxy(t, faultproxy.StartTLS)
	assert.Equal(t, "no response", postHello(http.DefaultClient, proxy))
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(proxy.CertificatePEM()))
	assert.Equal(t, echoResponse, postHello(&http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}, proxy))
}
