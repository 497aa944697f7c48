// Package oauthtoken requests and caches the OAuth tokens of outgoing requests.
package oauthtoken

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/tidemark-project/tidemark/internal/config"
)

// NewGrant returns the client credentials grant for settings, with empty EndpointParams.
func NewGrant(settings config.OAuth) *clientcredentials.Config {
	return &clientcredentials.Config{
		TokenURL: settings.TokenURL, ClientID: settings.ClientID, ClientSecret: settings.ClientSecret.Reveal(),
		Scopes: strings.Fields(settings.Scope), EndpointParams: url.Values{},
	}
}

// ResponseError is a token endpoint's error response without its body, which may quote the credentials.
type ResponseError struct {
	Status int
	// Code is the OAuth error code, such as "invalid_grant".
	Code string
}

func (e *ResponseError) Error() string {
	return fmt.Sprintf("%d %s %.100s", e.Status, http.StatusText(e.Status), e.Code)
}

// Request requests a new token. An error response is returned as a *ResponseError.
func Request(ctx context.Context, client *http.Client, grant *clientcredentials.Config) (*oauth2.Token, error) {
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if failure, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, &ResponseError{Status: failure.Response.StatusCode, Code: failure.ErrorCode}
	}
	return token, err
}

// Cache holds a token until it expires or is invalidated. It is safe for concurrent use.
type Cache struct {
	// Fetch returns a new token. Calls never overlap.
	Fetch func(context.Context) (*oauth2.Token, error)

	token    atomic.Pointer[oauth2.Token]
	mu       sync.Mutex
	fetchErr error
	failedAt time.Time
}

// Get returns a valid access token. Callers that wait for the same fetch share its token or its error,
// unless the context of the fetching caller is done.
func (c *Cache) Get(ctx context.Context) (string, error) {
	calledAt := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if token := c.token.Load(); token.Valid() {
		return token.AccessToken, nil
	}
	if c.failedAt.After(calledAt) {
		return "", c.fetchErr
	}
	token, err := c.Fetch(ctx)
	if err != nil {
		if ctx.Err() == nil {
			c.fetchErr, c.failedAt = err, time.Now()
		}
		return "", err
	}
	c.token.Store(token)
	return token.AccessToken, nil
}

// Invalidate removes accessToken if it is still cached, so that concurrent 401 responses cause only one fetch.
func (c *Cache) Invalidate(accessToken string) {
	if token := c.token.Load(); token != nil && token.AccessToken == accessToken {
		c.token.CompareAndSwap(token, nil)
	}
}
