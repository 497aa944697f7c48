package status

import (
	"testing"

	"github.com/stretchr/testify/assert"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

func TestStatus_LayersAndLastSyncError(t *testing.T) {
	t.Parallel()
	osdu := osdusim.Start(osdusim.Options{})
	t.Cleanup(osdu.Close)
	osdu.Put(osdusim.GenerateWells(5)...)
	env := testenv.New(t).WithEnv(
		"TIDEMARK_OSDU_URL", osdu.URL, "TIDEMARK_OSDU_DATAPARTITIONID", osdusim.Partition, "TIDEMARK_OSDU_OAUTH_TOKENURL", osdu.TokenURL(),
		"TIDEMARK_OSDU_OAUTH_CLIENTID", osdusim.ClientID, "TIDEMARK_OSDU_OAUTH_CLIENTSECRET", osdusim.ClientSecret,
		"TIDEMARK_OSDU_KINDS_0_LAYER", "wells", "TIDEMARK_OSDU_KINDS_0_KIND", osdusim.WellKind,
		"TIDEMARK_OSDU_KINDS_1_LAYER", "broken", "TIDEMARK_OSDU_KINDS_1_KIND", osdusim.WellKind, "TIDEMARK_OSDU_KINDS_1_QUERY", "((",
	)
	delete(env.Env, "CAMUNDA_TASKLIST_ZEEBEELASTICSEARCH_PREFIX")
	env.Run(1, "sync")

	table := env.ReadStatus()
	assert.Regexp(t, `(?m)^wells +\S+ +5 +20\d\d-`, table)
	assert.Regexp(t, `(?m)^broken +\S+ +0 +never`, table)
	assert.Contains(t, table, "the last sync failed: ")
	assert.NotContains(t, table, "no records behind", "an installation that only syncs has no import to worry about")
	assert.NotContains(t, table, osdusim.ClientSecret)
}
