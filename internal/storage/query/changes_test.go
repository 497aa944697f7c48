package query

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

func TestFindLocalChange_OmitsCopiedAndExportedChanges(t *testing.T) {
	copied, header := projection.FieldVersion{Position: 1}, projection.FieldVersion{Revision: 2}
	local := projection.TaskFieldVersions{Assignee: copied}.NextLocalVersion()
	newTask := func(implementation string, assignee projection.FieldVersion) *projection.Task {
		return &projection.Task{Implementation: implementation, FieldVersions: projection.TaskFieldVersions{Assignee: assignee}}
	}
	assert.Zero(t, findLocalChange(newTask(projection.ImplementationJob, header), nil, false))
	assert.Zero(t, findLocalChange(newTask(projection.ImplementationNative, local), nil, false), "Zeebe exports this assignment")
	assert.Equal(t, &Claim{}, findLocalChange(newTask(projection.ImplementationJob, local), nil, false).Claim, "an unassignment")

	open := newTask(projection.ImplementationJob, copied)
	kept := projection.Projector{PreviewLength: 2}.NewTaskVariable(projection.KindDraftVariable, open, "kept", `"value"`, copied)
	assert.Zero(t, findLocalChange(open, Variables{"kept": kept}, false))
	assert.Equal(t, &DraftSet{[]Draft{{"kept", `"value"`}}}, findLocalChange(open, Variables{"kept": kept}, true).Drafts)
	assert.Equal(t, &DraftSet{[]Draft{}}, findLocalChange(open, nil, true).Drafts)
}
