package zeebe

import (
	"encoding/json/jsontext"
	"strconv"
	"time"
)

// sendRandomRequest simulates one random client request for an open task, an incident or their instance.
func (b *Broker) sendRandomRequest() {
	if incidents := b.listIncidentsWithoutTask(); len(incidents) > 0 && b.random.IntN(len(incidents)+len(b.openTasks)) < len(incidents) {
		b.sendIncidentRequest(pickRandom(b, incidents...))
		return
	}
	t := pickRandom(b, b.openTasks...)
	in := t.element.instance
	roll := b.random.IntN(100)
	switch {
	case roll < 5:
		b.cancelInstance(in)
	case t.transition != nil:
		_ = b.completeListener(t) // No client waits for the decision.
	case t.isBlocked():
		b.recoverJob(t)
	case roll < 11:
		b.receiveRequest(in.partition)
		b.propagateVariables(t.element, Variables{"amount": jsontext.Value(strconv.Itoa(b.random.IntN(2 * largeAmount)))})
	case roll < 18 && in.definition.migrationTarget != nil:
		b.migrateInstance(in)
	case roll >= 90 && t.native:
		b.updateTask(t)
	case roll >= 90:
		b.failJob(t)
	case roll >= 75 && t.native:
		b.reassignTask(t)
	default:
		b.completeTask(t, b.generateFormValues(t.element.node.form))
	}
}

func (b *Broker) generateFormValues(f *form) Variables {
	variables := Variables{}
	if f != nil {
		for _, field := range f.fields {
			variables[field.key] = jsontext.Value(pickRandom(b, field.sampleValues...))
		}
	}
	return variables
}

func (b *Broker) reassignTask(t *task) {
	b.receiveRequest(t.getPartition())
	user := pickRandom(b, "demo", "clerk-1", "clerk-2", "manager-1")
	switch t.assignee {
	case "":
		b.setAssignee(t, user, "claim")
	case user, "demo":
		b.setAssignee(t, "", "unassign")
	default:
		b.setAssignee(t, user, "assign")
	}
}

func (b *Broker) updateTask(t *task) {
	b.receiveRequest(t.getPartition())
	update := eventDetails{action: "update"}
	kind := b.random.IntN(4)
	switch {
	case kind == 0 && b.release >= sincePriority:
		t.priority, update.changedAttributes = new(1+b.random.IntN(maxPriority)), []string{"priority"}
	case kind == 1 && t.due.text != "":
		t.due, update.changedAttributes = javaDate{}, []string{"dueDate"}
	case kind == 2:
		t.groups, t.users = []string{"escalations"}, nil
		update.changedAttributes = []string{"candidateGroupsList", "candidateUsersList"}
	default:
		t.due, t.followUp = b.generateDate(7*24*time.Hour), b.generateDate(24*time.Hour)
		update.changedAttributes = []string{"dueDate", "followUpDate"}
	}
	b.writeUpdate(t, update)
}

func (b *Broker) writeUpdate(t *task, update eventDetails) {
	b.writeTask(t, "UPDATING", update)
	b.writeTask(t, "UPDATED", update)
	b.saveTask(t)
}

// failJob fails a user task's job with an immediate retry, with a retry after a back-off, or without retries.
func (b *Broker) failJob(t *task) {
	b.receiveRequest(t.getPartition())
	switch b.random.IntN(3) {
	case 0:
		t.state = "CREATED"
	case 1:
		t.state, t.backingOff = "FAILED", true
	default:
		t.state, t.retries = "FAILED", 0
	}
	b.writeJobFailure(t, "No more retries left.")
}

func (b *Broker) writeJobFailure(t *task, incidentMessage string) {
	b.writeTask(t, "FAILED", eventDetails{errorMessage: "the form could not be shown"})
	if t.retries == 0 {
		b.raiseIncident(t.element, t, "JOB_NO_RETRIES", incidentMessage)
	}
	b.saveTask(t)
}

// recoverJob makes a failed job completable again.
func (b *Broker) recoverJob(t *task) {
	if !t.backingOff {
		b.repairIncident(t.element.incident)
		return
	}
	b.receiveRequest(t.getPartition())
	b.writeTask(t, "RECURRED_AFTER_BACKOFF", eventDetails{})
	t.state, t.backingOff = "CREATED", false
	b.saveTask(t)
}
