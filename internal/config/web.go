package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Web configures the listener of the UI, the API, the probes and the metrics.
type Web struct {
	// Listen is host:port.
	Listen string
	// ContextPath is empty, or starts with a slash and does not end with one.
	ContextPath string
	Management  Management
	Identity    Identity
	Users       []User
	// SessionSecret is the input from which the session cookie key is derived.
	SessionSecret Secret
	// UserAccessRestrictions limits users to the tasks that they are assigned to or may claim.
	UserAccessRestrictions bool
	MultiTenancy           bool
	Tiles                  Tiles
}

// Management is the separate listener for probes and metrics.
type Management struct {
	// Port is 0 when there is no separate listener.
	Port    int
	Address string
	// BasePath has the format of Web.ContextPath.
	BasePath string
}

// Identity configures sign-in through OIDC and bearer JWTs.
type Identity struct {
	// Type is Camunda's name for the provider, such as KEYCLOAK or GENERIC.
	Type string
	// IssuerURL is the issuer's URL for browsers, and IssuerBackendURL its URL for this process.
	IssuerURL, IssuerBackendURL string
	// BaseURL is the URL of Camunda Identity's API.
	BaseURL         string
	ClientID        string
	ClientSecret    Secret
	Audience        string
	RedirectRootURL string
	// JWTIssuerURL and JWKSetURL are Spring's settings for bearer tokens.
	JWTIssuerURL, JWKSetURL string
	// DefaultPermissions are granted to a token without a permissions claim, unless Keycloak or Identity manages permissions.
	DefaultPermissions []string
}

// IsKeycloak reports whether Type is KEYCLOAK, with which only the token's claim grants permissions.
func (i Identity) IsKeycloak() bool { return strings.EqualFold(i.Type, "KEYCLOAK") }

// User is an account that is defined in the configuration.
type User struct {
	Name string
	// PasswordHash is a bcrypt hash.
	PasswordHash           Secret
	Roles, Groups, Tenants []string
}

// IsSignInConfigured reports whether there is a user or an identity provider.
func (w Web) IsSignInConfigured() bool {
	id := w.Identity
	return len(w.Users) > 0 || cmp.Or(id.IssuerURL, id.IssuerBackendURL, id.JWTIssuerURL, id.JWKSetURL) != ""
}

const (
	listenKey             = "tidemark.web.listen"
	usersKey              = "tidemark.web.users"
	defaultPermissionsKey = "tidemark.web.defaultPermissions"
	identityKeys          = "camunda.identity."
	legacyIdentityKeys    = tasklistKeys + "identity."
	jwtKeys               = "spring.security.oauth2.resourceserver.jwt."
)

const chartManagementPort = 9600

func (d *draft) bindWebSettings() []setting {
	w, id := &d.Web, &d.Web.Identity
	return []setting{
		newSetting(listenKey, bindValue(&w.Listen, parseListenAddress)),
		newSetting(usersKey, bindItems(&w.Users, bindUserSettings)),
		newSetting(defaultPermissionsKey, bindList(&id.DefaultPermissions, parsePermission)),
		newSetting("tidemark.web.sessionSecret", bindValue(&w.SessionSecret, parseSecret)),
		newSetting("tidemark.web.tileUrl", bindValue(&w.Tiles.URL, parseTileURL)),
		newSetting("tidemark.web.tileAttribution", bindValue(&w.Tiles.Attribution, parseLine)),
		newSetting("server.address", bindValue(&d.serverAddress, parseHost)),
		newSetting("server.port", bindOptional(&d.serverPort, newIntParser(0, maxPort))),
		newSetting("server.servlet.contextPath", bindValue(&w.ContextPath, parsePathPrefix)),
		newSetting("management.server.address", bindValue(&w.Management.Address, parseHost)),
		newSetting("management.server.port", bindValue(&w.Management.Port, parsePort)),
		newSetting("management.server.basePath", bindValue(&w.Management.BasePath, parsePathPrefix)),

		newSetting(identityKeys+"type", bindValue(&id.Type, parseLine)),
		newSetting(identityKeys+"issuer", bindValue(&id.IssuerURL, parseExactURL), identityKeys+"issuerUrl", legacyIdentityKeys+"issuerUrl"),
		newSetting(identityKeys+"issuerBackendUrl", bindValue(&id.IssuerBackendURL, parseExactURL), legacyIdentityKeys+"issuerBackendUrl"),
		newSetting(identityKeys+"baseUrl", bindValue(&id.BaseURL, parseServiceURL), legacyIdentityKeys+"baseUrl"),
		newSetting(identityKeys+"clientId", bindValue(&id.ClientID, parseLine), legacyIdentityKeys+"clientId"),
		newSetting(identityKeys+"clientSecret", bindValue(&id.ClientSecret, parseSecret), legacyIdentityKeys+"clientSecret"),
		newSetting(identityKeys+"audience", bindValue(&id.Audience, parseLine), legacyIdentityKeys+"audience"),
		newSetting(legacyIdentityKeys+"redirectRootUrl", bindValue(&id.RedirectRootURL, parseServiceURL)),
		newSetting(jwtKeys+"issuerUri", bindValue(&id.JWTIssuerURL, parseExactURL)),
		newSetting(jwtKeys+"jwkSetUri", bindValue(&id.JWKSetURL, parseExactURL)),

		newSetting(legacyIdentityKeys+"userAccessRestrictionsEnabled", bindValue(&w.UserAccessRestrictions, parseBool), tasklistKeys+"userAccessRestrictionsEnabled"),
		newSetting(tasklistKeys+"multiTenancy.enabled", bindValue(&w.MultiTenancy, parseBool)),
		newSetting("camunda.security.multiTenancy.checksEnabled", bindValue(&d.tenantChecksEnabled, parseBool), "camunda.multiTenancy.checksEnabled"),
	}
}

