package operations

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// The methods in this file check the caller's tenants, but not its roles. They return nil once Zeebe has applied the
// command, whose effects become visible with the import. Otherwise they return a *Failure, or the error of a cluster
// request. A target in another tenant has model.OutcomeNotFound, and an invalid argument has model.OutcomeRejected.

// maxIdentifierBytes limits a BPMN process id and a tenant id.
const maxIdentifierBytes = 1024

// StartRequest is a request to start a process instance.
type StartRequest struct {
	Definition projection.DefinitionReference
	// TenantID defaults to the tenant of Definition.Key, or else to projection.DefaultTenant.
	TenantID string
	// Variables are JSON text by name.
	Variables map[string]string
	// RequestID is optional. A repeated request of the same caller for the same process returns the result of the first.
	RequestID string
}

// StartedInstance is the result of StartInstance. All fields of Definition are set.
type StartedInstance struct {
	ID, TenantID string
	Definition   projection.DefinitionReference
}

// StartInstance starts a process instance. After model.OutcomeUnknown the instance may exist: the command is never resent.
func (s *Service) StartInstance(ctx context.Context, caller access.Principal, request StartRequest) (StartedInstance, error) {
	tenantID, err := s.resolveTenant(ctx, caller, request)
	if err != nil {
		return StartedInstance{}, err
	}
	operation := newInstanceOperation(projection.OperationStartInstance, caller, projection.OperationParameters{Definition: request.Definition}, request.Variables)
	operation.TenantID = tenantID
	applied, err := s.runStart(ctx, operation, request.RequestID)
	if err != nil {
		return StartedInstance{}, err
	}
	return StartedInstance{ID: applied.ProcessInstanceID, TenantID: applied.TenantID, Definition: applied.Parameters.Definition}, nil
}

// runStart runs operation, unless a live or archived operation has the same requestID.
func (s *Service) runStart(ctx context.Context, operation *projection.Operation, requestID string) (*projection.Operation, error) {
	if requestID == "" {
		return s.runOperation(ctx, formatWorkflowID(s.Jobs.Prefix, operation, newID()), operation)
	}
	definition := operation.Parameters.Definition
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %q", operation.User, operation.TenantID, definition.BpmnProcessID, definition.Key, requestID))
	id := hex.EncodeToString(hash[:16])
	earlier, err := s.Tasks.GetDocument[projection.Operation](ctx, projection.KindOperation, id)
	if err != nil {
		return nil, err
	}
	if earlier != nil && earlier.Stage() == projection.OperationFinished {
		return resolveOutcome(earlier)
	}
	return s.runOperationOnce(ctx, formatWorkflowID(s.Jobs.Prefix, operation, id), id, operation)
}

// resolveTenant validates request, and returns the tenant in which caller may start it.
func (s *Service) resolveTenant(ctx context.Context, caller access.Principal, request StartRequest) (string, error) {
	reference, tenantID := request.Definition, cmp.Or(request.TenantID, projection.DefaultTenant)
	switch {
	case reference.Key < 0 || (reference.Key == 0) == (reference.BpmnProcessID == ""):
		return "", newInvalidArgument("expected either a positive process definition key or a BPMN process id")
	case reference.Version < -1:
		return "", newInvalidArgument("the version is %d, expected a positive number, or -1 for the latest version", reference.Version)
	case max(len(reference.BpmnProcessID), len(tenantID)) > maxIdentifierBytes:
		return "", newInvalidArgument("the BPMN process id and the tenant id may have at most %d bytes", maxIdentifierBytes)
	}
	process, err := s.Tasks.FindProcess(ctx, reference, tenantID)
	if err != nil {
		return "", err
	}
	if process != nil && request.TenantID == "" {
		tenantID = process.TenantID
	}
	// Zeebe may have a definition that is not imported. Only the default tenant is assumed for it, because Zeebe 8.2
	// ignores the tenant of a request, and would start the default tenant's definition.
	if !caller.CanAccessTenant(tenantID) || process == nil && tenantID != projection.DefaultTenant || process != nil && process.TenantID != tenantID {
		return "", newNotFound("process definition " + cmp.Or(reference.BpmnProcessID, strconv.FormatInt(reference.Key, 10)))
	}
	return tenantID, nil
}

