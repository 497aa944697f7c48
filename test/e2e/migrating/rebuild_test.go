package migrating

import (
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

func TestMigrate_RebuildsAfterLosingMetaIndex(t *testing.T) {
	t.Parallel()
	original, rebuilt := testenv.New(t), testenv.New(t)
	broker := original.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{1}})
	original.ExportRecords(append(broker.RunInstances(6), broker.StartInstances(3)...))
	original.Run(0, "import")
	original.Run(0, "archive")
	assert.Contains(t, original.Run(1, "migrate", "--from", original.Store.Prefix).Stderr.String(), "into itself")
	require.NoError(t, original.Client.Do(t.Context(), esapi.IndicesDeleteRequest{Index: []string{original.Store.Prefix + "-meta-v1"}}, nil))
	assert.Contains(t, original.Run(3, "migrate").Stderr.String(), "tidemark acknowledge data-missing")

	// The source of rebuilt has none of the records so far, as if they had expired.
	rebuilt.ExportRecords(broker.FinishInstances())
	assert.Contains(t, rebuilt.Run(0, "migrate", "--from", original.Store.Prefix).Stdout.String(), "No cursor was copied")
	rebuilt.Run(0, "import")
	assert.Empty(t, rebuilt.DiffDocuments(broker))
}
