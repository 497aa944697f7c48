package auth

import (
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
)

const (
	tokenField    = "token"
	gczTokenField = "access_token"
	passwordField = "password"
	maxTokenBytes = 64 << 10
	// MaxFormBytes allows for a detailed geometry in a GIS query.
	MaxFormBytes = 10 << 20
)

type secretsKey struct{}

// extractQuerySecrets moves credentials from the query to the context. It modifies r.URL,
// so that an enclosing access logger cannot see them.
func extractQuerySecrets(r *http.Request) *http.Request {
	query, secrets := cutFields(r.URL.RawQuery, tokenField, gczTokenField, passwordField)
	if len(secrets) == 0 {
		return r
	}
	r.URL.RawQuery = query
	r.RequestURI = r.URL.RequestURI()
	return r.WithContext(context.WithValue(r.Context(), secretsKey{}, secrets))
}

func getQuerySecret(r *http.Request, name string) string {
	secrets, _ := r.Context().Value(secretsKey{}).(map[string]string)
	return secrets[name]
}

// cutFields removes the named fields from URL-encoded text, and leaves the others byte for byte.
func cutFields(encoded string, names ...string) (rest string, cut map[string]string) {
	var remaining strings.Builder
	cut = map[string]string{}
	for pair := range strings.SplitSeq(encoded, "&") {
		key, value, _ := strings.Cut(pair, "=")
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(key, name) }); i >= 0 {
			cut[names[i]], _ = url.QueryUnescape(value) // A malformed value counts as empty.
		} else {
			remaining.WriteString("&" + pair)
		}
	}
	return strings.TrimPrefix(remaining.String(), "&"), cut
}

// extractBearerToken returns "" if r has no token.
func extractBearerToken(w http.ResponseWriter, r *http.Request, allowParameter bool) (token string, err error) {
	if scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(value)
	}
	if !allowParameter {
		return token, nil
	}
	formToken, err := extractFormToken(w, r)
	return cmp.Or(token, getQuerySecret(r, tokenField), getQuerySecret(r, gczTokenField), formToken), err
}

func extractFormToken(w http.ResponseWriter, r *http.Request) (string, error) {
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/x-www-form-urlencoded" {
		return "", nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxFormBytes))
	if err != nil {
		return "", httpjson.Errorf(http.StatusRequestEntityTooLarge, "the form is truncated or larger than %d MiB", MaxFormBytes>>20)
	}
	form, cut := cutFields(string(body), tokenField, gczTokenField)
	r.Body, r.ContentLength = io.NopCloser(strings.NewReader(form)), int64(len(form))
	return cmp.Or(cut[tokenField], cut[gczTokenField]), nil
}
