package backfill_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/jobs/backfill"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

// newFormat1Variable returns a variable without search terms.
func newFormat1Variable(key int, value string) *projection.Variable {
	id := strconv.Itoa(key)
	return &projection.Variable{
		Header:          projection.Header{Kind: projection.KindVariable, ID: id + "-order", Key: int64(key), TenantID: "t", ProcessInstanceID: id},
		ScopeFlowNodeID: id, Name: "order", VariableValue: projection.Projector{PreviewLength: 5}.NewVariableValue(value),
	}
}

func TestSource_ResumesAndKeepsConcurrentChanges(t *testing.T) {
	const liveCount, archivedCount = 600, 5 // The live index needs more than one page.
	ctx, target, day := t.Context(), store.New(testutil.NewClient(t), store.Options{Prefix: testutil.NewIndexPrefix(t)}), time.Unix(0, 0)
	_, err := target.Schema.ApplyStep(ctx, 1)
	require.NoError(t, err)
	require.NoError(t, target.Indices.Ensure(ctx, target.Indices.DefineArchive(day)))
	writeVariables := func(alias string, variables ...*projection.Variable) {
		var writes []store.Write
		for _, variable := range variables {
			source, err := projection.Encode(variable)
			require.NoError(t, err)
			writes = append(writes, store.Write{Alias: alias, ID: variable.StoredID(), Source: source})
		}
		_, err := target.Writer.Write(ctx, writes, nil)
		require.NoError(t, err)
	}
	var variables []*projection.Variable
	for key := range liveCount + archivedCount {
		variables = append(variables, newFormat1Variable(key+1, `{"amount":100}`))
	}
	writeVariables(target.Aliases.Live(), variables[:liveCount]...)
	writeVariables(target.Aliases.ForArchiveDay(day), variables[liveCount:]...)
	require.NoError(t, target.Schema.Migrate(ctx))

	searchOrders := func() *query.Result[query.ScopeVariable] {
		result, err := query.NewReader(target, projection.Projector{}).Search(ctx, access.LocalPrincipal(), query.ScopeVariables, query.Request{Criteria: query.Criteria{Conditions: []query.Condition{
			{Field: "name", Operator: query.OperatorEqual, Values: []string{"order.amount"}},
			{Field: "value", Operator: query.OperatorGreater, Values: []string{"50"}},
		}}})
		require.NoError(t, err)
		return result
	}
	assert.Equal(t, []string{"order.amount"}, searchOrders().PartiallySearched)

	// Each batch has a new source, as after a restart.
	fetchBatch := func() batch.Batch {
		fetched, err := backfill.NewSource(target).Fetch(ctx, batch.Request{WithSlot: func(_ context.Context, read func() error) error { return read() }})
		require.NoError(t, err)
		_, err = fetched.Transform(ctx)
		require.NoError(t, err)
		return fetched
	}
	stale, updated := fetchBatch(), newFormat1Variable(1, `{"amount":1}`)
	updated.IndexLeaves()
	writeVariables(target.Aliases.Live(), updated)
	_, err = target.Writer.Delete(ctx, target.Aliases.Live(), []store.Deletion{{ID: variables[1].StoredID()}})
	require.NoError(t, err)
	_, err = stale.Write(ctx)
	require.ErrorIs(t, err, batch.ErrLost)

	for next := fetchBatch(); !next.Metadata().Empty; next = fetchBatch() {
		_, err := next.Write(ctx)
		require.NoError(t, err)
		for range 2 {
			_, err = next.Save(ctx)
			require.NoError(t, err)
		}
	}
	result := searchOrders()
	assert.EqualValues(t, liveCount+archivedCount-2, result.TotalCount)
	assert.Empty(t, result.PartiallySearched)
}
