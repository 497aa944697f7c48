package zeebe

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// incident is an active incident. An element has at most one.
type incident struct {
	key                int64
	element            *element
	job                *task // nil unless a job has no retries left
	errorType, message string
	creationTime       time.Time
}

// raiseIncident stops e until the incident is resolved. job may be nil.
func (b *Broker) raiseIncident(e *element, job *task, errorType, message string) {
	e.incident = &incident{key: e.instance.partition.newKey(), element: e, job: job, errorType: errorType, message: message, creationTime: b.now}
	b.incidents = append(b.incidents, e.incident)
	b.writeIncident(e.incident, "CREATED")
	b.saveIncident(e.incident, "ACTIVE")
}

func (b *Broker) raiseConditionIncident(gateway *element) {
	b.raiseIncident(gateway, nil, "EXTRACT_VALUE_ERROR",
		fmt.Sprintf("Expected result of the expression 'amount > %d' to be 'BOOLEAN', but was 'NULL'.", largeAmount))
}

// closeIncident resolves i without continuing its element.
func (b *Broker) closeIncident(i *incident) {
	b.writeIncident(i, "RESOLVED")
	b.saveIncident(i, "RESOLVED")
	i.element.incident = nil
	b.incidents = slices.DeleteFunc(b.incidents, func(other *incident) bool { return other == i })
}

// resolveIncident resolves i and repeats the step that failed, which may raise a new incident.
func (b *Broker) resolveIncident(i *incident) {
	e := i.element
	b.receiveRequest(e.instance.partition)
	b.closeIncident(i)
	switch e.kind {
	case typeUserTask:
		e.task.state = "CREATED"
		b.saveTask(e.task)
	case typeServiceTask:
		b.receiveRequest(e.instance.partition)
		b.completeServiceTask(e)
	default:
		b.finishActivation(e)
	}
}

func (b *Broker) updateRetries(job *task, retries int) {
	b.receiveRequest(job.getPartition())
	job.retries = retries
	b.writeTask(job, "RETRIES_UPDATED", eventDetails{})
}

// repairIncident removes the cause of i and resolves it, as an operator would.
func (b *Broker) repairIncident(i *incident) {
	if i.job != nil {
		b.updateRetries(i.job, 1)
	} else {
		b.receiveRequest(i.element.instance.partition)
		b.propagateVariables(i.element, Variables{"amount": jsontext.Value(strconv.Itoa(b.random.IntN(2 * largeAmount)))})
	}
	b.resolveIncident(i)
}

// listIncidentsWithoutTask returns the incidents that no request for an open user task can reach.
func (b *Broker) listIncidentsWithoutTask() (incidents []*incident) {
	for _, i := range b.incidents {
		if i.element.task == nil {
			incidents = append(incidents, i)
		}
	}
	return incidents
}

// sendIncidentRequest simulates one random request of an operator for i or its instance.
func (b *Broker) sendIncidentRequest(i *incident) {
	in := i.element.instance
	switch roll := b.random.IntN(100); {
	case roll < 15:
		b.cancelInstance(in)
	case roll < 40 && in.definition.migrationTarget != nil:
		b.migrateInstance(in)
	default:
		b.repairIncident(i)
	}
}

func (i *incident) getJobKey() int64 {
	if i.job == nil {
		return 0
	}
	return i.job.key
}

func (b *Broker) writeIncident(i *incident, intent string) {
	e := i.element
	b.writeRecord(e.instance.partition, i.key, "INCIDENT", intent, IncidentValue{
		InstanceFields: b.buildInstanceFields(e.instance), ErrorType: i.errorType, ErrorMessage: i.message,
		ElementID: e.node.id, ElementInstanceKey: e.key, JobKey: cmp.Or(i.getJobKey(), -1), VariableScopeKey: e.key,
	})
}