func bindUserSettings(item string, u *User) []setting {
	return []setting{
		newSetting(item+".name", bindValue(&u.Name, parseLine)),
		newSetting(item+".passwordHash", bindValue(&u.PasswordHash, parseBcryptHash)),
		newSetting(item+".roles", bindList(&u.Roles, parseLine)),
		newSetting(item+".groups", bindList(&u.Groups, parseLine)),
		newSetting(item+".tenants", bindList(&u.Tenants, parseLine)),
	}
}

func (d *draft) resolveWeb(r *reader) {
	d.Web.MultiTenancy = d.Web.MultiTenancy || d.tenantChecksEnabled
	if !r.isSet(listenKey) {
		address, port, _ := net.SplitHostPort(defaultListen)
		if d.Container {
			// Kubernetes probes connect from outside the pod, to the management port that Camunda's chart assumes.
			address, d.Web.Management.Port = "0.0.0.0", cmp.Or(d.Web.Management.Port, chartManagementPort)
		}
		if d.serverPort != nil {
			port = strconv.Itoa(*d.serverPort)
		}
		d.Web.Listen = net.JoinHostPort(cmp.Or(d.serverAddress, address), port)
	} else if r.isSet("server.address") || r.isSet("server.port") {
		r.addNotice("%s overrides server.address and server.port", r.formatLabel(listenKey))
	}
	if id := d.Web.Identity; len(id.DefaultPermissions) > 0 && (id.IsKeycloak() || id.BaseURL != "") {
		r.rejectKey(defaultPermissionsKey, "has no effect if %stype is KEYCLOAK or %sbaseUrl is set: remove it, and grant the permissions in Camunda Identity", identityKeys, identityKeys)
	}
	names := uniqueValues[string]{}
	for i, user := range d.Web.Users {
		item := formatItemKey(usersKey, i)
		r.requireKeys(item, item+".name", item+".passwordHash")
		if user.Name != "" {
			names.add(r, item+".name", user.Name)
		}
	}
}

var (
	parsePath       = newPatternParser(`^(/[\w~-][\w.~-]*)*/?$`, "a path such as /tasklist")
	parsePermission = newPatternParser(`^(read|write):\*$`, "read:* or write:*")
	bcryptPattern   = regexp.MustCompile(`^\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}$`)
)

func parsePathPrefix(value string) (string, error) {
	value, err := parsePath(value)
	return strings.TrimSuffix(value, "/"), err
}

func parseBcryptHash(value string) (Secret, error) {
	value = strings.TrimSpace(value)
	if !bcryptPattern.MatchString(value) {
		return "", errors.New("must be a bcrypt hash, not the password: `tidemark hash-password` prints one")
	}
	return Secret(value), nil
}

// Tiles configures the map page's base layer. Without a URL, the page draws outlines and makes no external requests.
type Tiles struct {
	// URL is a template that contains {z}, {x} and {y}.
	URL         string
	Attribution string
}

// Origin returns the scheme and host of URL, or "".
func (t Tiles) Origin() string {
	u, err := url.Parse(t.URL)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

func parseTileURL(value string) (string, error) {
	if _, err := parseExactURL(value); err != nil {
		return "", err
	}
	if !strings.Contains(value, "{z}") || !strings.Contains(value, "{x}") || !strings.Contains(value, "y}") {
		return "", errors.New("must contain {z}, {x} and {y}, as in https://tiles.example.com/{z}/{x}/{y}.png")
	}
	return strings.TrimSpace(value), nil
}
