package apiv2

import (
	"cmp"
	"encoding/json/jsontext"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

type elementStatistics struct {
	ElementID string `json:"elementId"`
	Active    int64  `json:"active"`
	Incidents int64  `json:"incidents"`
	Completed int64  `json:"completed"`
	Canceled  int64  `json:"canceled"`
}

func newElementStatistics(item query.ElementStatistics) elementStatistics {
	return elementStatistics(item)
}

func (a API) countInstanceElements(r apiRequest) (any, error) {
	items, err := a.Reader.CountInstanceElements(r.Context(), r.caller, r.id)
	return itemList[elementStatistics]{Items: convertItems(items, newElementStatistics)}, err
}

func (a API) countDefinitionElements(r apiRequest) (any, error) {
	var body struct {
		Filter jsontext.Value `json:"filter"`
	}
	if err := r.decodeBody(&body, maxSearchBytes); err != nil {
		return nil, err
	}
	criteria, err := parseFilter(query.ProcessInstances, body.Filter)
	if err != nil {
		return nil, err
	}
	result, err := a.Reader.CountDefinitionElements(r.Context(), r.caller, r.id, criteria)
	if err != nil {
		return nil, err
	}
	return itemList[elementStatistics]{convertItems(result.Items, newElementStatistics), result.PartiallySearched}, nil
}

type activeInstanceCounts struct {
	WithIncident    int64 `json:"activeInstancesWithIncidentCount"`
	WithoutIncident int64 `json:"activeInstancesWithoutIncidentCount"`
}

type processStatistics struct {
	ProcessDefinitionID         string     `json:"processDefinitionId"`
	TenantID                    string     `json:"tenantId"`
	LatestProcessDefinitionName nullString `json:"latestProcessDefinitionName"`
	HasMultipleVersions         bool       `json:"hasMultipleVersions"`
	activeInstanceCounts
}

func newProcessStatistics(item query.DefinitionStatistics) processStatistics {
	counts := activeInstanceCounts{item.WithIncidentCount, item.WithoutIncidentCount}
	return processStatistics{item.BpmnProcessID, item.TenantID, nullString(item.Name), item.HasMultipleVersions, counts}
}

func (a API) countInstancesByProcess(r apiRequest) (any, error) {
	return serveSearch(r, query.ProcessInstances, newProcessStatistics, func(request query.Request) (*query.Result[query.DefinitionStatistics], error) {
		return a.Reader.CountInstancesByProcess(r.Context(), r.caller, request)
	})
}

type versionFields struct {
	definitionFields
	ProcessDefinitionName    nullString `json:"processDefinitionName"`
	ProcessDefinitionVersion int32      `json:"processDefinitionVersion"`
	TenantID                 string     `json:"tenantId"`
}

func newVersionFields(item query.DefinitionStatistics) versionFields {
	return versionFields{definitionFields{item.ProcessDefinitionID, item.BpmnProcessID}, nullString(item.Name), item.Version, item.TenantID}
}

type versionStatistics struct {
	versionFields
	activeInstanceCounts
}

func newVersionStatistics(item query.DefinitionStatistics) versionStatistics {
	return versionStatistics{newVersionFields(item), activeInstanceCounts{item.WithIncidentCount, item.WithoutIncidentCount}}
}

func (a API) countInstancesByVersion(r apiRequest) (any, error) {
	return serveSearch(r, query.ProcessInstances, newVersionStatistics, func(request query.Request) (*query.Result[query.DefinitionStatistics], error) {
		return a.Reader.CountInstancesByVersion(r.Context(), r.caller, request)
	})
}

type errorStatistics struct {
	ErrorHashCode int32  `json:"errorHashCode"`
	ErrorMessage  string `json:"errorMessage"`
	InstanceCount int64  `json:"activeInstancesWithErrorCount"`
}

func newErrorStatistics(item query.ErrorStatistics) errorStatistics { return errorStatistics(item) }

func (a API) countIncidentsByError(r apiRequest) (any, error) {
	return serveSearch(r, query.Incidents, newErrorStatistics, func(request query.Request) (*query.Result[query.ErrorStatistics], error) {
		return a.Reader.CountIncidentsByError(r.Context(), r.caller, request)
	})
}

type definitionErrorStatistics struct {
	versionFields
	InstanceCount int64 `json:"activeInstancesWithErrorCount"`
}

func newDefinitionErrorStatistics(item query.DefinitionStatistics) definitionErrorStatistics {
	item.Name = cmp.Or(item.Name, item.BpmnProcessID) // The name of this response cannot be null.
	return definitionErrorStatistics{newVersionFields(item), item.WithIncidentCount}
}

// errorHashFilter is the fieldTable of countIncidentsByDefinition.
type errorHashFilter struct{}

var errErrorHashFilter = httpjson.BadRequestf("the filter must have exactly the field errorHashCode, with a 32-bit integer")

func (errorHashFilter) LookUpField(name string) (query.FieldType, error) {
	if name != "errorHashCode" {
		return "", errErrorHashFilter
	}
	return query.TypeInteger, nil
}

func (a API) countIncidentsByDefinition(r apiRequest) (any, error) {
	return serveSearch(r, errorHashFilter{}, newDefinitionErrorStatistics, func(request query.Request) (*query.Result[query.DefinitionStatistics], error) {
		filter := request.Criteria
		if len(filter.Conditions) != 1 || filter.Conditions[0].Operator != query.OperatorEqual || len(filter.Or)+len(filter.Variables)+len(filter.LocalVariables) > 0 {
			return nil, errErrorHashFilter
		}
		hashCode, err := strconv.ParseInt(filter.Conditions[0].Values[0], 10, 32)
		if err != nil {
			return nil, errErrorHashFilter
		}
		request.Criteria = query.Criteria{}
		return a.Reader.CountIncidentsByDefinition(r.Context(), r.caller, int32(hashCode), request)
	})
}
