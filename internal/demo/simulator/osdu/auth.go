package osdu

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// TokenLifetime is how long an access token from the token server is accepted.
const TokenLifetime = time.Hour

// TokenURL returns the address of the token server.
func (s *Server) TokenURL() string { return s.URL + "/token" }

// GrantCount returns the number of access tokens issued.
func (s *Server) GrantCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.grantCount
}

// grantToken serves the client credentials and refresh token grants. A refresh token is single-use, and expires_in
// is a string, as at Entra's v1 endpoint.
func (s *Server) grantToken(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	id, secret, basic := r.BasicAuth()
	if !basic {
		id, secret = r.FormValue("client_id"), r.FormValue("client_secret")
	}
	refresh := ""
	switch grant := r.FormValue("grant_type"); {
	case id != ClientID || secret != ClientSecret:
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"error":"invalid_client"}`)
		return
	case grant == "refresh_token" && r.FormValue("refresh_token") == fmt.Sprint("refresh-", s.refreshCount):
		s.refreshCount++
		refresh = fmt.Sprintf(`,"refresh_token":"refresh-%d"`, s.refreshCount)
	case grant != "client_credentials":
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"invalid_grant"}`)
		return
	}
	s.grantCount++
	access, identity := fmt.Sprint("access-", s.grantCount), fmt.Sprint("identity-", s.grantCount)
	// With the openid scope, simulate a provider that expects the id_token as the bearer token.
	bearer := access
	if r.FormValue("scope") == "openid" {
		bearer = identity
	}
	s.accessTokens[bearer] = s.now().Add(TokenLifetime)
	fmt.Fprintf(w, `{"access_token":%q,"id_token":%q,"token_type":"Bearer","expires_in":"%.0f"%s}`,
		access, identity, TokenLifetime.Seconds(), refresh)
}

func (s *Server) requireAuthorization(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		s.mu.Lock()
		valid := token == Token || s.now().Before(s.accessTokens[token])
		s.mu.Unlock()
		if !valid || r.Header.Get("data-partition-id") != Partition {
			errAccessDenied.write(w)
			return
		}
		next(w, r)
	}
}
