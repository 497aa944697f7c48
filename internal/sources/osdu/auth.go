package osdu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/sources/oauthtoken"
)

// TokenTimeout is the timeout of one token request.
const TokenTimeout = 30 * time.Second

// RefreshTokenStore calls renew with the current refresh token, saves next unless it is empty, and returns renew's
// error. Calls never overlap.
type RefreshTokenStore func(ctx context.Context, renew func(refreshToken string) (next string, err error)) error

// SetRefreshTokenStore must be called before the first request if a refresh token is configured.
func (c *Client) SetRefreshTokenStore(store RefreshTokenStore) { c.tokens.refreshTokens = store }

// tokenSource provides the bearer token: the static one, or one from the OAuth server if a token URL is configured.
type tokenSource struct {
	settings      config.OSDU
	http          *http.Client
	grant         *clientcredentials.Config
	refreshTokens RefreshTokenStore
	cache         oauthtoken.Cache
}

func newTokenSource(settings config.OSDU, client *http.Client) *tokenSource {
	s := &tokenSource{settings: settings, http: client, grant: oauthtoken.NewGrant(settings.OAuth)}
	s.cache.Fetch = s.requestToken
	if settings.OAuth.Resource != "" {
		s.grant.EndpointParams.Set("resource", settings.OAuth.Resource)
	}
	if settings.OAuth.RefreshToken != "" {
		// Unlike oauth2.Config, clientcredentials.Config sends scope and resource with a refresh token, as Entra requires.
		s.grant.EndpointParams.Set("grant_type", "refresh_token")
		s.cache.Fetch = s.redeemRefreshToken
	}
	return s
}

// getToken returns the bearer token. It fetches a new one if the cached token equals rejectedToken.
func (s *tokenSource) getToken(ctx context.Context, rejectedToken string) (string, error) {
	if s.grant.TokenURL == "" {
		return s.settings.Token.Reveal(), nil
	}
	s.cache.Invalidate(rejectedToken)
	return s.cache.Get(ctx)
}

func (s *tokenSource) redeemRefreshToken(ctx context.Context) (token *oauth2.Token, err error) {
	var requestErr error
	err = s.refreshTokens(ctx, func(refreshToken string) (string, error) {
		s.grant.EndpointParams.Set("refresh_token", refreshToken)
		// Cancelling the request could lose the rotated refresh token.
		token, requestErr = s.requestToken(context.WithoutCancel(ctx))
		if token == nil {
			return "", requestErr
		}
		return token.RefreshToken, nil
	})
	return token, cmp.Or(err, requestErr)
}

// requestToken returns both the token and an error if only the id_token is missing, so that the rotated refresh
// token is still saved.
func (s *tokenSource) requestToken(ctx context.Context) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, TokenTimeout)
	defer cancel()
	token, err := oauthtoken.Request(ctx, s.http, s.grant)
	if err != nil {
		return nil, s.classifyError(fmt.Errorf("get an OSDU token from %s: %w", s.grant.TokenURL, err))
	}
	if s.settings.OAuth.UseIDToken {
		token.AccessToken, _ = token.Extra("id_token").(string)
		if token.AccessToken == "" {
			return token, permanentError{fmt.Errorf("get an OSDU token from %s: the response has no id_token", s.grant.TokenURL)}
		}
	}
	return token, nil
}

func (s *tokenSource) classifyError(err error) error {
	response, ok := errors.AsType[*oauthtoken.ResponseError](err)
	if ok && response.Code == "invalid_grant" && s.settings.OAuth.RefreshToken != "" {
		err = fmt.Errorf("%w (the refresh token is already used, expired or revoked: set a new one in tidemark.osdu.oauth.refreshToken)", err)
	}
	if ok && !isTransientStatus(response.Status) {
		return permanentError{err}
	}
	return err
}
