package status_test

import (
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/status"
)

func TestReport_MissingIndexNamesRemedy(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.Store.Schema.Migrate(t.Context()))
	for _, suffix := range []string{"-instances-v1", "-import-position-v1", "-meta-v1"} {
		name := f.Store.Prefix + suffix
		require.NoError(t, f.Client.Do(t.Context(), esapi.IndicesCloseRequest{Index: []string{name}}, nil))
		closed := f.readReport()
		assert.Contains(t, joinProblems(closed, status.ProblemDataMissing), "POST /"+name+"/_open")
		require.NoError(t, f.Client.Do(t.Context(), esapi.IndicesDeleteRequest{Index: []string{name}}, nil))
		deleted := f.readReport()
		assert.Regexp(t, name+" was deleted: .*tidemark acknowledge data-missing", joinProblems(deleted, status.ProblemDataMissing))
		for _, report := range []*status.Report{closed, deleted} {
			assert.Empty(t, joinProblems(report, status.ProblemUnreachable)+joinProblems(report, status.ProblemSchema), name)
		}
	}
	_, err := f.Store.AcknowledgeMissingData(t.Context())
	require.NoError(t, err)
	assert.Empty(t, joinProblems(f.readReport(), status.ProblemDataMissing))
}
