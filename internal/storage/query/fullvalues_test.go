package query

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

func checkFullValueLimit(t *testing.T, target *store.Store) {
	const variableCount, largeBytes, maxBytes = 20, 50 << 10, 600 << 10
	var documents []projection.Document
	for i := range variableCount {
		// Of the variables named "mixed", only those that are read first are large.
		for name, isLarge := range map[string]bool{"large": true, "mixed": i < initialFullValuePageSize} {
			text := strings.Repeat("a", 200)
			if isLarge {
				text = strings.Repeat("a", largeBytes)
			}
			documents = append(documents, &projection.Variable{
				Header: projection.Header{Kind: projection.KindVariable, ID: fmt.Sprintf("%02d-%s", i, name)}, Name: name,
				VariableValue: projection.Projector{PreviewLength: 100}.NewVariableValue(text),
			})
		}
	}
	writeDocuments(t, target, target.Aliases.Live(), documents...)
	defer func() {
		_, err := target.Writer.Delete(t.Context(), target.Aliases.Live(), mapSlice(documents, func(d projection.Document) store.Deletion { return store.Deletion{ID: d.Head().StoredID()} }))
		require.NoError(t, errors.Join(err, target.Refresh(t.Context())))
	}()
	reader, readerWithoutScripts := NewReader(target, projector), newReaderWithoutScripts(t, target)
	reader.maxBytes, readerWithoutScripts.maxBytes = maxBytes, maxBytes
	for name, expected := range map[string]error{"large": ErrTooLarge, "mixed": nil} {
		request := filterBy("name", name)
		request.FullValues = true
		_, err := readerWithoutScripts.Search(t.Context(), administrator, ScopeVariables, request)
		assert.ErrorIs(t, err, expected, "%s without scripts", name)

		// The remainder of this test needs Painless.
		_, err = reader.computeMetric[float64](t.Context(), reader.newSearch(false, 0), newLengthSum())
		if !assert.NoError(t, err) {
			continue
		}
		// A request that read up to maxBytes would exceed this budget.
		ctx, release, err := memory.NewBudget(memory.Limits{SharedBytes: maxBytes, RequestBytes: maxBytes}).Admit(t.Context())
		require.NoError(t, err)
		_, err = reader.Search(ctx, administrator, ScopeVariables, request)
		assert.ErrorIs(t, err, expected, name)
		release()
	}
}