// CancelInstance terminates the root process instance key and the instances that it called.
func (s *Service) CancelInstance(ctx context.Context, caller access.Principal, key int64) error {
	operation := newInstanceOperation(projection.OperationCancelInstance, caller, projection.OperationParameters{TargetKey: key}, nil)
	return s.submitToInstance(ctx, caller, "process instance", record.ProcessInstance, operation)
}

// SetVariables sets variables, which are JSON text by name, in the element instance or process instance key. Unless
// isLocal is set, each is written to the innermost scope that defines its name, or else to the process instance.
func (s *Service) SetVariables(ctx context.Context, caller access.Principal, key int64, variables map[string]string, isLocal bool) error {
	if len(variables) == 0 {
		return newInvalidArgument("variables is empty, expected at least one variable")
	}
	operation := newInstanceOperation(projection.OperationSetVariables, caller, projection.OperationParameters{TargetKey: key, IsLocal: isLocal}, variables)
	return s.submitToInstance(ctx, caller, "element instance", record.ProcessInstance, operation)
}

// UpdateJobRetries sets the remaining retries of the job key. It does not resolve the job's incident.
func (s *Service) UpdateJobRetries(ctx context.Context, caller access.Principal, key int64, retries int32) error {
	if retries < 1 {
		return newInvalidArgument("retries is %d, expected a positive number", retries)
	}
	operation := newInstanceOperation(projection.OperationUpdateJobRetries, caller, projection.OperationParameters{TargetKey: key, Retries: retries}, nil)
	return s.submitToInstance(ctx, caller, "job", record.Job, operation)
}

// ResolveIncident resolves the incident key. It fails with model.OutcomeInvalidState while the incident's job has no retries.
func (s *Service) ResolveIncident(ctx context.Context, caller access.Principal, key int64) error {
	operation := newInstanceOperation(projection.OperationResolveIncident, caller, projection.OperationParameters{TargetKey: key}, nil)
	return s.submitToInstance(ctx, caller, "incident", record.Incident, operation)
}

// RetryIncident is ResolveIncident, but gives the incident's job one retry if it has none.
func (s *Service) RetryIncident(ctx context.Context, caller access.Principal, key int64) error {
	incident, err := s.Tasks.GetDocument[projection.Incident](ctx, projection.KindIncident, strconv.FormatInt(key, 10))
	if err != nil {
		return err
	}
	operation := newInstanceOperation(projection.OperationResolveIncident, caller, projection.OperationParameters{TargetKey: key}, nil)
	operation.Command.ExhaustedJobKey = getExhaustedJobKey(incident)
	return s.submitToInstance(ctx, caller, "incident", record.Incident, operation)
}

// getExhaustedJobKey returns 0 unless incident, which may be nil, was raised because its job had no retries.
func getExhaustedJobKey(incident *projection.Incident) int64 {
	if incident == nil || !strings.HasSuffix(incident.ErrorType, "_NO_RETRIES") {
		return 0
	}
	return max(incident.JobKey, 0)
}

func newInstanceOperation(operationType projection.OperationType, caller access.Principal, parameters projection.OperationParameters, variables map[string]string) *projection.Operation {
	parameters.VariableNames = slices.Sorted(maps.Keys(variables))
	return &projection.Operation{Type: operationType, User: caller.Name, Parameters: parameters, Command: &projection.OperationCommand{Variables: variables}}
}

