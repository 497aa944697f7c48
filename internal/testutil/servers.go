// Package testutil provides a real search cluster, a real Temporal server, pinned programs and the tidemark binary.
// It installs and starts them on demand, and needs no TestMain. With -short, a test that requests one is skipped.
//
// TIDEMARK_TEST_ELASTICSEARCH (a URL) and TIDEMARK_TEST_TEMPORAL (host:port)
// select running servers instead. TIDEMARK_TEST_OPENSEARCH_VERSION, such
// as 3.5.0, selects the OpenSearch version that is started otherwise.
package testutil

import (
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	// ClusterURL returns the URL of a search cluster that the tests of all packages
	// share. Name indices with NewIndexPrefix, and do not change the cluster's settings.
	ClusterURL = newAddressProvider("TIDEMARK_TEST_ELASTICSEARCH", openSearchService)
	// TemporalAddress returns the address of a Temporal server that the tests of all
	// packages share. Its namespace is "default".
	TemporalAddress = newAddressProvider("TIDEMARK_TEST_TEMPORAL", temporalService)
)

// newAddressProvider returns a function that returns the value of variable, or else starts or joins service.
// It reads variable at startup, so a test may clear its environment.
func newAddressProvider(variable, service string) func(testing.TB) string {
	configured := os.Getenv(variable)
	joinOnce := sync.OnceValues(func() (string, error) { return joinService(service) })
	return func(t testing.TB) string {
		t.Helper()
		SkipIfShort(t)
		// The cache key of go test includes only the variables that are read during a test.
		_, _ = os.Getenv(variable), os.Getenv(versionVariable)
		if configured != "" {
			return configured
		}
		address, err := joinOnce()
		require.NoError(t, err, "start a server for the tests, or set %s", variable)
		return address
	}
}

// SkipIfShort skips a test that needs a server, a download or a build when go test runs with -short.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped with -short")
	}
}
