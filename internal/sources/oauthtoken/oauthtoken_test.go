package oauthtoken_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/tidemark-project/tidemark/internal/sources/oauthtoken"
)

func TestCache_FetchesOnlyAfterExpiryOrInvalidation(t *testing.T) {
	fetchCount, expiry := 0, time.Now().Add(-time.Minute)
	cache := oauthtoken.Cache{Fetch: func(context.Context) (*oauth2.Token, error) {
		fetchCount++
		return &oauth2.Token{AccessToken: strconv.Itoa(fetchCount), Expiry: expiry}, nil
	}}
	assertToken := func(expected string) {
		t.Helper()
		token, err := cache.Get(t.Context())
		require.NoError(t, err)
		assert.Equal(t, expected, token)
	}

	assertToken("1")
	expiry = time.Now().Add(time.Hour)
	assertToken("2")
	cache.Invalidate("1")
	assertToken("2")
	cache.Invalidate("2")
	assertToken("3")
}

func TestCache_DoesNotCacheErrors(t *testing.T) {
	fetchErr := errors.New("connection refused")
	cache := oauthtoken.Cache{Fetch: func(context.Context) (*oauth2.Token, error) {
		return &oauth2.Token{AccessToken: "token"}, fetchErr
	}}
	_, err := cache.Get(t.Context())
	require.ErrorIs(t, err, fetchErr)

	fetchErr = nil
	_, err = cache.Get(t.Context())
	assert.NoError(t, err)
}
