package config

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// TLS configures a connection's trusted CAs and client certificate.
// The zero value verifies the server's certificate and host name against the system's CAs.
type TLS struct {
	// CAPath is a PEM file of certificates to trust instead of the system's.
	CAPath string
	// CertPath and KeyPath are PEM files for mutual TLS.
	CertPath, KeyPath string
	// ServerName overrides the host name that the server's certificate must match.
	ServerName string
	// SkipHostname accepts any host name in a certificate that chains to CAPath. It has no effect without CAPath.
	SkipHostname bool
}

// BuildConfig loads the certificate files. The result is non-nil if the error is nil.
func (t TLS) BuildConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CertPath != "" || t.KeyPath != "" {
		certificate, err := t.loadClientCertificate()
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if t.CAPath == "" {
		return config, nil
	}
	roots, err := readCA(t.CAPath)
	if err != nil {
		return nil, err
	}
	config.RootCAs = roots
	if t.SkipHostname {
		// crypto/tls cannot skip only the host name check, so VerifyConnection verifies the chain.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, roots) }
	}
	return config, nil
}

func (t TLS) loadClientCertificate() (tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(t.CertPath, t.KeyPath)
	if err != nil {
		err = fmt.Errorf("the client certificate and its key must be a matching pair of PEM files: %w", err)
	}
	return certificate, err
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	if len(chain) == 0 {
		return errors.New("the server sent no certificate")
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}

func readCA(path string) (*x509.CertPool, error) {
	content, err := readLimitedFile(path)
	if err != nil {
		return nil, fmt.Errorf("%.200q %w", path, err)
	}
	roots := x509.NewCertPool()
	if roots.AppendCertsFromPEM(content) {
		return roots, nil
	}
	const jksMagic = "\xfe\xed\xfe\xed"
	if bytes.HasPrefix(content, []byte(jksMagic)) ||
		slices.Contains([]string{".jks", ".jceks", ".p12", ".pfx", ".truststore"}, strings.ToLower(filepath.Ext(path))) {
		return nil, errors.New(formatTrustStoreMessage(path) + " in this setting")
	}
	return nil, fmt.Errorf("%q contains no PEM certificate; convert a DER one with `openssl x509 -inform der -in %[1]q -out ca.pem`", path)
}

func formatTrustStoreMessage(path string) string {
	return fmt.Sprintf("is a Java trust store, which Tidemark cannot read: "+
		"convert it with `keytool -list -rfc -keystore %q > ca.pem` and set the path of ca.pem", path)
}

// bindSettings returns the keys under keyPrefix that validateTLS checks, and serverName.
func (t *TLS) bindSettings(keyPrefix string) []setting {
	return []setting{
		newSetting(keyPrefix+"caPath", bindValue(&t.CAPath, parseLine)),
		newSetting(keyPrefix+"certPath", bindValue(&t.CertPath, parseLine)),
		newSetting(keyPrefix+"keyPath", bindValue(&t.KeyPath, parseLine)),
		newSetting(keyPrefix+"serverName", bindValue(&t.ServerName, parseHost)),
	}
}

// validateTLS checks the files that the keys caPath, certPath and keyPath under keyPrefix name.
func (r *reader) validateTLS(keyPrefix string, settings TLS) {
	r.requireKeys(keyPrefix+"certPath", keyPrefix+"keyPath")
	r.requireKeys(keyPrefix+"keyPath", keyPrefix+"certPath")
	r.validateCA(keyPrefix+"caPath", settings.CAPath)
	if settings.CertPath != "" && settings.KeyPath != "" {
		if _, err := settings.loadClientCertificate(); err != nil {
			r.rejectKey(keyPrefix+"certPath", "%v", err)
		}
	}
}

func (r *reader) validateCA(key, path string) {
	if path == "" {
		return
	}
	if _, err := readCA(path); err != nil {
		r.rejectKey(key, "%v", err)
	}
}
