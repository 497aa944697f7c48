// Package elastic is a client for the APIs that Elasticsearch and OpenSearch share.
// It repeats only a search whose shards were starting, because only the caller knows whether another request is idempotent.
package elastic

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/memory"
)

const (
	// DefaultTimeout bounds one request including its response, so that a hung request becomes an error.
	DefaultTimeout = 30 * time.Second
	// MaxResponseBytes bounds the response to a request that sets no lower limit.
	MaxResponseBytes = 512 << 20

	// maxPooledBufferBytes keeps the pool from retaining the buffer of an unusually large response.
	maxPooledBufferBytes = 16 << 20

	connectTimeout     = 5 * time.Second
	maxIdleConnections = 64
)

// Options configure a Client. Only URL is required, and it must contain no credentials.
type Options struct {
	URL      string
	Username string
	Password string
	APIKey   string
	TLS      *tls.Config
	Timeout  time.Duration
	// WrapTransport decorates the HTTP transport, for instance to sign requests.
	WrapTransport func(http.RoundTripper) http.RoundTripper
}

// Client is safe for concurrent use.
type Client struct {
	url              string
	timeout          time.Duration
	transport        *elastictransport.Client
	shardWaitTimeout time.Duration
	// lastShardFailure is when a search last failed for a shard that did not start within shardWaitTimeout.
	lastShardFailure atomic.Pointer[time.Time]
}

// New returns a client without contacting the cluster.
func New(options Options) (*Client, error) {
	address, err := url.Parse(options.URL)
	if err != nil {
		return nil, fmt.Errorf("cluster URL: %w", err)
	}
	var roundTripper http.RoundTripper = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     options.TLS,
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     time.Minute,
		// Compressing a response costs the cluster more CPU than the search itself.
		DisableCompression: true,
	}
	if options.WrapTransport != nil {
		roundTripper = options.WrapTransport(roundTripper)
	}
	settings := []elastictransport.Option{
		elastictransport.WithURLs(address),
		elastictransport.WithTransport(roundTripper),
		elastictransport.WithUserAgent("tidemark"),
		elastictransport.WithDisableRetry(),
	}
	if options.APIKey != "" {
		settings = append(settings, elastictransport.WithAPIKey(options.APIKey))
	} else if options.Username != "" {
		settings = append(settings, elastictransport.WithBasicAuth(options.Username, options.Password))
	}
	transport, err := elastictransport.NewClient(settings...)
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", options.URL, err)
	}
	return &Client{url: options.URL, timeout: cmp.Or(options.Timeout, DefaultTimeout), transport: transport, shardWaitTimeout: defaultShardWaitTimeout}, nil
}

// URL contains no credentials.
func (c *Client) URL() string { return c.url }

// Do sends request and decodes the response into out, unless out is nil. A status of 300 or more is an *Error.
func (c *Client) Do(ctx context.Context, request esapi.Request, out any) error {
	_, err := c.send(ctx, request, MaxResponseBytes, func(body []byte) error {
		if out == nil {
			return nil
		}
		return jsoncodec.DecodeDocument(body, out)
	})
	return err
}

// responseBuffers reduce garbage collection. Decoded values must not reference a pooled buffer.
var responseBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// send passes the response body to decode, and returns its size in bytes. That size remains reserved in the memory
// budget of ctx, for the decoded result.
func (c *Client) send(ctx context.Context, request esapi.Request, maxBytes int, decode func([]byte) error) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	response, err := request.Do(ctx, c.transport)
	if err != nil {
		return 0, fmt.Errorf("cluster %s: %w", c.url, err)
	}
	defer response.Body.Close()
	buffer := responseBuffers.Get().(*bytes.Buffer)
	defer func() {
		if buffer.Cap() <= maxPooledBufferBytes {
			responseBuffers.Put(buffer)
		}
	}()
	readCtx, release := memory.WithScope(ctx)
	defer release()
	if err = readBody(readCtx, response, maxBytes, buffer); err == nil {
		err = memory.Reserve(ctx, buffer.Len())
	}
	if err != nil {
		return 0, fmt.Errorf("cluster %s: %w", c.url, err)
	}
	body := buffer.Bytes()
	if response.StatusCode >= http.StatusMultipleChoices {
		return 0, fmt.Errorf("cluster %s: %w", c.url, parseError(response.StatusCode, body))
	}
	if err := decode(body); err != nil {
		// The decoder's error is dropped because it quotes the response, which may contain records.
		return 0, fmt.Errorf("cluster %s: the response to %T is not the expected JSON", c.url, request)
	}
	return len(body), nil
}

