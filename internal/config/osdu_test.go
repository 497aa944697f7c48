package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/config"
)

const (
	osdu     = "tidemark.osdu:\n  url: https://osdu.test/api/search/v2/\n  dataPartitionId: opendes\n"
	wellKind = "osdu:wks:master-data--Well:1.*.*"
	wells    = osdu + "  kinds:\n  - kind: " + wellKind + "\n    layer: wells\n"
)

func TestOSDU_Kinds(t *testing.T) {
	c := mustLoad(t, wells+`    layerId: 0
    geometryType: point
    batchSize: 1005
    properties: [data.FacilityName, data.Source]
    rename: {data.FacilityName: Name, data: {facility_name: Other}}
    roles: geologist, admin
  - {kind: "*:*:*:*", layer: all, query: 'data.Source:"a, b"'}
  batchSize: 7
`)
	assert.Equal(t, "https://osdu.test", c.OSDU.URL)
	assert.Equal(t, []config.Kind{{
		Kind: wellKind, Layer: "wells", LayerID: new(0), GeometryType: "Point", BatchSize: 1005,
		Properties: []string{"data.FacilityName", "data.Source"}, Roles: []string{"geologist", "admin"},
		Rename: map[string]string{"data.FacilityName": "Name", "data.facility_name": "Other"},
	}, {Kind: "*:*:*:*", Layer: "all", Query: `data.Source:"a, b"`, BatchSize: 7}}, c.OSDU.Kinds)
}

func TestOSDU_EnvironmentKindsReplaceFileKinds(t *testing.T) {
	c := mustLoad(t, wells+"    query: x", "TIDEMARK_OSDU_KINDS_0_KIND=a:b:c:1", "TIDEMARK_OSDU_KINDS_0_LAYER=c")
	assert.Equal(t, []config.Kind{{Kind: "a:b:c:1", Layer: "c", BatchSize: 1000}}, c.OSDU.Kinds)
}

func TestOSDU_OnlySourceDisablesZeebeModules(t *testing.T) {
	for variable, expected := range map[string]bool{
		"CAMUNDA_TASKLIST_ELASTICSEARCH_URL=http://es":      false,
		"CAMUNDA_TASKLIST_ZEEBEELASTICSEARCH_URL=http://es": true,
		"CAMUNDA_TASKLIST_ZEEBEOPENSEARCH_PREFIX=z":         true,
		"CAMUNDA_TASKLIST_IMPORTERENABLED=true":             true,
	} {
		c := mustLoad(t, wells, variable)
		assert.Equal(t, []bool{expected, expected, true}, []bool{c.ImporterEnabled, c.ArchiverEnabled, c.WebappEnabled}, variable)
	}
}

func TestOSDU_InvalidSettings(t *testing.T) {
	for yaml, expected := range map[string]string{
		osdu:                                 "requires tidemark.osdu.kinds",
		osdu + "  kinds: [wells]":            "must be a list of mappings",
		osdu + "  kinds: {layer: wells}":     `start each item with "- "`,
		osdu + "  kinds: [{layer: a}]":       "requires tidemark.osdu.kinds[0].kind",
		osdu + "  kinds: [{kind: Well}]":     "authority:source:type:version",
		osdu + "  kinds: [{layer: a*}]":      "lower-case",
		wells + "  batchSize: -1":            "1 or more",
		wells + "    batchSize: 0":           "kinds[0].batchSize (app.yml:7): must be an integer, 1 or more",
		wells + "    qeury: x":               "did you mean tidemark.osdu.kinds[].query?",
		wells + "  query: x":                 "check its indentation",
		wells + "    rename: [a]":            "must be a mapping",
		wells + "    rename: {a: x, b: x}":   `"x" is already used`,
		wells + "  - layer: wells":           `kinds[1].layer (app.yml:7): "wells" is already used by tidemark.osdu.kinds[0].layer`,
		wells + "  oauth: {clientSecret: s}": "requires tidemark.osdu.oauth.tokenUrl",

		wells + "    layerId: 1\n  - layerId: 1":             "1 is already used",
		wells + "  token: t\n  oauth.tokenUrl: https://idp/": "use only one authentication method",
	} {
		assert.Contains(t, loadError(t, yaml), expected)
	}
	assert.Contains(t, loadError(t, wells, "TIDEMARK_OSDU_KINDS_1_LAYER=a"), "all in one source")
}
