package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// listProcesses returns the accessible process definitions that match clauses, with only fields and their identity.
func (p *planner) listProcesses(ctx context.Context, fields []string, clauses ...elastic.Query) ([]*projection.Process, error) {
	search := p.newKindSearch(projection.KindProcess, append(clauses, matchKind(projection.KindProcess), p.caller.TenantFilter())...)
	search.Source = append([]string{"kind", "id", "tenantId", "bpmnProcessId", "version"}, fields...)
	processes, err := p.searchAll[projection.Process](ctx, search)
	if err != nil {
		return nil, fmt.Errorf("list process definitions: %w", err)
	}
	return processes, nil
}

// loadProcesses returns the names of each of the definitions ids. The entry of an unknown one is empty.
func (p *planner) loadProcesses(ctx context.Context, ids []string) (map[string]*projection.Process, error) {
	processes := make(map[string]*projection.Process, len(ids))
	var missing []string
	for _, id := range ids {
		process, isCached := p.processCache.Get(id)
		if !isCached {
			process, missing = &projection.Process{}, append(missing, id)
		}
		processes[id] = process
	}
	if len(missing) == 0 {
		return processes, nil
	}
	loaded, err := p.listProcesses(ctx, []string{"name", "versionTag", "resourceName", "flowNodes", "elements"}, elastic.Terms("id", missing...))
	for _, process := range loaded {
		// A definition without a resource name is from format 1 or from a deletion, and can still gain names.
		processes[process.ID] = process
		if process.ResourceName != "" {
			p.processCache.Add(process.ID, process)
		}
	}
	return processes, err
}

func findElementName(process *projection.Process, id string) string {
	for _, elements := range [][]projection.NamedElement{process.FlowNodes, process.Elements} {
		if i := slices.IndexFunc(elements, func(element projection.NamedElement) bool { return element.ID == id }); i >= 0 {
			return elements[i].Name
		}
	}
	return ""
}

// newDefinitionField returns the text field of an item whose value is the field stored of its process definition.
func newDefinitionField(stored string, getValue func(*projection.Process) string) field {
	return field{
		fieldType: TypeText, isSortable: true,
		match: func(ctx context.Context, p *planner, condition predicate) (elastic.Query, error) {
			processes, err := p.listProcesses(ctx, nil, condition.toQuery(stored))
			return collectDistinct(processes, getProcessID).toQuery("processDefinitionId"), err
		},
		buildSortScript: func(ctx context.Context, p *planner) (sortScript, error) {
			processes, err := p.listProcesses(ctx, []string{stored}, elastic.Exists(stored))
			values := map[string]string{}
			for _, process := range processes {
				values[process.ID] = getValue(process)
			}
			return newLookupScript("processDefinitionId", values), err
		},
	}
}

// elementNames has the name of each named element, by process definition key and element id.
type elementNames map[string]map[string]string

// listProcessesWithElements returns the accessible process definitions with the names of their elements.
func (p *planner) listProcessesWithElements(ctx context.Context) ([]*projection.Process, error) {
	return p.listProcesses(ctx, []string{"flowNodes", "elements"})
}

// collectElementNames returns the names in processes for which matches returns true.
func collectElementNames(processes []*projection.Process, matches func(string) bool) elementNames {
	names := elementNames{}
	for _, process := range processes {
		for _, element := range slices.Concat(process.FlowNodes, process.Elements) {
			if element.Name == "" || !matches(element.Name) {
				continue
			}
			if names[process.ID] == nil {
				names[process.ID] = map[string]string{}
			}
			names[process.ID][element.ID] = element.Name
		}
	}
	return names
}

// lookUpElementName is a script's statement that sets value to the name of a document's element, or to null.
const lookUpElementName = `def names = doc['processDefinitionId'].size() == 0 ? null : params.values[doc['processDefinitionId'].value];
def id = doc[params.field].size() == 0 ? null : doc[params.field].value;
def value = names == null || id == null ? null : names[id];`

// toQuery matches the documents whose element has a name in n. A clause for each definition would exceed the cluster's
// limit of clauses, so a script checks the pairs that two terms clauses preselect.
func (n elementNames) toQuery(idField string) elastic.Query {
	var elementIDs []string
	for _, names := range n {
		elementIDs = slices.AppendSeq(elementIDs, maps.Keys(names))
	}
	script := elastic.Script{Source: lookUpElementName + "return value != null;", Params: scriptParameters{Field: idField, Values: n}}
	return elastic.And(newKeySet(slices.Collect(maps.Keys(n))).toQuery("processDefinitionId"), newKeySet(elementIDs).toQuery(idField), elastic.MatchScript(script))
}

func matchAnyText(string) bool { return true }

// newElementNameField returns the field for the name of the element whose id is in idField.
func newElementNameField(idField string, defaultsToID bool) field {
	return field{
		fieldType: TypeText, isSortable: true,
		match: func(ctx context.Context, p *planner, condition predicate) (elastic.Query, error) {
			processes, err := p.listProcessesWithElements(ctx)
			matching := collectElementNames(processes, condition.toMatcher())
			if err != nil || !defaultsToID {
				return matching.toQuery(idField), err
			}
			named := collectElementNames(processes, matchAnyText)
			return elastic.Or(matching.toQuery(idField), elastic.And(condition.toQuery(idField), elastic.Not(named.toQuery(idField)))), nil
		},
		buildSortScript: func(ctx context.Context, p *planner) (sortScript, error) {
			processes, err := p.listProcessesWithElements(ctx)
			script := sortScript{lookUpElementName, scriptParameters{Field: idField, Values: collectElementNames(processes, matchAnyText)}}
			if defaultsToID {
				script.statements += "if (value == null) { value = id; }"
			}
			return script, err
		},
	}
}

// matchLatestVersions matches the highest version of each process of each tenant that is not deleted.
func matchLatestVersions(ctx context.Context, p *planner, _ predicate) (elastic.Query, error) {
	processes, err := p.listProcesses(ctx, nil, elastic.Not(elastic.Term("isDeleted", true)))
	return collectDistinct(keepLatestVersions(processes), getProcessID).toQuery("id"), err
}

func getProcessID(process *projection.Process) string { return process.ID }

// keepLatestVersions removes from versions all but the highest of each process of each tenant.
func keepLatestVersions(versions []*projection.Process) []*projection.Process {
	slices.SortFunc(versions, func(a, b *projection.Process) int {
		return cmp.Or(cmp.Compare(a.TenantID, b.TenantID), cmp.Compare(a.BpmnProcessID, b.BpmnProcessID), cmp.Compare(b.Version, a.Version))
	})
	return slices.CompactFunc(versions, func(a, b *projection.Process) bool {
		return a.TenantID == b.TenantID && a.BpmnProcessID == b.BpmnProcessID
	})
}
