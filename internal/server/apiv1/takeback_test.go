package apiv1

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

func TestCanTakeBack_OnlyOwnRecentHandOver(t *testing.T) {
	now := time.Now()
	newAssignment := func(user, assignee string, state projection.State, age time.Duration) *projection.Operation {
		return &projection.Operation{
			Type: projection.OperationAssign, User: user, Assignee: assignee, State: state, StartDate: projection.Instant(now.Add(-age).UnixMilli()),
		}
	}
	handOver := newAssignment("ann", "bob", projection.StateCompleted, time.Minute)
	correctedClaim := *handOver
	correctedClaim.Detail = `A task listener corrected: assignee from "ann" to "bob"`
	for name, test := range map[string]struct {
		assignee *string
		history  []*projection.Operation
		expected bool
	}{
		"own hand-over":            {new("bob"), []*projection.Operation{handOver}, true},
		"later failed operation":   {new("bob"), []*projection.Operation{handOver, newAssignment("bob", "eve", projection.StateFailed, 0)}, true},
		"later pending operation":  {new("bob"), []*projection.Operation{handOver, newAssignment("bob", "eve", projection.StatePending, 0)}, false},
		"corrected claim":          {new("bob"), []*projection.Operation{&correctedClaim}, false},
		"no operation":             {new("bob"), nil, false},
		"another user's hand-over": {new("bob"), []*projection.Operation{newAssignment("eve", "bob", projection.StateCompleted, 0)}, false},
		"expired":                  {new("bob"), []*projection.Operation{newAssignment("ann", "bob", projection.StateCompleted, takeBackPeriod+time.Second)}, false},
		"reassigned in Zeebe":      {new("eve"), []*projection.Operation{handOver}, false},
		"unassigned in Zeebe":      {nil, []*projection.Operation{handOver}, false},
	} {
		t.Run(name, func(t *testing.T) {
			task := &projection.Task{}
			task.Assignee = test.assignee
			assert.Equal(t, test.expected, canTakeBack("ann", task, test.history, now))
		})
	}
}
