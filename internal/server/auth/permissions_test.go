package auth

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/config"
)

func TestBearer_WithoutPermissionsClaim(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	for name, test := range map[string]struct {
		providerType, baseURL       string
		defaultPermissions          []string
		expectedRead, expectedWrite int
	}{
		"unset type":    {"", "", nil, 403, 403},
		"generic":       {"GENERIC", "", nil, 403, 403},
		"Microsoft":     {"MICROSOFT", "", nil, 403, 403},
		"Keycloak":      {"KEYCLOAK", issuer.backend, nil, 403, 403},
		"Identity":      {"GENERIC", issuer.backend, nil, 200, 403},
		"default read":  {"GENERIC", "", []string{readPermission}, 200, 403},
		"default write": {"GENERIC", "", []string{writePermission}, 200, 200},
	} {
		t.Run(name, func(t *testing.T) {
			web := issuer.getSettings()
			web.Identity.Type, web.Identity.BaseURL, web.Identity.DefaultPermissions = test.providerType, test.baseURL, test.defaultPermissions
			s, header := startServer(t, web), bearerHeader(issuer.signToken(object{"permissions": nil}))
			assert.Equal(t, test.expectedRead, s.get("/me", header...).status)
			assert.Equal(t, test.expectedWrite, s.post("/write", "", header...).status)
			assert.Equal(t, 403, s.get("/me", bearerHeader(issuer.signToken(object{"permissions": []string{}}))...).status, "an empty claim grants nothing")
		})
	}
}

func TestCallback_WithoutPermissionsClaim(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	issuer.accessTokenClaims.Store(object{"permissions": nil})
	issuer.idTokenClaims.Store(object{"permissions": nil})
	web := issuer.getSettings()
	web.Identity.Type, web.Identity.BaseURL = "GENERIC", ""
	denying := startServer(t, web)
	assert.Equal(t, 403, denying.sendRequest("GET", denying.authorizeAtProvider(), "").status)

	web.Identity.DefaultPermissions = []string{writePermission}
	granting := startServer(t, web)
	assert.Equal(t, 303, granting.sendRequest("GET", granting.authorizeAtProvider(), "").status)
	assert.True(t, granting.get("/me").principal.CanWrite)
	denying.client = granting.client
	assert.Equal(t, 401, denying.get("/me").status, "removing the setting ends the sessions that it allowed")
}

func TestBearer_KeySetRequiresIssuer(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t)
	web := config.Web{Identity: config.Identity{JWKSetURL: issuer.backend + "/keys", Audience: "tasklist-api"}}
	assert.ErrorContains(t, ValidateConfig(&config.Config{Web: web}), "jwt.issuerUri")

	web.Identity.JWTIssuerURL = issuer.public
	s := startServer(t, web)
	assert.Equal(t, 200, s.get("/me", bearerHeader(issuer.signToken())...).status)
	for _, otherIssuer := range []any{issuer.public + "-other", nil} {
		assert.Equal(t, 401, s.get("/me", bearerHeader(issuer.signToken(object{"iss": otherIssuer}))...).status, otherIssuer)
	}
}
