package config

import "crypto/tls"

// Temporal configures the connection to Temporal.
type Temporal struct {
	// Address is host:port, or empty for a local server.
	Address   string
	Namespace string
	APIKey    Secret
	// TLSEnabled is set explicitly, or implied by an API key or a TLS setting.
	TLSEnabled bool
	TLS        TLS
	// UIURL is the external URL of Temporal's UI, or empty.
	UIURL string
}

// TLSConfig returns nil if TLS is disabled.
func (t Temporal) TLSConfig() (*tls.Config, error) {
	if !t.TLSEnabled {
		return nil, nil
	}
	return t.TLS.BuildConfig()
}

// ValidateTemporal returns an *Error if no address is set and the deployment cannot use a local server.
// Commands that need Temporal call it first.
func (c *Config) ValidateTemporal() error {
	const remedy = ": set it (or TIDEMARK_TEMPORAL_ADDRESS, or --temporal) to the host:port of "
	switch {
	case c.Temporal.Address != "":
		return nil
	case c.clusterNodeSet || c.Node.IsConfigured():
		return &Error{temporalKeys + "address", "is required with camunda.tasklist.clusterNode" + remedy + "the Temporal server that all nodes share"}
	case c.Container:
		return &Error{temporalKeys + "address", "is required in a container" + remedy + "your Temporal server"}
	}
	return nil
}

const temporalKeys = "tidemark.temporal."

func (t *Temporal) bindSettings() []setting {
	return append([]setting{
		newSetting(temporalKeys+"address", bindValue(&t.Address, parseHostPort)),
		newSetting(temporalKeys+"namespace", bindValue(&t.Namespace, parseLine)),
		newSetting(temporalKeys+"apiKey", bindValue(&t.APIKey, parseSecret)),
		newSetting(temporalKeys+"tls.enabled", bindValue(&t.TLSEnabled, parseBool), temporalKeys+"tls"),
		newSetting(temporalKeys+"uiUrl", bindValue(&t.UIURL, parseServiceURL)),
	}, t.TLS.bindSettings(temporalKeys+"tls.")...)
}

func (t *Temporal) resolve(r *reader) {
	if !r.isSet(temporalKeys + "tls.enabled") {
		t.TLSEnabled = t.APIKey != "" || t.TLS != TLS{}
	}
	if !t.TLSEnabled {
		return
	}
	if !r.isSet(temporalKeys + "address") {
		r.rejectKey(temporalKeys+"address", "is required with an API key or TLS settings: the local server supports neither")
	}
	r.validateTLS(temporalKeys+"tls.", t.TLS)
}
