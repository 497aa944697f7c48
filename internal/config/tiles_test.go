package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseTileURL(t *testing.T) {
	const valid = "https://tiles.example.com:8443/{z}/{x}/{y}.png?style=grey"
	parsed, err := parseTileURL(valid)
	assert.NoError(t, err)
	assert.Equal(t, valid, parsed)
	assert.Equal(t, "https://tiles.example.com:8443", Tiles{URL: parsed}.Origin())
	assert.Empty(t, Tiles{}.Origin())
	for _, invalid := range []string{"https://example.com/map.png", "/{z}/{x}/{y}", "https://{s}.example.com/{z}/{x}/{y}", "https://a;b/{z}/{x}/{y}"} {
		_, err := parseTileURL(invalid)
		assert.Error(t, err, invalid)
	}
}
