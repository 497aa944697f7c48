package apiv2

import "github.com/tidemark-project/tidemark/internal/storage/query"

type processDefinition struct {
	definitionFields
	Name         nullString `json:"name"`
	Version      int32      `json:"version"`
	VersionTag   nullString `json:"versionTag"`
	ResourceName string     `json:"resourceName"`
	TenantID     string     `json:"tenantId"`
	HasStartForm bool       `json:"hasStartForm"`
	State        string     `json:"state"`
}

func newProcessDefinition(process query.ProcessDefinition) processDefinition {
	state := "ACTIVE"
	if process.IsDeleted {
		state = "DELETED"
	}
	return processDefinition{
		definitionFields: definitionFields{process.ID, process.BpmnProcessID}, Name: nullString(process.Name),
		Version: process.Version, VersionTag: nullString(process.VersionTag), ResourceName: process.ResourceName,
		TenantID: process.TenantID, HasStartForm: process.FormID != "", State: state,
	}
}

// bpmnXML is a response body that is sent as XML.
type bpmnXML string

func (a API) getDefinitionXML(r apiRequest) (any, error) {
	process, err := a.Reader.Get(r.Context(), r.caller, query.ProcessDefinitions, r.id)
	if err != nil || process.BpmnXML == "" {
		return nil, err
	}
	return bpmnXML(process.BpmnXML), nil
}

// getStartForm returns the latest version of a linked start form.
func (a API) getStartForm(r apiRequest) (any, error) {
	process, err := a.Reader.Get(r.Context(), r.caller, query.ProcessDefinitions, r.id)
	if err != nil || process.FormID == "" {
		return nil, err
	}
	stored, err := a.Reader.GetForm(r.Context(), r.caller, process.FormID, process.ID, nil)
	if err != nil || stored.Embedded {
		return nil, err
	}
	return newForm(stored), nil
}
