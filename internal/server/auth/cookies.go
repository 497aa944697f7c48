package auth

import (
	"cmp"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/tidemark-project/tidemark/internal/config"
)

const (
	// Browsers limit a cookie to 4 KiB. The session of a user with many groups is larger, so it is split.
	chunkBytes = 3800
	maxChunks  = 4
)

// cookieCodec stores values in encrypted, authenticated cookies, which every node with the key can read.
type cookieCodec struct {
	key       []byte
	path      string
	httpsOnly bool
	now       func() time.Time
}

// getSessionSecret never falls back to a password hash: anyone who can read the configuration could then forge sessions.
func getSessionSecret(web config.Web) string {
	return cmp.Or(web.SessionSecret, web.Identity.ClientSecret).Reveal()
}

func newCookieCodec(web config.Web, now func() time.Time) *cookieCodec {
	secret := cmp.Or(getSessionSecret(web), rand.Text())
	key, _ := hkdf.Key(sha256.New, []byte(secret), nil, "tidemark cookies", 32) // Fails only for much longer keys.
	return &cookieCodec{
		key: key, path: cmp.Or(web.ContextPath, "/"), now: now,
		httpsOnly: strings.HasPrefix(web.Identity.RedirectRootURL, "https:"),
	}
}

func (c *cookieCodec) isHTTPS(r *http.Request) bool {
	return c.httpsOnly || r.TLS != nil || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https")
}

// writeValue binds value to name, so that it is invalid under any other cookie name.
func (c *cookieCodec) writeValue(w http.ResponseWriter, r *http.Request, name string, value any, expiry time.Time) error {
	encrypter, err := jose.NewEncrypter(jose.A256GCM, jose.Recipient{Algorithm: jose.DIRECT, Key: c.key}, &jose.EncrypterOptions{Compression: jose.DEFLATE})
	if err != nil {
		return err
	}
	encrypted, err := jwt.Encrypted(encrypter).Claims(value).Claims(jwt.Claims{Subject: name, Expiry: jwt.NewNumericDate(expiry)}).Serialize()
	if err != nil {
		return err
	}
	if len(encrypted) > maxChunks*chunkBytes {
		return forbiddenf("this account has more groups and roles than a session can hold: configure the provider to send fewer")
	}
	chunks := slices.Collect(slices.Chunk([]byte(encrypted), chunkBytes))
	for i, chunk := range chunks {
		c.setCookie(w, r, getChunkName(name, i), string(chunk), max(1, int(expiry.Sub(c.now()).Seconds())))
	}
	c.deleteChunks(w, r, name, len(chunks))
	return nil
}

// readValue decodes the cookie into value, and reports whether it is present, authentic and unexpired.
func (c *cookieCodec) readValue(r *http.Request, name string, value any) bool {
	var encrypted strings.Builder
	for i := range maxChunks {
		chunk, err := r.Cookie(getChunkName(name, i))
		if err != nil || len(chunk.Value) > chunkBytes {
			break
		}
		encrypted.WriteString(chunk.Value)
		if len(chunk.Value) < chunkBytes {
			break
		}
	}
	token, err := jwt.ParseEncrypted(encrypted.String(), []jose.KeyAlgorithm{jose.DIRECT}, []jose.ContentEncryption{jose.A256GCM})
	var claims jwt.Claims
	return err == nil && token.Claims(c.key, &claims, value) == nil &&
		claims.ValidateWithLeeway(jwt.Expected{Subject: name, Time: c.now()}, 0) == nil
}

func (c *cookieCodec) deleteChunks(w http.ResponseWriter, r *http.Request, name string, firstIndex int) {
	for i := firstIndex; i < maxChunks; i++ {
		if _, err := r.Cookie(getChunkName(name, i)); err == nil {
			c.setCookie(w, r, getChunkName(name, i), "", -1)
		}
	}
}

func (c *cookieCodec) setCookie(w http.ResponseWriter, r *http.Request, name, value string, maxAgeSeconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: c.path, MaxAge: maxAgeSeconds,
		HttpOnly: true, Secure: c.isHTTPS(r), SameSite: http.SameSiteLaxMode,
	})
}

func getChunkName(name string, i int) string {
	if i == 0 {
		return name
	}
	return name + "." + strconv.Itoa(i)
}
