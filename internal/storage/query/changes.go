package query

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// LocalChange contains the changes to an open task that exist only in Tidemark and in none of Zeebe's records.
// Claim and Drafts have the format of the Tasklist requests that reproduce them.
type LocalChange struct {
	TaskID             string `json:"taskId"`
	TaskDefinitionID   string `json:"taskDefinitionId"`
	ProcessInstanceKey string `json:"processInstanceKey"`
	TenantID           string `json:"tenantId"`
	// Claim is set for a job-based task that was assigned or unassigned in Tidemark.
	Claim *Claim `json:"claim,omitzero"`
	// Drafts is set if any draft was saved or deleted in Tidemark, and then contains all drafts of the task.
	Drafts *DraftSet `json:"drafts,omitzero"`
}

// Claim contains a task's assignee, which is nil if the task was unassigned.
type Claim struct {
	Assignee *string `json:"assignee"`
}

// DraftSet contains a task's drafts, sorted by name.
type DraftSet struct {
	Variables []Draft `json:"variables"`
}

// Draft is a draft variable. Value is JSON text.
type Draft struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// isLocalVersion reports whether an open task's assignee or draft was written in Tidemark. The versions of records and
// of copies from Tasklist have a position or a revision, never both.
func isLocalVersion(version projection.FieldVersion) bool {
	return version.Position > 0 && version.Revision > 0
}

// VisitLocalChanges calls visit for each open task with local changes, in id order. It applies no access rule.
func (r *Reader) VisitLocalChanges(ctx context.Context, visit func(LocalChange) error) error {
	search := r.newSearch(false, batchSize, matchKind(projection.KindTask), elastic.Terms("state", projection.StateCreated, projection.StateFailed))
	search.Sort = []elastic.Sort{elastic.Ascending("id")}
	for page, err := range r.client.SearchPages(ctx, search) {
		if err != nil {
			return fmt.Errorf("list open tasks: %w", err)
		}
		tasks, err := decodeHits[projection.Task](page)
		if err != nil {
			return err
		}
		taskIDs := collectDistinct(tasks, func(task *projection.Task) string { return task.ID })
		drafts, err := r.listOwnedVariables(ctx, projection.KindDraftVariable, nil, taskIDs...)
		if err == nil {
			err = r.loadFullValues(ctx, slices.Collect(maps.Values(drafts)), selectFullValues().needsFullValue)
		}
		if err != nil {
			return err
		}
		withTombstones, err := r.findDistinct(ctx, r.newSearch(false, 0, matchKind(projection.KindDraftVariable), isTombstone, elastic.Terms("taskId", taskIDs...)), "taskId")
		if err != nil {
			return err
		}
		for _, task := range tasks {
			if change := findLocalChange(task, drafts[task.ID], slices.Contains(withTombstones, task.ID)); change.Claim != nil || change.Drafts != nil {
				if err := visit(change); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func findLocalChange(task *projection.Task, drafts Variables, hasDeletedDraft bool) LocalChange {
	change := LocalChange{TaskID: task.ID, TaskDefinitionID: task.FlowNodeBpmnID, ProcessInstanceKey: task.ProcessInstanceID, TenantID: task.TenantID}
	if task.Implementation == projection.ImplementationJob && isLocalVersion(task.FieldVersions.Assignee) {
		change.Claim = &Claim{task.Assignee}
	}
	draftSet := &DraftSet{Variables: []Draft{}}
	if hasDeletedDraft {
		change.Drafts = draftSet
	}
	for _, name := range slices.Sorted(maps.Keys(drafts)) {
		draftSet.Variables = append(draftSet.Variables, Draft{name, drafts[name].FullText()})
		if isLocalVersion(drafts[name].FieldVersion) {
			change.Drafts = draftSet
		}
	}
	return change
}