// readBody reserves twice the response's size, for body and for the copy that decoding makes.
func readBody(ctx context.Context, response *esapi.Response, maxBytes int, body *bytes.Buffer) error {
	contentLength, _ := strconv.Atoi(response.Header.Get("Content-Length")) // A chunked response has none.
	if contentLength > maxBytes {
		return ErrResponseTooLarge
	}
	reader := io.LimitReader(response.Body, int64(maxBytes)+1)
	if contentLength <= 0 {
		reader = memory.NewReader(ctx, reader, 2)
	} else if err := memory.Reserve(ctx, 2*contentLength); err != nil {
		return err
	}
	body.Reset()
	body.Grow(max(contentLength, 0) + bytes.MinRead)
	if _, err := body.ReadFrom(reader); err != nil {
		return err
	}
	if body.Len() > maxBytes {
		return ErrResponseTooLarge
	}
	return nil
}

// EncodeBody encodes value as a request body. An encoding error surfaces when the request is sent.
func EncodeBody(value any) io.Reader {
	encoded, err := jsoncodec.Marshal(value)
	if err != nil {
		reader, writer := io.Pipe()
		writer.CloseWithError(err)
		return reader
	}
	return bytes.NewReader(encoded)
}

// Refresh makes every acknowledged write to the indices searchable. Missing indices are ignored.
func (c *Client) Refresh(ctx context.Context, indices ...string) error {
	_, err := c.RefreshShards(ctx, indices...)
	return err
}

// RefreshShards is Refresh, and returns the number of refreshed shards. Elasticsearch silently ignores the indices
// that the account is not authorized to refresh.
func (c *Client) RefreshShards(ctx context.Context, indices ...string) (int, error) {
	total := 0
	for chunk := range chunkIndices(indices) {
		shardCount, err := c.refreshChunk(ctx, chunk)
		if err != nil {
			return 0, err
		}
		total += shardCount
	}
	return total, nil
}

func (c *Client) refreshChunk(ctx context.Context, indices []string) (int, error) {
	var response struct {
		Shards shardSummary `json:"_shards"`
	}
	if err := c.Do(ctx, esapi.IndicesRefreshRequest{Index: indices, IgnoreUnavailable: new(true)}, &response); err != nil {
		return 0, err
	}
	if response.Shards.Failed > 0 {
		return 0, fmt.Errorf("refresh: %d shards failed: %w", response.Shards.Failed, ErrPartialResponse)
	}
	return response.Shards.Successful, nil
}

// ResolveAliases returns the indices, closed ones included, behind each alias that matches a pattern.
// It needs only the read privilege.
func (c *Client) ResolveAliases(ctx context.Context, patterns []string) (map[string][]string, error) {
	var response struct {
		Aliases []struct {
			Name    string   `json:"name"`
			Indices []string `json:"indices"`
		} `json:"aliases"`
	}
	err := c.Do(ctx, esapi.IndicesResolveIndexRequest{Name: patterns, ExpandWildcards: []string{"open", "closed"}}, &response)
	indices := map[string][]string{}
	for _, alias := range response.Aliases {
		indices[alias.Name] = alias.Indices
	}
	return indices, err
}
