package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// GetForm returns a form that is referenced by the process's start event or by one of its tasks that caller may access.
// If version is nil, it returns the embedded form, or else the newest deployed version that is not deleted. A form that
// a task references is found even if it was deleted, or if the task was migrated from the process that embeds it.
func (r *Reader) GetForm(ctx context.Context, caller access.Principal, id, processKey string, version *int32) (*projection.Form, error) {
	process, err := r.GetDocument[projection.Process](ctx, projection.KindProcess, processKey)
	var form *projection.Form
	if err == nil && process != nil && caller.CanAccessTenant(process.TenantID) {
		form, err = r.findForm(ctx, caller, process, id, version)
	}
	if err != nil || form == nil {
		return nil, cmp.Or[error](err, NotFoundError(fmt.Sprintf("form with id %.200s", id)))
	}
	return form, nil
}

func (r *Reader) findForm(ctx context.Context, caller access.Principal, process *projection.Process, id string, version *int32) (*projection.Form, error) {
	if version != nil {
		return r.findDeployedForm(ctx, caller, process, id, version)
	}
	formKey := projection.EmbeddedFormKeyPrefix + id
	embedded, err := r.GetDocument[projection.Form](ctx, projection.KindForm, projection.EmbeddedFormID(process.ID, id))
	if err != nil || embedded != nil && (caller.AllTasks || process.FormKey == formKey) {
		return embedded, err
	}
	if embedded == nil {
		if deployed, err := r.findDeployedForm(ctx, caller, process, id, nil); err != nil || deployed != nil {
			return deployed, err
		}
	}
	if referenced, err := r.findReferencedFormKey(ctx, caller, process, formKey); referenced == "" {
		return nil, err
	}
	if embedded != nil {
		return embedded, nil
	}
	return r.findMigratedForm(ctx, process, id)
}

// findReferencedFormKey returns the form key of the newest task of process that caller may access and that has one of
// formKeys. It returns "" if there is no such task.
func (r *Reader) findReferencedFormKey(ctx context.Context, caller access.Principal, process *projection.Process, formKeys ...string) (string, error) {
	search := r.newSearch(true, 1, matchKind(projection.KindTask), caller.TaskFilter(),
		elastic.Term("processDefinitionId", process.ID), elastic.Terms("formKey", formKeys...))
	search.Source, search.Sort = []string{"formKey"}, []elastic.Sort{elastic.Descending("creationTime")}
	task, err := r.findFirst[projection.Task](ctx, search)
	if task == nil {
		return "", err
	}
	return task.FormKey, nil
}

// findDeployedForm finds a form by its id or key. It returns nil unless process references a version of it.
func (r *Reader) findDeployedForm(ctx context.Context, caller access.Principal, process *projection.Process, id string, version *int32) (*projection.Form, error) {
	versions, err := r.searchAll[projection.Form](ctx, elastic.Search{
		Indices: []string{r.aliases.Definitions()},
		Source:  []string{"id", "bpmnId", "version", "isDeleted"},
		Query: elastic.And(matchKind(projection.KindForm), elastic.Term("tenantId", process.TenantID), elastic.Term("embedded", false),
			elastic.Or(elastic.Term("bpmnId", id), elastic.Term("id", id))),
	})
	if len(versions) == 0 {
		return nil, err
	}
	referencedKey, err := r.findReferencedFormKey(ctx, caller, process, collectDistinct(versions, func(form *projection.Form) string { return form.ID })...)
	if err != nil {
		return nil, err
	}
	versions = slices.DeleteFunc(versions, func(form *projection.Form) bool {
		isReferenced := referencedKey != "" || process.FormID != "" && process.FormID == form.BpmnID
		return !isReferenced || version == nil && form.IsDeleted || version != nil && form.Version != *version
	})
	switch {
	case len(versions) > 0:
		newest := slices.MaxFunc(versions, func(a, b *projection.Form) int { return cmp.Compare(a.Version, b.Version) })
		return r.GetDocument[projection.Form](ctx, projection.KindForm, newest.ID)
	case version == nil && referencedKey != "":
		return r.GetDocument[projection.Form](ctx, projection.KindForm, referencedKey)
	}
	return nil, nil
}

// findMigratedForm returns the embedded form id of a task that was migrated to process. Zeebe's records do not name
// the source of a migration, so it prefers earlier versions of process, then later ones, each the nearest. It uses
// another process only if no third one embeds the same id.
func (r *Reader) findMigratedForm(ctx context.Context, process *projection.Process, id string) (*projection.Form, error) {
	search := elastic.Search{Indices: []string{r.aliases.Definitions()}}
	search.Query = elastic.And(matchKind(projection.KindForm), elastic.Term("tenantId", process.TenantID), elastic.Term("embedded", true), elastic.Term("bpmnId", id))
	processKeys, err := r.findDistinct(ctx, search, "processDefinitionId")
	if err != nil {
		return nil, err
	}
	search.Query, search.Source = elastic.And(matchKind(projection.KindProcess), elastic.Terms("id", processKeys...)), []string{"id", "bpmnProcessId", "version"}
	sources, err := r.searchAll[projection.Process](ctx, search)
	if len(collectDistinct(sources, func(source *projection.Process) string { return source.BpmnProcessID })) > 1 {
		sources = slices.DeleteFunc(sources, func(source *projection.Process) bool { return source.BpmnProcessID != process.BpmnProcessID })
	}
	if len(sources) == 0 {
		return nil, err
	}
	slices.SortFunc(sources, func(a, b *projection.Process) int { return cmp.Compare(a.Version, b.Version) })
	nearest := sources[0]
	for _, source := range sources {
		if source.Version < process.Version || source.BpmnProcessID != process.BpmnProcessID {
			nearest = source
		}
	}
	return r.GetDocument[projection.Form](ctx, projection.KindForm, projection.EmbeddedFormID(nearest.ID, id))
}
