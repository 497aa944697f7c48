package query

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

func TestGetVariable_OmitsDraftIfSharedByOpenTasks(t *testing.T) {
	t.Parallel()
	d, documentSet := &dataset{}, projection.DocumentSet{}
	root := &projection.FlowNode{Header: d.newHeader(projection.KindFlowNode, "")}
	shared := newVariable(root, "a", "1")
	documentSet.Add(root, true)
	documentSet.Add(shared, true)
	for _, group := range []string{"legal", "sales"} {
		task := &projection.Task{Header: d.newHeader(projection.KindTask, root.ID), FlowNodeInstanceID: root.ID}
		task.State = projection.StateCreated
		task.SetCandidates(nil, []string{group})
		documentSet.Add(task, true)
		documentSet.Add(projector.NewTaskVariable(projection.KindDraftVariable, task, "a", `"`+group+`"`, projection.FieldVersion{}), true)
	}
	stored := store.New(testutil.NewClient(t), store.Options{Prefix: testutil.NewIndexPrefix(t)})
	require.NoError(t, stored.Schema.Migrate(t.Context()))
	documents, err := store.EncodeDocuments(&documentSet)
	require.NoError(t, err)
	_, err = stored.Documents.Put(t.Context(), documents)
	require.NoError(t, err)
	require.NoError(t, stored.Refresh(t.Context()))

	reader := NewReader(stored, projector)
	variable, draft, err := reader.GetVariable(t.Context(), access.LocalPrincipal(), shared.ID)
	require.NoError(t, err)
	assert.Equal(t, "1", variable.Value)
	assert.Nil(t, draft)

	_, draft, err = reader.GetVariable(t.Context(), access.Principal{Name: "u", Groups: []string{"sales"}, Tenants: []string{"t"}}, shared.ID)
	require.NoError(t, err)
	require.NotNil(t, draft, "the caller may access only one of the tasks")
	assert.Equal(t, `"sales"`, draft.Value)
}
