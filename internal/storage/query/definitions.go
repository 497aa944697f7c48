package query

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// NamedTask is a task joined with the names from its process and form definitions.
type NamedTask struct {
	*projection.Task
	Name, ProcessName string
	// FormID and FormVersion are set for a deployed form, once it has been imported.
	FormID      string
	FormVersion int32
}

// definitionNames contains the fields of a process or form that are displayed with a task. The names are immutable.
type definitionNames struct {
	Name      string                    `json:"name"`
	FlowNodes []projection.NamedElement `json:"flowNodes"`
	BpmnID    string                    `json:"bpmnId"`
	Version   int32                     `json:"version"`
	IsDeleted bool                      `json:"isDeleted"`
}

// ResolveNames sets the fields of tasks from their definitions. If one is not imported yet, ids are used as names.
func (r *Reader) ResolveNames(ctx context.Context, tasks ...*NamedTask) error {
	var ids []string
	for _, task := range tasks {
		ids = append(ids, task.storedProcessID(), task.storedFormID())
	}
	namesByID, err := r.loadDefinitionNames(ctx, ids)
	if err != nil {
		return fmt.Errorf("load definition names: %w", err)
	}
	for _, task := range tasks {
		process, form := namesByID[task.storedProcessID()], namesByID[task.storedFormID()]
		*task = NamedTask{task.Task, task.FlowNodeBpmnID, cmp.Or(process.Name, task.BpmnProcessID), form.BpmnID, form.Version}
		for _, node := range process.FlowNodes {
			if node.ID == task.FlowNodeBpmnID {
				task.Name = node.Name
			}
		}
	}
	return nil
}

func (t *NamedTask) storedProcessID() string {
	return projection.StoredID(projection.KindProcess, t.ProcessDefinitionID)
}

func (t *NamedTask) storedFormID() string {
	if t.IsFormEmbedded == nil || *t.IsFormEmbedded {
		return ""
	}
	return projection.StoredID(projection.KindForm, t.FormKey)
}

// loadDefinitionNames returns an entry for each stored id. The entry is empty if the definition does not exist.
func (r *Reader) loadDefinitionNames(ctx context.Context, ids []string) (map[string]*definitionNames, error) {
	namesByID := map[string]*definitionNames{"": {}}
	var missing []string
	for _, id := range ids {
		if namesByID[id] != nil {
			continue
		}
		names, cached := r.nameCache.Get(id)
		if !cached {
			names, missing = &definitionNames{}, append(missing, id)
		}
		namesByID[id] = names
	}
	return namesByID, r.writer.Read(ctx, r.aliases.Definitions(), missing, func(_ int, hits []elastic.Hit) error {
		for _, hit := range hits {
			memory.Release(ctx, len(hit.Source)) // Only the names are kept.
			found := namesByID[hit.ID]
			if !hit.Exists() || jsoncodec.Unmarshal(hit.Source, found) != nil {
				continue
			}
			// A deletion that was imported before its deployment has no names yet.
			if !found.IsDeleted || found.Name != "" || found.BpmnID != "" {
				r.nameCache.Add(hit.ID, found)
			}
		}
		return nil
	})
}

// GetProcess returns the process definition of task.
func (r *Reader) GetProcess(ctx context.Context, task *projection.Task) (*projection.Process, error) {
	process, err := r.GetDocument[projection.Process](ctx, projection.KindProcess, task.ProcessDefinitionID)
	if err == nil && (process == nil || process.BpmnXML == "") {
		err = NotFoundError("process with key " + task.ProcessDefinitionID)
	}
	return process, err
}
