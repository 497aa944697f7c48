package apiv2

import (
	"encoding/json/jsontext"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

// commandBody has the field that Camunda accepts in every command on a process instance.
type commandBody struct {
	OperationReference unsupportedField `json:"operationReference"`
}

type startBody struct {
	commandBody
	ProcessDefinitionKey     jsontext.Value `json:"processDefinitionKey"`
	ProcessDefinitionID      string         `json:"processDefinitionId"`
	ProcessDefinitionVersion int32          `json:"processDefinitionVersion"`
	TenantID                 string         `json:"tenantId"`
	Variables                jsontext.Value `json:"variables"`

	AwaitCompletion     unsupportedField `json:"awaitCompletion"`
	RequestTimeout      unsupportedField `json:"requestTimeout"`
	FetchVariables      unsupportedField `json:"fetchVariables"`
	StartInstructions   unsupportedField `json:"startInstructions"`
	RuntimeInstructions unsupportedField `json:"runtimeInstructions"`
	Tags                unsupportedField `json:"tags"`
	BusinessID          unsupportedField `json:"businessId"`
}

// startedInstance has empty Variables, as in Camunda unless the request awaits the instance's completion.
type startedInstance struct {
	ProcessInstanceKey string `json:"processInstanceKey"`
	definitionFields
	ProcessDefinitionVersion int32      `json:"processDefinitionVersion"`
	TenantID                 string     `json:"tenantId"`
	Variables                struct{}   `json:"variables"`
	Tags                     [0]string  `json:"tags"`
	BusinessID               nullString `json:"businessId"`
}

func (a API) startInstance(r apiRequest) (_ any, err error) {
	var body startBody
	if err := r.decodeBody(&body, httpjson.MaxCommandBytes); err != nil {
		return nil, err
	}
	request := operations.StartRequest{
		Definition: projection.DefinitionReference{BpmnProcessID: body.ProcessDefinitionID, Version: body.ProcessDefinitionVersion}, TenantID: body.TenantID,
	}
	if request.Definition.Key, err = parseOptionalKey("processDefinitionKey", body.ProcessDefinitionKey); err != nil {
		return nil, err
	}
	if request.Variables, err = r.parseVariables(body.Variables); err != nil {
		return nil, err
	}
	started, err := a.Operations.StartInstance(r.Context(), r.caller, request)
	if err != nil {
		return nil, err
	}
	return startedInstance{
		ProcessInstanceKey: started.ID, TenantID: started.TenantID, ProcessDefinitionVersion: started.Definition.Version,
		definitionFields: definitionFields{strconv.FormatInt(started.Definition.Key, 10), started.Definition.BpmnProcessID},
	}, nil
}

// parseOptionalKey returns 0 if value is absent.
func parseOptionalKey(path string, value jsontext.Value) (int64, error) {
	if isAbsent(value) {
		return 0, nil
	}
	text, err := parseScalar(path, query.TypeKey, value)
	if err != nil {
		return 0, err
	}
	key, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, httpjson.BadRequestf("%s is %.40q, but must be a 64-bit integer", path, text)
	}
	return key, nil
}

func (a API) cancelInstance(r apiRequest) (any, error) {
	if err := r.decodeBody(&commandBody{}, httpjson.MaxCommandBytes); err != nil {
		return nil, err
	}
	return nil, a.Operations.CancelInstance(r.Context(), r.caller, r.key)
}

func (a API) setVariables(r apiRequest) (any, error) {
	var body struct {
		commandBody
		Variables jsontext.Value `json:"variables"`
		Local     bool           `json:"local"`
	}
	if err := r.decodeBody(&body, httpjson.MaxCommandBytes); err != nil {
		return nil, err
	}
	variables, err := r.parseVariables(body.Variables)
	if err != nil {
		return nil, err
	}
	return nil, a.Operations.SetVariables(r.Context(), r.caller, r.key, variables, body.Local)
}

func (a API) updateJob(r apiRequest) (any, error) {
	var body struct {
		commandBody
		Changeset struct {
			Retries int32            `json:"retries"`
			Timeout unsupportedField `json:"timeout"`
		} `json:"changeset"`
	}
	if err := r.decodeBody(&body, httpjson.MaxCommandBytes); err != nil {
		return nil, err
	}
	return nil, a.Operations.UpdateJobRetries(r.Context(), r.caller, r.key, body.Changeset.Retries)
}

func (a API) resolveIncident(r apiRequest) (any, error) {
	if err := r.decodeBody(&commandBody{}, httpjson.MaxCommandBytes); err != nil {
		return nil, err
	}
	return nil, a.Operations.ResolveIncident(r.Context(), r.caller, r.key)
}
