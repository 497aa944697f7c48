package apiv1

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

type processResponse struct {
	ID               string   `json:"id"`
	Name             *string  `json:"name"`
	BpmnProcessID    string   `json:"bpmnProcessId"`
	Version          int32    `json:"version"`
	StartEventFormID *string  `json:"startEventFormId"`
	TenantID         string   `json:"tenantId"`
	SortValues       []string `json:"sortValues"`
	BpmnXML          string   `json:"bpmnXml,omitempty"`
}

func newProcessResponse(process *projection.Process) processResponse {
	formID, isEmbedded := strings.CutPrefix(process.FormKey, projection.EmbeddedFormKeyPrefix)
	if !isEmbedded {
		formID = process.FormID
	}
	return processResponse{
		ID: process.ID, Name: nilIfZero(process.Name), BpmnProcessID: process.BpmnProcessID, Version: process.Version,
		StartEventFormID: nilIfZero(formID), TenantID: process.TenantID, BpmnXML: process.BpmnXML,
		SortValues: []string{strings.ToLower(cmp.Or(process.Name, process.BpmnProcessID)), process.TenantID, process.ID},
	}
}

func (r apiRequest) requireProcessAccess() error {
	if !r.caller.CanListDefinitions() {
		return httpjson.Errorf(http.StatusForbidden, "listing processes requires write permission or the role operator")
	}
	return nil
}

func (h handlers) listProcesses(ctx context.Context, r apiRequest) (any, error) {
	if err := r.requireProcessAccess(); err != nil {
		return nil, err
	}
	parameters := r.URL.Query()
	text, tenantID, formFilter := strings.ToLower(strings.TrimSpace(parameters.Get("query"))), parameters.Get("tenantId"), parameters.Get("isStartedByForm")
	requiresForm, err := strconv.ParseBool(formFilter)
	if formFilter != "" && err != nil {
		return nil, httpjson.BadRequestf("the parameter isStartedByForm must be true or false")
	}
	processes, err := h.tasks.ListLatestProcesses(ctx, r.caller)
	if err != nil {
		return nil, err
	}
	items := []processResponse{}
	for _, process := range processes {
		item := newProcessResponse(process)
		matchesText := process.ID == text || strings.Contains(strings.ToLower(process.Name), text) || strings.Contains(strings.ToLower(process.BpmnProcessID), text)
		if matchesText && (tenantID == "" || tenantID == process.TenantID) && (formFilter == "" || requiresForm == (item.StartEventFormID != nil)) {
			items = append(items, item)
		}
	}
	slices.SortFunc(items, func(a, b processResponse) int { return slices.Compare(a.SortValues, b.SortValues) })
	return items, nil
}

func (h handlers) getProcess(ctx context.Context, r apiRequest) (any, error) {
	if err := r.requireProcessAccess(); err != nil {
		return nil, err
	}
	key := r.PathValue("processDefinitionKey")
	process, err := h.tasks.GetDocument[projection.Process](ctx, projection.KindProcess, key)
	if err != nil {
		return nil, err
	}
	if process == nil || process.IsDeleted || !r.caller.CanAccessTenant(process.TenantID) {
		return nil, query.NotFoundError(fmt.Sprintf("process with key %.40s", key))
	}
	return newProcessResponse(process), nil
}

type startResponse struct {
	ID string `json:"id"`
}

func (h handlers) startProcess(ctx context.Context, r apiRequest) (any, error) {
	tenantID := cmp.Or(r.URL.Query().Get("tenantId"), projection.DefaultTenant)
	if !r.caller.CanAccessTenant(tenantID) {
		return nil, httpjson.BadRequestf("the parameter tenantId must be one of your tenants, but is %.100q", tenantID)
	}
	variables, err := r.decodeVariables()
	if err != nil {
		return nil, err
	}
	started, err := h.operations.StartInstance(ctx, r.caller, operations.StartRequest{
		Definition: projection.DefinitionReference{BpmnProcessID: r.PathValue("bpmnProcessId")}, TenantID: tenantID, Variables: variables,
		RequestID: r.URL.Query().Get("requestId"),
	})
	if err != nil {
		return nil, err
	}
	return startResponse{started.ID}, nil
}
