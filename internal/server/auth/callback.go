package auth

import (
	"crypto/rand"
	"net/http"
	"time"

	"golang.org/x/oauth2"
)

const (
	loginCookiePrefix  = "TIDEMARK-SIGN-IN-"
	loginStateLifetime = 15 * time.Minute
)

// loginState binds the provider's callback to the browser that started the login. Its cookie name contains the OAuth state, so tabs do not conflict.
type loginState struct {
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
	Next     string `json:"next"`
}

func (m *Middleware) handleProviderLogin(w http.ResponseWriter, r *http.Request) error {
	state, login := rand.Text(), loginState{Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: m.getReturnPath(r)}
	target, err := m.provider.buildLoginURL(m.buildCallbackURL(r), state, login)
	if err != nil {
		return err
	}
	if err := m.cookies.writeValue(w, r, loginCookiePrefix+state, login, m.now().Add(loginStateLifetime)); err != nil {
		return err
	}
	http.Redirect(w, r, target, http.StatusFound)
	return nil
}

func (m *Middleware) handleCallback(w http.ResponseWriter, r *http.Request) error {
	var login loginState
	name := loginCookiePrefix + r.FormValue("state")
	if !m.cookies.readValue(r, name, &login) {
		return unauthorizedf("this sign-in has expired or was started in another browser: try again")
	}
	m.cookies.deleteChunks(w, r, name, 0)
	if errorCode := r.FormValue("error"); errorCode != "" {
		return unauthorizedf("the identity provider rejected the sign-in: %.100s", errorCode)
	}
	granted, err := m.provider.exchangeCode(r.Context(), m.buildCallbackURL(r), r.FormValue("code"), login)
	if err != nil {
		return err
	}
	if err := m.startSession(w, r, session{Grant: granted, SettingsHash: m.provider.settingsHash}); err != nil {
		return err
	}
	http.Redirect(w, r, login.Next, http.StatusSeeOther)
	return nil
}

// buildCallbackURL may trust the Host header, because the provider accepts only registered redirect URIs.
func (m *Middleware) buildCallbackURL(r *http.Request) string { return m.PublicURL(r) + callbackPath }
