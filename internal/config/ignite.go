package config

import (
	"slices"
	"strings"
)

// Ignite configures the copy of each layer in Apache Ignite.
type Ignite struct {
	// Addresses lists host:port of nodes of one cluster. It is empty if layers are not copied.
	Addresses []string
	Username  string
	Password  Secret
	// TLSEnabled is set explicitly, or implied by a TLS setting.
	TLSEnabled bool
	TLS        TLS
}

func (i Ignite) IsConfigured() bool { return len(i.Addresses) > 0 }

// FormatAddresses returns Addresses, sorted and separated by commas.
func (i Ignite) FormatAddresses() string {
	return strings.Join(slices.Sorted(slices.Values(i.Addresses)), ",")
}

const igniteKeys = osduKeys + "ignite."

func (i *Ignite) bindSettings() []setting {
	return append([]setting{
		newSetting(igniteKeys+"address", bindList(&i.Addresses, parseHostPort)),
		newSetting(igniteKeys+"username", bindValue(&i.Username, parseLine)),
		newSetting(igniteKeys+"password", bindValue(&i.Password, parseSecret)),
		newSetting(igniteKeys+"tls.enabled", bindValue(&i.TLSEnabled, parseBool)),
	}, i.TLS.bindSettings(igniteKeys+"tls.")...)
}

func (i *Ignite) resolve(r *reader) {
	r.requireKeys(igniteKeys+"address", osduKeys+"url")
	r.requireKeys(igniteKeys+"username", igniteKeys+"address", igniteKeys+"password")
	r.requireKeys(igniteKeys+"password", igniteKeys+"username")
	if !r.isSet(igniteKeys + "tls.enabled") {
		i.TLSEnabled = i.TLS != TLS{}
	}
	if !i.TLSEnabled {
		return
	}
	if !i.IsConfigured() {
		r.rejectKey(igniteKeys+"address", "is required with Ignite's TLS settings")
	}
	r.validateTLS(igniteKeys+"tls.", i.TLS)
}