// submitToInstance runs operation in the active instance that owns its target, whose records have valueType.
func (s *Service) submitToInstance(ctx context.Context, caller access.Principal, targetName string, valueType record.ValueType, operation *projection.Operation) error {
	key := operation.Parameters.TargetKey
	id := strconv.FormatInt(key, 10)
	owner, err := s.findOwner(ctx, valueType, key)
	if err != nil {
		return fmt.Errorf("look up the %s %d: %w", targetName, key, err)
	}
	isCancellation := operation.Type == projection.OperationCancelInstance
	if owner == nil || !caller.CanAccessTenant(owner.TenantID) || isCancellation && owner.ProcessInstanceID != id {
		return newNotFound(targetName + " " + id)
	}
	instance, err := s.Tasks.GetDocument[projection.ProcessInstance](ctx, projection.KindProcessInstance, owner.ProcessInstanceID)
	switch {
	case err != nil:
		return err
	case instance != nil && instance.IsFinished():
		return &Failure{model.OutcomeNotFound, fmt.Sprintf("The process instance %s has ended", instance.ID)}
	case instance != nil && isCancellation && instance.ParentProcessInstanceID != "":
		return &Failure{model.OutcomeInvalidState, fmt.Sprintf("The process instance %s was called by %s: cancel the root instance", id, instance.ParentProcessInstanceID)}
	}
	operation.TenantID, operation.ProcessInstanceID, operation.PartitionID = owner.TenantID, owner.ProcessInstanceID, decodePartitionID(key)
	_, err = s.runOperation(ctx, formatWorkflowID(s.Jobs.Prefix, operation, id), operation)
	return err
}

// findOwner returns a header with the tenant and the instance of key, or nil if neither the store nor the source has key.
func (s *Service) findOwner(ctx context.Context, valueType record.ValueType, key int64) (owner *projection.Header, err error) {
	id := strconv.FormatInt(key, 10)
	switch valueType {
	case record.Incident:
		owner, err = getHeader(s.Tasks.GetDocument[projection.Incident](ctx, projection.KindIncident, id))
	case record.Job:
		owner, err = getHeader(s.Tasks.FindJobIncident(ctx, key))
		if owner == nil && err == nil {
			owner, err = getHeader(s.Tasks.GetDocument[projection.Task](ctx, projection.KindTask, id))
		}
	default:
		owner, err = getHeader(s.Tasks.GetDocument[projection.ProcessInstance](ctx, projection.KindProcessInstance, id))
		if owner == nil && err == nil {
			owner, err = getHeader(s.Tasks.GetDocument[projection.FlowNode](ctx, projection.KindFlowNode, id))
		}
		if owner == nil && err == nil {
			// A client may address an instance as soon as it has started it, before Zeebe has exported any record.
			owner, err = getHeader(s.Tasks.FindStartOperation(ctx, id))
		}
	}
	if owner != nil || err != nil {
		return owner, err
	}
	exported, err := s.Source.FindOwner(ctx, valueType, key)
	if err != nil || exported.ProcessInstanceKey <= 0 {
		return nil, err
	}
	return &projection.Header{TenantID: cmp.Or(exported.TenantID, projection.DefaultTenant), ProcessInstanceID: strconv.FormatInt(exported.ProcessInstanceKey, 10)}, nil
}

// getHeader returns nil for a nil document, and passes err through.
func getHeader[T any, D interface {
	*T
	projection.Document
}](document D, err error) (*projection.Header, error) {
	if document == nil {
		return nil, err
	}
	return document.Head(), err
}

// formatWorkflowID includes the operation's type, so that a command with an unknown outcome does not block a cancellation.
func formatWorkflowID(prefix model.Prefix, operation *projection.Operation, targetID string) string {
	return prefix.InstanceOperationWorkflowID(strings.ReplaceAll(strings.ToLower(string(operation.Type)), "_", "-"), targetID)
}

func newNotFound(target string) *Failure {
	return &Failure{model.OutcomeNotFound, fmt.Sprintf("The %.200s was not found", target)}
}

// decodePartitionID returns the partition that generated key.
func decodePartitionID(key int64) int {
	const counterBits = 51
	return int(key >> counterBits)
}
