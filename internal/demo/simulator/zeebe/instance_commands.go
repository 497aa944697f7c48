package zeebe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Rejection types of the commands in this file. Any other error of theirs is Zeebe's INVALID_ARGUMENT.
var (
	ErrNotFound     = errors.New("not found")
	ErrInvalidState = errors.New("invalid state")
)

// Deploy deploys the models of the broker's version without starting an instance.
func (b *Broker) Deploy() []Record {
	if !b.deployed {
		b.deployForAllTenants()
	}
	return b.flushRecords()
}

// InstanceRequest selects a definition by DefinitionKey or, if that is not positive, by BpmnProcessID and Version.
type InstanceRequest struct {
	DefinitionKey int64
	BpmnProcessID string
	// Version selects the latest version unless it is positive.
	Version int
	// TenantID defaults to DefaultTenant.
	TenantID  string
	Variables Variables
}

// CreatedInstance is the response to CreateInstance.
type CreatedInstance struct {
	Key, DefinitionKey      int64
	BpmnProcessID, TenantID string
	Version                 int
}

// CreateInstance starts an instance of a deployed definition, and runs it to its first user task or incident.
// A gateway raises an incident unless the variable "amount" is a number.
func (b *Broker) CreateInstance(request InstanceRequest) (CreatedInstance, []Record, error) {
	if request.DefinitionKey <= 0 && request.BpmnProcessID == "" {
		return CreatedInstance{}, nil, errors.New("expected a process definition key or a BPMN process id")
	}
	variables, err := request.Variables.compact()
	if err != nil {
		return CreatedInstance{}, nil, err
	}
	d := b.findDefinition(request)
	if d == nil {
		return CreatedInstance{}, nil, fmt.Errorf("process definition with key %d, or id %q and version %d: %w",
			request.DefinitionKey, request.BpmnProcessID, request.Version, ErrNotFound)
	}
	in := b.createRootInstance(func() *definition { return d }, variables)
	return CreatedInstance{
		Key: in.key, DefinitionKey: d.value.ProcessDefinitionKey, BpmnProcessID: d.process.id, TenantID: d.tenant.id, Version: d.value.Version,
	}, b.flushRecords(), nil
}

func (b *Broker) findDefinition(request InstanceRequest) *definition {
	for _, t := range b.tenants {
		for _, d := range slices.Backward(t.definitions) {
			isMatch := d.value.ProcessDefinitionKey == request.DefinitionKey
			if request.DefinitionKey <= 0 {
				isMatch = d.process.id == request.BpmnProcessID && (request.Version <= 0 || request.Version == d.value.Version)
			}
			if isMatch && !d.deleted && t.id == cmp.Or(request.TenantID, DefaultTenant) {
				return d
			}
		}
	}
	return nil
}

// CancelInstance terminates an active root instance and the instances that it called.
func (b *Broker) CancelInstance(key int64) ([]Record, error) {
	root := b.activeElements[key]
	if root == nil || root.parent != nil {
		return nil, fmt.Errorf("active process instance %d: %w", key, ErrNotFound)
	}
	if caller := root.instance.caller; caller != nil {
		return nil, fmt.Errorf("process instance %d was created by instance %d; cancel the root instance: %w", key, caller.instance.key, ErrInvalidState)
	}
	b.cancelInstance(root.instance)
	return b.flushRecords(), nil
}

// SetVariables sets variables of an active element instance or process instance. Unless isLocal is set, each is written
// to the innermost scope that defines its name, or else to the process instance.
func (b *Broker) SetVariables(elementKey int64, variables Variables, isLocal bool) ([]Record, error) {
	variables, err := variables.compact()
	if err != nil {
		return nil, err
	}
	e := b.activeElements[elementKey]
	if e == nil {
		return nil, fmt.Errorf("active element instance %d: %w", elementKey, ErrNotFound)
	}
	b.receiveRequest(e.instance.partition)
	if isLocal {
		b.setLocalVariables(e, variables)
	} else {
		b.propagateVariables(e, variables)
	}
	return b.flushRecords(), nil
}

// UpdateJobRetries sets the retries of the job of a user task or service task. It does not resolve the job's incident.
func (b *Broker) UpdateJobRetries(jobKey int64, retries int) ([]Record, error) {
	if retries < 1 {
		return nil, fmt.Errorf("job %d: retries is %d, expected a positive number", jobKey, retries)
	}
	job := b.openTasksByKey[jobKey]
	for _, i := range b.incidents {
		if i.job != nil && i.job.key == jobKey {
			job = i.job
		}
	}
	if job == nil || job.native {
		return nil, fmt.Errorf("job %d: %w", jobKey, ErrNotFound)
	}
	b.updateRetries(job, retries)
	return b.flushRecords(), nil
}

