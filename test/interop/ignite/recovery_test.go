//go:build interop

package ignite

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/jobs/layersync"
	"github.com/tidemark-project/tidemark/internal/storage/ignite"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

// readStatus ignores the exit code, because a shared installation also has the problems of other subtests.
func readStatus(env *testenv.Environment, arguments ...string) string {
	return env.RunStatus(arguments...).Stdout.String()
}

// blockedPosition is the position after two batches of 500. The third needs the first record of the fourth page.
const blockedPosition = 1000

// startBlockedSync starts a sync of 2,500 wells, and returns when it waits for OSDU at blockedPosition.
func startBlockedSync(f *fixture, layerName string, flags ...string) (process *testenv.Process, release func()) {
	f.osdu.Put(osdusim.GenerateWells(2500)...)
	f.configureLayer(0, layerName, osdusim.WellKind, "BATCHSIZE=500")
	release = f.blockPage(4)
	process = f.Start(append([]string{"sync"}, flags...)...)
	f.WaitUntil(func(t *assert.CollectT) { assert.Equal(t, blockedPosition, readPosition(f, layerName)) })
	return process, release
}

func readPosition(f *fixture, layerName string) int {
	states, err := layersync.ReadStates(f.T.Context(), f.Store, []config.Kind{{Layer: layerName}})
	if err != nil { // The first command has not created the indices yet.
		return 0
	}
	return states[0].Read
}

func testKilledProcess(shared *fixture) {
	// The settings of a killed process stay registered, and would conflict with those of the next subtest.
	f := newFixture(shared.T, testenv.New(shared.T), shared.ignite)
	process, release := startBlockedSync(f, "killed")
	process.Kill()
	release()
	f.Run(0, "sync")
	f.requireTableEqualsLayer("killed", 2500)
}

func testRestartedNode(f *fixture) {
	process, release := startBlockedSync(f, "restarted")
	f.ignite.Kill()
	release()
	process.WaitForLog("Ignite table RESTARTED")
	assert.Equal(f.T, blockedPosition, readPosition(f, "restarted"), "the position passed a batch that Ignite has not acknowledged")
	report := readStatus(f.Environment)
	assert.Contains(f.T, report, "cannot read Ignite at "+f.ignite.Settings.Addresses[0])
	assert.Contains(f.T, report, "RESTARTED: ? rows")

	require.NoError(f.T, f.ignite.Restart())
	require.Equal(f.T, 0, process.Wait())
	f.requireTableEqualsLayer("restarted", 2500)
}

func testTableLostDuringReload(f *fixture) {
	f.osdu.Put(osdusim.GenerateWells(2500)...)
	f.configureLayer(0, "lost", osdusim.WellKind, "BATCHSIZE=500")
	f.Run(0, "sync")
	process, releaseThirdBatch := startBlockedSync(f, "lost", "--full")
	f.query("DROP TABLE LOST")
	releaseFourthBatch := f.blockPage(5)
	releaseThirdBatch()
	f.WaitUntil(func(t *assert.CollectT) { assert.Equal(t, blockedPosition+500, readPosition(f, "lost")) })
	f.requireTableEqualsLayer("lost", 2500)
	releaseFourthBatch()
	require.Equal(f.T, 0, process.Wait())
}

func testFailover(f *fixture) {
	process, release := startBlockedSync(f, "failover")
	f.ignite.KillNode(0)
	release()
	require.Equal(f.T, 0, process.Wait())
	f.requireTableEqualsLayer("failover", 2500)

	// The address has worked before, so even a new run waits for the cluster.
	f.ignite.Kill()
	settings := f.osdu.Settings(config.Kind{Kind: osdusim.WellKind, Layer: "failover"})
	settings.Ignite = f.ignite.Settings
	tables, err := ignite.NewDatabase(settings.Ignite, f.Store.Prefix)
	require.NoError(f.T, err)
	syncer := layersync.New(f.Store, layer.NewRepository(f.Client, f.Store), tables, settings)
	syncer.RetryTimeout = 0
	for range 5 {
		_, err := syncer.Begin(f.T.Context(), model.LayerInput{Layer: "failover"})
		require.ErrorAs(f.T, err, new(*ignite.Error), "the error is not retryable")
	}

	require.NoError(f.T, f.ignite.Restart())
	f.requireTableEqualsLayer("failover", 2500)
	assert.Contains(f.T, readStatus(f.Environment), "FAILOVER: 2,500 rows")
}

func testRefill(f *fixture) {
	f.osdu.Put(osdusim.GenerateWells(5200)...)
	f.configureLayer(0, "refill", osdusim.WellKind)
	f.WithEnv(addressVariable, "", "TIDEMARK_OSDU_IGNITE_USERNAME", "", "TIDEMARK_OSDU_IGNITE_PASSWORD", "", "TIDEMARK_OSDU_IGNITE_TLS_ENABLED", "false").Run(0, "sync")
	assert.Contains(f.T, readStatus(f.Environment), "the Ignite table REFILL does not exist")

	// OSDU rejects every request, so the rows can only come from the layer.
	f.osdu.Intercept(func(osdusim.Request) osdusim.Fault { return osdusim.Unauthorized })
	f.Run(1, "sync")
	f.requireTableEqualsLayer("refill", 5200)

	// The IDs of this table need two pages of a query.
	f.query("INSERT INTO REFILL (ID, OBJECT_ID) VALUES ('a', 1), ('z', 2)")
	report := readStatus(f.Environment, "--json")
	assert.Contains(f.T, report, `"ignite-table"`)
	assert.Contains(f.T, report, "the Ignite table REFILL has 5,202 rows, but its layer has 5,200 features")
	f.osdu.Intercept(func(osdusim.Request) osdusim.Fault { return osdusim.NoFault })
	f.Run(0, "sync")
	f.requireTableEqualsLayer("refill", 5200)
	report = readStatus(f.Environment)
	assert.Contains(f.T, report, "REFILL: 5,200 rows")
	assert.NotContains(f.T, report, "Ignite table REFILL")
}
