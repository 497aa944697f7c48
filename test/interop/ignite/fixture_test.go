//go:build interop

package ignite

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/peterstace/simplefeatures/geom"
	"github.com/stretchr/testify/require"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/testutil/ignitetest"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

const addressVariable = "TIDEMARK_OSDU_IGNITE_ADDRESS"

// fixture is an installation that syncs an OSDU simulator into Ignite. It reads Ignite only through the Java client.
type fixture struct {
	*testenv.Environment
	ignite *ignitetest.Server
	osdu   *osdusim.Server
}

// newFixture returns a copy of shared, with a new simulator and no layer.
func newFixture(t *testing.T, shared *testenv.Environment, ignite *ignitetest.Server) *fixture {
	osdu, settings := osdusim.Start(osdusim.Options{}), ignite.Settings
	t.Cleanup(osdu.Close)
	f := &fixture{ignite: ignite, osdu: osdu, Environment: shared.WithEnv(
		"TIDEMARK_OSDU_URL", osdu.URL, "TIDEMARK_OSDU_DATAPARTITIONID", osdusim.Partition, "TIDEMARK_OSDU_TOKEN", osdusim.Token,
		"CAMUNDA_TASKLIST_IMPORTERENABLED", "false", "CAMUNDA_TASKLIST_ARCHIVERENABLED", "false",
		addressVariable, strings.Join(settings.Addresses, ","),
	)}
	f.T = t
	if settings.TLSEnabled {
		f.Environment = f.WithEnv(
			"TIDEMARK_OSDU_IGNITE_USERNAME", settings.Username, "TIDEMARK_OSDU_IGNITE_PASSWORD", settings.Password.Reveal(),
			"TIDEMARK_OSDU_IGNITE_TLS_CAPATH", settings.TLS.CAPath,
			"TIDEMARK_OSDU_IGNITE_TLS_CERTPATH", settings.TLS.CertPath, "TIDEMARK_OSDU_IGNITE_TLS_KEYPATH", settings.TLS.KeyPath,
		)
	}
	return f
}

// configureLayer sets the index-th layer. Each of settings has the form NAME=value.
func (f *fixture) configureLayer(index int, name, kind string, settings ...string) {
	for _, setting := range append(settings, "LAYER="+name, "KIND="+kind) {
		key, value, _ := strings.Cut(setting, "=")
		f.Env[fmt.Sprintf("TIDEMARK_OSDU_KINDS_%d_%s", index, key)] = value
	}
}

// blockPage delays OSDU's response to that page of each cursor until release is called.
func (f *fixture) blockPage(page int) (release func()) {
	blocked, release := context.WithCancel(f.T.Context())
	f.osdu.Intercept(func(request osdusim.Request) osdusim.Fault {
		if request.Page == page {
			<-blocked.Done()
		}
		return osdusim.NoFault
	})
	return release
}

// query returns each row as its values separated by "|".
func (f *fixture) query(statement string) (lines []string) {
	f.T.Helper()
	rows, err := f.ignite.Query(statement)
	require.NoError(f.T, err)
	for _, row := range rows {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = string(value)
			if value == nil {
				values[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return lines
}

func (f *fixture) readFeatures(layerName string, filter layer.Filter) map[string]layer.Feature {
	features := map[string]layer.Feature{}
	for feature, err := range layer.NewRepository(f.Client, f.Store).Open(layerName).Features(f.T.Context(), filter) {
		require.NoError(f.T, err)
		features[feature.ID] = feature
	}
	return features
}

// requireTableEqualsLayer compares the fixed columns of every row with the layer, which must have featureCount features.
func (f *fixture) requireTableEqualsLayer(layerName string, featureCount int) {
	t := f.T
	t.Helper()
	features := f.readFeatures(layerName, layer.MatchAll())
	rows, err := f.ignite.Query(`SELECT ID, OBJECT_ID, PROPERTIES, "GEOMETRY", MIN_LON, MIN_LAT, MAX_LON, MAX_LAT FROM "` + strings.ToUpper(layerName) + `"`)
	require.NoError(t, err)
	require.Equal(t, featureCount, len(features), "feature count")
	require.Equal(t, featureCount, len(rows), "row count")
	for _, row := range rows {
		feature, exists := features[string(row[0])]
		require.True(t, exists, "the layer has no feature %s", row[0])
		require.Equal(t, strconv.FormatInt(feature.ObjectID, 10), string(row[1]), feature.ID)
		require.Equal(t, string(feature.Properties), string(row[2]), feature.ID)
		if string(feature.Geometry) == "null" {
			require.Equal(t, make([][]byte, 5), row[3:], feature.ID)
			continue
		}
		expected, err := geom.UnmarshalGeoJSON(feature.Geometry)
		require.NoError(t, err)
		actual, err := geom.UnmarshalWKT(string(row[3]))
		require.NoError(t, err)
		require.True(t, geom.ExactEquals(expected, actual), "%s has the geometry %s", feature.ID, row[3])
		lower, upper, _ := expected.Envelope().MinMaxXYs()
		for i, expectedBound := range []float64{lower.X, lower.Y, upper.X, upper.Y} {
			actualBound, err := strconv.ParseFloat(string(row[4+i]), 64)
			require.NoError(t, err)
			require.Equal(t, expectedBound, actualBound, feature.ID)
		}
	}
}
