package config_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
)

func TestSource_InheritsOnlyFromSameServer(t *testing.T) {
	ca := createCertificate(t).cert
	target := config.Cluster{URL: "https://es", Username: "u", Password: "p@ss", TLS: config.TLS{CAPath: ca}}
	for source, expected := range map[string]config.Cluster{
		"":                      target,
		"username: u":           target,
		"url: https://ES:443/z": {URL: "https://ES:443/z", Username: "u", Password: "p@ss", TLS: target.TLS},
		"apiKey: k":             {URL: "https://es", APIKey: "k", TLS: target.TLS},
		"url: https://r:x@es":   {URL: "https://es", Username: "r", Password: "x", TLS: target.TLS},
		"url: https://other":    {URL: "https://other"},
		"url: https://es:9200":  {URL: "https://es:9200"},
		"url: http://es":        {URL: "http://es"},
		"host: '::1'":           {URL: "http://[::1]:9200"},
	} {
		c := mustLoad(t, fmt.Sprintf("camunda.tasklist:\n  elasticsearch: {url: 'https://u:p%%40ss@es/', ssl.certificatePath: %s}\n"+
			"  zeebeElasticsearch:\n    %s", ca, source))
		assert.Equal(t, target, c.Target.Cluster)
		assert.Equal(t, expected, c.Source.Cluster, source)
	}
}

func TestLoad_OpenSearchKeys(t *testing.T) {
	const openSearch = "camunda.tasklist:\n  opensearch: {url: 'http://os', awsEnabled: true}\n  zeebeOpensearch.prefix: z\n"
	const both = openSearch + "  elasticsearch: {url: 'http://es', username: u, password: p}\n"
	expected := config.Cluster{URL: "http://os", AWSEnabled: true}
	for _, c := range []*config.Config{mustLoad(t, openSearch), mustLoad(t, both, "CAMUNDA_TASKLIST_DATABASE=OpenSearch")} {
		assert.Equal(t, expected, c.Target.Cluster)
		assert.Equal(t, config.Source{Cluster: expected, Prefix: "z"}, c.Source)
	}

	c := mustLoad(t, both)
	assert.Equal(t, config.Cluster{URL: "http://es", Username: "u", Password: "p"}, c.Target.Cluster)
	assert.Contains(t, joinNotices(c), "camunda.tasklist.openSearch.* is ignored")

	c, err := config.Load(config.Sources{
		File:  writeFile(t, "app.yml", openSearch+"  database: opensearch"),
		Flags: map[string]string{"camunda.tasklist.elasticsearch.url": "http://flag"},
	})
	require.NoError(t, err)
	assert.Equal(t, config.Cluster{URL: "http://flag", AWSEnabled: true}, c.Target.Cluster)
}

// certificateFiles holds the paths of a self-signed certificate for "search.test" and of its key.
type certificateFiles struct{ cert, key string }

func createCertificate(t *testing.T) certificateFiles {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{"search.test"}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	write := func(kind string, der []byte) string {
		return writeFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return certificateFiles{write("CERTIFICATE", cert), write("PRIVATE KEY", keyBytes)}
}

func (files certificateFiles) startServer(t *testing.T, clientAuth tls.ClientAuthType) string {
	t.Helper()
	certificate, err := tls.LoadX509KeyPair(files.cert, files.key)
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: clientAuth}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func connect(url string, tlsConfig func() (*tls.Config, error)) error {
	settings, err := tlsConfig()
	if err != nil {
		return err
	}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: settings, DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestClusterTLS_AlwaysVerifiesCertificate(t *testing.T) {
	server, untrusted := createCertificate(t), createCertificate(t)
	url := server.startServer(t, tls.NoClientCert)
	connectWith := func(ssl string) error {
		return connect(url, mustLoad(t, "camunda.tasklist.elasticsearch: {url: '"+url+"', ssl: {"+ssl+"}}").Source.TLS.BuildConfig)
	}
	assert.ErrorContains(t, connectWith(""), "x509")
	assert.ErrorContains(t, connectWith("verifyHostname: false"), "x509")
	assert.ErrorAs(t, connectWith("selfSigned: true, certificatePath: "+server.cert), new(x509.HostnameError))
	assert.ErrorAs(t, connectWith("verifyHostname: false, certificatePath: "+untrusted.cert), new(x509.UnknownAuthorityError))
	assert.NoError(t, connectWith("verifyHostname: false, certificatePath: "+server.cert))
}

func TestClusterTLS_InvalidTrustSettings(t *testing.T) {
	const https = "camunda.tasklist.elasticsearch:\n  url: https://es\n"
	const javaOptions = "JAVA_TOOL_OPTIONS=-Xmx1g -Djavax.net.ssl.trustStore=/certs/ca.jks"
	withCA := func(path string) string { return https + "  ssl.certificatePath: " + path }
	assert.Contains(t, loadError(t, https+"  ssl.selfSigned: true"), "would trust any server")
	assert.Contains(t, loadError(t, withCA("absent.pem")), "no such file")
	assert.Contains(t, loadError(t, withCA(writeFile(t, "ca.crt", "text"))), "contains no PEM certificate")
	assert.Contains(t, loadError(t, withCA(writeFile(t, "cacerts", "\xfe\xed\xfe\xed"))), "keytool -list -rfc")
	assert.Contains(t, loadError(t, https, javaOptions), `keytool -list -rfc -keystore "/certs/ca.jks"`)
	mustLoad(t, withCA(createCertificate(t).cert), javaOptions)
	mustLoad(t, "", javaOptions)
}

func TestTemporalTLS(t *testing.T) {
	temporal := func(yaml string) config.Temporal {
		return mustLoad(t, "tidemark.temporal: {address: 't:7233', "+yaml+"}").Temporal
	}
	for yaml, isEnabled := range map[string]bool{"": false, "tls: true": true, "apiKey: k": true, "apiKey: k, tls.enabled: false": false} {
		settings, err := temporal(yaml).TLSConfig()
		require.NoError(t, err)
		assert.Equal(t, isEnabled, settings != nil, yaml)
	}

	server, client := createCertificate(t), createCertificate(t)
	url := server.startServer(t, tls.RequireAnyClientCert)
	trust := "tls.serverName: search.test, tls.caPath: " + server.cert
	assert.Error(t, connect(url, temporal(trust).TLSConfig))
	assert.NoError(t, connect(url, temporal(trust+", tls.certPath: "+client.cert+", tls.keyPath: "+client.key).TLSConfig))
	assert.Contains(t, loadError(t, "tidemark.temporal.tls: {certPath: "+client.cert+", keyPath: "+server.key+"}"), "matching pair")
}
