//go:build interop

package security

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/localserver"
	"github.com/tidemark-project/tidemark/internal/testutil/maven"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

const (
	administrator = "administrator"
	password      = "a password for tests"
)

// accountsByRole assigns the manual's roles, and the role "incomplete", to the accounts.
var accountsByRole = map[string][]string{
	"tidemark_source": {"source"},
	"tidemark":        {"target", "backup", "copy"},
	"tidemark_backup": {"backup"},
	"tidemark_copy":   {"copy"},
	"incomplete":      {"incomplete"},
}

var accounts = []string{administrator, "source", "target", "backup", "copy", "incomplete"}

// readDocumentedRoles returns the manual's roles for product, with the index prefixes of a testenv.Environment for base.
func readDocumentedRoles(t *testing.T, product, base string) string {
	manual, err := os.ReadFile("../../../docs/installation.md")
	require.NoError(t, err)
	match := regexp.MustCompile("(?s)### " + product + "\n.*?```yaml\n(.*?)```").FindSubmatch(manual)
	require.NotNil(t, match, "the manual has no roles for %s", product)
	return strings.NewReplacer(`"zeebe-record`, `"`+base+"-zeebe", `"tidemark-`, `"`+base+"-out-", `"tasklist-`, `"`+base+"-tasklist-").Replace(string(match[1]))
}

func configureElasticsearch(t *testing.T, base string) localserver.OpenSearchOptions {
	distribution, err := maven.InstallElasticsearch(t.Context())
	require.NoError(t, err)
	users, userRoles := "", "superuser:"+administrator+"\n"
	for _, account := range accounts {
		users += account + ":" + hashPassword(t) + "\n"
	}
	for role, members := range accountsByRole {
		userRoles += role + ":" + strings.Join(members, ",") + "\n"
	}
	roles := readDocumentedRoles(t, "Elasticsearch", base) + `incomplete: {indices: [{names: ["*"], privileges: [read, write]}]}`
	return localserver.OpenSearchOptions{
		Distribution: distribution,
		ConfigFiles:  fstest.MapFS{"roles.yml": {Data: []byte(roles)}, "users": {Data: []byte(users)}, "users_roles": {Data: []byte(userRoles)}},
	}
}

func configureOpenSearch(t *testing.T, base string) localserver.OpenSearchOptions {
	distribution, err := maven.InstallSecuredOpenSearch(t.Context())
	require.NoError(t, err)
	users, roleMappings := "", "all_access: {users: ["+administrator+"]}\n"
	for _, account := range accounts {
		users += fmt.Sprintf("%s: {hash: %q}\n", account, hashPassword(t))
	}
	for role, members := range accountsByRole {
		roleMappings += fmt.Sprintf("%s: {users: [%s]}\n", role, strings.Join(members, ", "))
	}
	// This role has every index privilege, but no cluster privilege.
	roles := readDocumentedRoles(t, "OpenSearch", base) + `incomplete: {index_permissions: [{index_patterns: ["*"], allowed_actions: [manage, read, write]}]}`

	files := fstest.MapFS{"node.pem": {Data: generateCertificate(t)}}
	for name, file := range map[string]struct{ configType, entries string }{
		"roles.yml": {"roles", roles}, "roles_mapping.yml": {"rolesmapping", roleMappings}, "internal_users.yml": {"internalusers", users},
	} {
		files["opensearch-security/"+name] = &fstest.MapFile{Data: fmt.Appendf(nil, "_meta: {type: %s, config_version: 2}\n%s", file.configType, file.entries)}
	}
	for _, name := range []string{"config.yml", "action_groups.yml", "tenants.yml", "nodes_dn.yml", "whitelist.yml", "allowlist.yml"} {
		defaults, err := os.ReadFile(filepath.Join(distribution.Home, "plugins", "opensearch-security", "config", name))
		require.NoError(t, err)
		files["opensearch-security/"+name] = &fstest.MapFile{Data: defaults}
	}
	// The plugin requires TLS between nodes, even on a single node.
	return localserver.OpenSearchOptions{Distribution: distribution, ConfigFiles: files, Settings: []string{
		"plugins.security.allow_default_init_securityindex=true",
		"node.attr.zone=a",
		"plugins.security.ssl.transport.pemcert_filepath=node.pem",
		"plugins.security.ssl.transport.pemkey_filepath=node.pem",
		"plugins.security.ssl.transport.pemtrustedcas_filepath=node.pem",
	}}
}

// startCluster returns a client of the administrator.
func startCluster(t *testing.T, options localserver.OpenSearchOptions) *elastic.Client {
	options.Administrator, options.IsShortLived = url.UserPassword(administrator, password), true
	server, err := localserver.StartOpenSearch(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	client, err := elastic.New(elastic.Options{URL: server.URL, Username: administrator, Password: password, Timeout: testenv.Timeout})
	require.NoError(t, err)
	return client
}

func hashPassword(t *testing.T) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	return string(hash)
}

// generateCertificate returns a self-signed certificate and its key in PEM format.
func generateCertificate(t *testing.T) []byte {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "node"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return bytes.Join([][]byte{
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}),
	}, nil)
}
