package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
)

func TestProfiles_SpringPrecedence(t *testing.T) {
	directory := t.TempDir()
	for name, content := range map[string]string{
		"application.yaml": "tidemark.indexPrefix: base\nspring.profiles.group: {live: [prod, live]}\n---\n" +
			"spring.config.activate.on-profile: prod\ntidemark.indexPrefix: document",
		"application-eu.yaml": "tidemark.indexPrefix: eu",
		"application-prod.yaml": "tidemark.indexPrefix: prod\n---\n" +
			"spring.config.activate.on-profile: blue\ntidemark.indexPrefix: prod-blue",
		"application-empty.yaml": "{}",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), []byte(content), 0o600))
	}
	for _, c := range []struct{ included, active, expected string }{
		{"", "prod", "prod"},
		{"", "prod,eu", "eu"},
		{"", "eu,prod", "prod"},
		{"", "blue", "base"},
		{"", "prod,blue", "prod-blue"},
		{"", "eu,live", "prod"},
		{"eu", "", "eu"},
		{"prod", "eu", "eu"},
	} {
		loaded, err := config.Load(config.Sources{File: directory, Environ: []string{"SPRING_PROFILES_INCLUDE=" + c.included, "SPRING_PROFILES_ACTIVE=" + c.active}})
		if assert.NoError(t, err, c) {
			assert.Equal(t, c.expected, loaded.IndexPrefix, c)
		}
	}
}

func TestLoad_RejectsOtherSpringSources(t *testing.T) {
	const problem = ": adds a Spring property source that Tidemark does not read"
	assert.Contains(t, loadError(t, "spring.config.import: [tenants.yml]"), "spring.config.import[0] (app.yml:1)"+problem)
	for _, variable := range []string{"SPRING_CONFIG_IMPORT", "SPRING_CONFIG_LOCATION", "SPRING_CONFIG_ADDITIONAL_LOCATION", "SPRING_APPLICATION_JSON"} {
		actual := loadError(t, "", variable+"=hunter2")
		assert.Contains(t, actual, variable+problem)
		assert.NotContains(t, actual, "hunter2")
		mustLoad(t, "", variable+"=")
	}
}
