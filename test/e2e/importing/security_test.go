package importing

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"google.golang.org/protobuf/proto"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

const (
	password    = "s3cret-password"
	clusterKey  = "s3cret-cluster-key"
	temporalKey = "s3cret-temporal-key"
	recordBody  = "s3cret-record"

	targetEnvPrefix = "CAMUNDA_TASKLIST_ELASTICSEARCH_"
	sourceEnvPrefix = "CAMUNDA_TASKLIST_ZEEBEELASTICSEARCH_"
)

func writeTempFile(t *testing.T, content []byte) string {
	name := filepath.Join(t.TempDir(), "file.pem")
	require.NoError(t, os.WriteFile(name, content, 0o600))
	return name
}

// newCertificate returns a self-signed certificate for 127.0.0.1, and the paths of its PEM files.
func newCertificate(t *testing.T) (keyPair tls.Certificate, certPath, keyPath string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	certPath = writeTempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	keyPath = writeTempFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}))
	keyPair, err = tls.LoadX509KeyPair(certPath, keyPath)
	require.NoError(t, err)
	return keyPair, certPath, keyPath
}

// secureTemporal puts Temporal behind a proxy that requires a client certificate and an API key.
func secureTemporal(env *testenv.Environment) *testenv.Environment {
	server, caPath, _ := newCertificate(env.T)
	client, certPath, keyPath := newCertificate(env.T)
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: testutil.TemporalAddress(env.T)})
	forward.Transport, forward.ErrorLog = transport, log.New(io.Discard, "", 0)
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer "+temporalKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		request.Header.Del("Authorization")
		forward.ServeHTTP(w, request)
	}))
	proxy.EnableHTTP2, proxy.Config.ErrorLog = true, forward.ErrorLog
	proxy.TLS = &tls.Config{Certificates: []tls.Certificate{server}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	proxy.TLS.ClientCAs.AddCert(client.Leaf)
	proxy.StartTLS()
	env.T.Cleanup(proxy.Close)
	return env.WithEnv("TIDEMARK_TEMPORAL_ADDRESS", proxy.Listener.Addr().String(), "TIDEMARK_TEMPORAL_APIKEY", temporalKey,
		"TIDEMARK_TEMPORAL_TLS_CAPATH", caPath, "TIDEMARK_TEMPORAL_TLS_CERTPATH", certPath, "TIDEMARK_TEMPORAL_TLS_KEYPATH", keyPath)
}

// secureCluster puts the cluster behind a proxy that requires credentials, and fails the test if isAllowed rejects a request.
func secureCluster(env *testenv.Environment, envPrefix string, useBasicAuth bool, isAllowed func(faultproxy.Request) bool) *testenv.Environment {
	proxy, err := faultproxy.StartTLS(env.Client.URL())
	require.NoError(env.T, err)
	env.T.Cleanup(proxy.Close)
	variables, authorization := []string{envPrefix + "APIKEY", clusterKey}, "ApiKey "+clusterKey
	if useBasicAuth {
		variables = []string{envPrefix + "USERNAME", "importer", envPrefix + "PASSWORD", password}
		authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte("importer:"+password))
	}
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		// The scheme is case-insensitive.
		if !strings.EqualFold(request.Header.Get("Authorization"), authorization) {
			return faultproxy.Respond(http.StatusUnauthorized, "")
		}
		if !assert.True(env.T, isAllowed(request), "%s does not allow %s %s", envPrefix, request.Method, request.Path) {
			return faultproxy.Respond(http.StatusForbidden, "")
		}
		return faultproxy.Pass()
	})
	return env.WithEnv(append(variables, envPrefix+"URL", proxy.URL, envPrefix+"SSL_CERTIFICATEPATH", writeTempFile(env.T, proxy.CertificatePEM()))...)
}

// secureClusters presents one cluster as two: neither exposes the other's indices, and the source is read-only.
func secureClusters(env *testenv.Environment, targetUsesBasicAuth bool) *testenv.Environment {
	referencesPrefix := func(request faultproxy.Request, prefix string) bool {
		return strings.Contains(request.Path, prefix) || strings.Contains(string(request.Body), `"index":["`+prefix)
	}
	secured := secureCluster(env, targetEnvPrefix, targetUsesBasicAuth, func(request faultproxy.Request) bool { return !referencesPrefix(request, env.SourcePrefix) })
	return secureCluster(secured, sourceEnvPrefix, !targetUsesBasicAuth, func(request faultproxy.Request) bool {
		isRead := slices.Contains([]string{"_search", "_msearch", "_count", "_mget"}, path.Base(request.Path)) || strings.HasPrefix(request.Path, "/_resolve/index/")
		return isRead && !referencesPrefix(request, env.Store.Prefix)
	})
}

func readHistory(env *testenv.Environment, id string) string {
	var text []byte
	for events := env.Jobs.Temporal.GetWorkflowHistory(env.T.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(env.T, err)
		text, err = proto.MarshalOptions{}.MarshalAppend(text, event)
		require.NoError(env.T, err)
	}
	return string(text)
}

func TestSecuredServices_NoSecretOrRecordLeaks(t *testing.T) {
	t.Parallel()
	unsecured := testenv.New(t)
	unsecured.Exporter.Lenient = true
	env := secureTemporal(secureClusters(unsecured, true))
	broker := env.NewBroker(zeebesim.Options{Seed: 8})
	records := broker.StartInstances(4)
	invalid := records[len(records)-1]
	invalid.ValueType, invalid.Intent, invalid.Position, invalid.Sequence, invalid.Value = "VARIABLE", "CREATED", invalid.Position+1, 0, map[string]string{"scopeKey": recordBody}
	env.ExportRecords(append(records, invalid))

	processes := []*testenv.Process{env.Run(3, "import"), secureClusters(unsecured, false).Run(0, "verify"), env.Run(3, "rejected", "retry")}
	assert.Empty(t, env.DiffDocuments(broker))
	for _, test := range []struct {
		variables       []string
		expectedMessage string
	}{
		{[]string{targetEnvPrefix + "PASSWORD", "s3cret-wrong"}, "401"},
		{[]string{sourceEnvPrefix + "APIKEY", "s3cret-wrong"}, "zeebeElasticsearch.url and its credentials"},
		{[]string{targetEnvPrefix + "SSL_CERTIFICATEPATH", ""}, "certificate"},
		{[]string{"TIDEMARK_TEMPORAL_APIKEY", "s3cret-wrong"}, "reach Temporal"},
		{[]string{"TIDEMARK_TEMPORAL_TLS_CAPATH", ""}, "certificate"},
		{[]string{"TIDEMARK_TEMPORAL_TLS_CERTPATH", "", "TIDEMARK_TEMPORAL_TLS_KEYPATH", ""}, "reach Temporal"},
	} {
		process := env.WithEnv(test.variables...).Run(1, "import")
		assert.Contains(t, process.Stderr.String(), test.expectedMessage, test.variables[0])
		processes = append(processes, process)
	}

	output := readHistory(env, getImportID(env)) + readHistory(env, getChildID(env, 1)) + readHistory(env, env.Store.Prefix+"-verify-1") + readHistory(env, env.Store.Prefix+"-retry-rejected")
	require.Contains(t, output, "BulkWrite")
	for _, process := range processes {
		output += fmt.Sprint(&process.Stdout, &process.Stderr)
	}
	for _, secret := range []string{"s3cret", "bpmnProcessId", base64.StdEncoding.EncodeToString([]byte("importer:" + password))} {
		assert.False(t, strings.Contains(output, secret), "%s has leaked", secret)
	}
}