// ExhaustJobRetries fails the job of an open job-based task without retries, which raises an incident with message.
func (b *Broker) ExhaustJobRetries(jobKey int64, message string) ([]Record, error) {
	job := b.openTasksByKey[jobKey]
	if job == nil || job.native || job.isBlocked() {
		return nil, fmt.Errorf("job %d: %w", jobKey, ErrNotFound)
	}
	b.receiveRequest(job.getPartition())
	job.state, job.retries = "FAILED", 0
	b.writeJobFailure(job, message)
	return b.flushRecords(), nil
}

// ResolveIncident resolves an active incident and continues its element. If the cause persists, a new incident follows.
func (b *Broker) ResolveIncident(key int64) ([]Record, error) {
	index := slices.IndexFunc(b.incidents, func(i *incident) bool { return i.key == key })
	if index < 0 {
		return nil, fmt.Errorf("active incident %d: %w", key, ErrNotFound)
	}
	i := b.incidents[index]
	if i.job != nil && i.job.retries < 1 {
		return nil, fmt.Errorf("job %d of incident %d has no retries left; update them first: %w", i.job.key, key, ErrInvalidState)
	}
	b.resolveIncident(i)
	return b.flushRecords(), nil
}

// ActiveIncident identifies an active incident. JobKey is 0 if it has no job.
type ActiveIncident struct{ Key, JobKey, ElementKey, InstanceKey int64 }

// ActiveIncidents lists the active incidents in the order of their creation.
func (b *Broker) ActiveIncidents() []ActiveIncident {
	incidents := make([]ActiveIncident, len(b.incidents))
	for index, i := range b.incidents {
		incidents[index] = ActiveIncident{Key: i.key, JobKey: i.getJobKey(), ElementKey: i.element.key, InstanceKey: i.element.instance.key}
	}
	return incidents
}

// TaskChanges is the changeset of UpdateTask. A nil field keeps its attribute, and an empty value clears it.
type TaskChanges struct {
	CandidateGroups, CandidateUsers *[]string
	// DueDate and FollowUpDate are in RFC 3339 format.
	DueDate, FollowUpDate *string
	// Priority is from 0 to 100. It is ignored before 8.6.
	Priority *int
	// Action defaults to "update".
	Action string
}

// UpdateTask changes attributes of a native task. It rejects a key like AssignTask.
func (b *Broker) UpdateTask(key int64, changes TaskChanges) ([]Record, error) {
	t, err := b.findOpenTask(key)
	if err != nil {
		return nil, err
	}
	if !t.native {
		return nil, fmt.Errorf("task %d: %w", key, ErrJobBased)
	}
	if t.transition != nil {
		return nil, &TransitionError{t.transition.state}
	}
	due, dueErr := parseChangedDate(changes.DueDate, t.due)
	followUp, followUpErr := parseChangedDate(changes.FollowUpDate, t.followUp)
	if err := cmp.Or(dueErr, followUpErr); err != nil {
		return nil, fmt.Errorf("task %d: %w", key, err)
	}
	priority := valueSince(b.release, sincePriority, changes.Priority)
	if priority != nil && (*priority < 0 || *priority > maxPriority) {
		return nil, fmt.Errorf("task %d: priority is %d, expected 0 to %d", key, *priority, maxPriority)
	}
	update := eventDetails{action: cmp.Or(changes.Action, "update")}
	for name, isChanged := range map[string]bool{
		"candidateGroupsList": changes.CandidateGroups != nil, "candidateUsersList": changes.CandidateUsers != nil,
		"dueDate": changes.DueDate != nil, "followUpDate": changes.FollowUpDate != nil, "priority": priority != nil,
	} {
		if isChanged {
			update.changedAttributes = append(update.changedAttributes, name)
		}
	}
	slices.Sort(update.changedAttributes)
	// Appending to nil turns a cleared list into the nil that means no candidates.
	t.groups = append([]string(nil), *cmp.Or(changes.CandidateGroups, &t.groups)...)
	t.users = append([]string(nil), *cmp.Or(changes.CandidateUsers, &t.users)...)
	t.due, t.followUp = due, followUp
	if priority != nil {
		t.priority = new(*priority)
	}
	b.receiveRequest(t.getPartition())
	b.writeUpdate(t, update)
	return b.flushRecords(), nil
}

// parseChangedDate returns current if text is nil.
func parseChangedDate(text *string, current javaDate) (javaDate, error) {
	if text == nil {
		return current, nil
	}
	if *text == "" {
		return javaDate{}, nil
	}
	withoutZoneName, _, _ := strings.Cut(*text, "[")
	instant, err := time.Parse(time.RFC3339, withoutZoneName)
	return javaDate{instant.UTC().Truncate(time.Millisecond), *text}, err
}
