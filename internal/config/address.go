package config

import (
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"
)

// The errors in this file never quote the value, because a mistyped URL may contain a password.

const maxPort = 65535

var (
	parsePort       = newIntParser(1, maxPort)
	hostNamePattern = regexp.MustCompile(`^[\pL\w.:%-]+$`)
)

func parseURL(value string) (*url.URL, error) {
	value = strings.TrimSpace(value)
	if !hasAnyPrefix(strings.ToLower(value), "http://", "https://") {
		return nil, errors.New("must start with http:// or https://")
	}
	u, err := url.Parse(value)
	if err != nil || !hostNamePattern.MatchString(u.Hostname()) || strings.Contains(value, "#") || strings.Contains(u.Path+u.RawQuery, "@") {
		return nil, errors.New("must be one URL of the form https://host:port/path; percent-encode any punctuation in a password")
	}
	if _, err := parsePort(u.Port()); err != nil && u.Port() != "" {
		return nil, errors.New("must have a port from 1 to 65535")
	}
	return u, nil
}

// parseBaseURL parses a URL that paths are appended to. It may contain credentials.
func parseBaseURL(value string) (*url.URL, error) {
	u, err := parseURL(value)
	if err != nil {
		return nil, err
	}
	if u.RawQuery != "" || u.ForceQuery {
		return nil, errors.New(`must not have a query: remove the "?" and everything after it`)
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), strings.TrimRight(u.RawPath, "/")
	return u, nil
}

// parseServiceURL is parseBaseURL for a URL without credentials, which is safe to log.
func parseServiceURL(value string) (string, error) { return formatPublicURL(parseBaseURL(value)) }

// parseExactURL parses a URL without credentials. It keeps the trailing slash and query, which are significant in OAuth.
func parseExactURL(value string) (string, error) { return formatPublicURL(parseURL(value)) }

func formatPublicURL(u *url.URL, err error) (string, error) {
	if err != nil {
		return "", err
	}
	if u.User != nil {
		return "", errors.New("must not contain a user name or password: set credentials with their own keys")
	}
	return u.String(), nil
}

// parseHost accepts a host name or an IP address.
func parseHost(value string) (string, error) {
	value = strings.Trim(value, "[] \r\n")
	if !hostNamePattern.MatchString(value) || strings.Contains(value, ":") && net.ParseIP(value) == nil {
		return "", errors.New("must be a host name or IP address, with no scheme or port")
	}
	return value, nil
}

func parseHostPort(value string) (string, error) {
	value = strings.TrimSpace(value)
	host, port, _ := net.SplitHostPort(value)
	if _, err := parsePort(port); err != nil || !hostNamePattern.MatchString(host) {
		return "", errors.New("must be host:port, with no scheme")
	}
	return value, nil
}

// parseListenAddress also accepts an empty host (all interfaces) and port 0 (any free port).
func parseListenAddress(value string) (string, error) {
	value = strings.TrimSpace(value)
	host, port, _ := net.SplitHostPort(value)
	if _, err := newIntParser(0, maxPort)(port); err != nil || host != "" && !hostNamePattern.MatchString(host) {
		return "", errors.New("must be host:port, such as " + defaultListen)
	}
	return value, nil
}

// isSameServer reports whether a and b have the same scheme, host and port.
func isSameServer(a, b *url.URL) bool {
	origin := func(u *url.URL) string {
		defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	}
	return origin(a) == origin(b)
}
