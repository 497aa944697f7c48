package gateway

import (
	"sync/atomic"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
)

// Action is the type of a command.
type Action string

// The actions are named after the methods of gateway.Client.
const (
	Assign           Action = "Assign"
	Unassign         Action = "Unassign"
	CompleteUserTask Action = "CompleteUserTask"
	CompleteJob      Action = "CompleteJob"
	UpdateUserTask   Action = "UpdateUserTask"
	CreateInstance   Action = "CreateInstance"
	CancelInstance   Action = "CancelInstance"
	SetVariables     Action = "SetVariables"
	UpdateJobRetries Action = "UpdateJobRetries"
	ResolveIncident  Action = "ResolveIncident"
)

// Command is a request that the gateway has received.
type Command struct {
	Action     Action
	Key        int64
	Assignee   string
	Override   bool
	Variables  gateway.Variables
	Changes    zeebesim.TaskChanges
	Definition gateway.Definition
	IsLocal    bool
	Retries    int32
}

func (c Command) getIntent() string {
	switch {
	case c.Action == Assign && !c.Override:
		return "CLAIM"
	case c.Action == Assign, c.Action == Unassign:
		return "ASSIGN"
	}
	return intents[c.Action]
}

var intents = map[Action]string{
	CompleteUserTask: "COMPLETE", CompleteJob: "COMPLETE", UpdateUserTask: "UPDATE", CreateInstance: "CREATE",
	CancelInstance: "CANCEL", SetVariables: "UPDATE", UpdateJobRetries: "UPDATE_RETRIES", ResolveIncident: "RESOLVE",
}

// Fault is a failure that is injected into one command. The zero value injects none.
type Fault struct {
	dropCommand     bool
	responseErr     error
	rejectionType   gateway.Reason
	rejectionReason string
}

// DropResponse applies the command and aborts the request without a response.
func DropResponse() Fault { return Fault{responseErr: errConnectionLost} }

// DropCommand aborts the request like DropResponse, but does not apply the command.
func DropCommand() Fault { return Fault{dropCommand: true, responseErr: errConnectionLost} }

// TimeOut applies the command and responds with DEADLINE_EXCEEDED.
func TimeOut() Fault { return Fault{responseErr: errTimeout} }

// Overload responds with RESOURCE_EXHAUSTED, like a broker under backpressure.
func Overload() Fault { return Fault{dropCommand: true, responseErr: errOverloaded} }

// Reject rejects the command regardless of the task's state.
func Reject(rejectionType gateway.Reason, reason string) Fault {
	return Fault{rejectionType: rejectionType, rejectionReason: reason}
}

// Intercept sets the hook that chooses each command's fault; nil removes it. Hooks run concurrently and without the
// broker's lock, so they may block or call WithBroker.
func (g *Gateway) Intercept(hook func(Command) Fault) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hook = hook
}

// FailNext replaces the hook with one that injects faults into the next commands, one each.
func (g *Gateway) FailNext(faults ...Fault) {
	var commandCount atomic.Int64
	g.Intercept(func(Command) Fault {
		n := int(commandCount.Add(1))
		if n <= len(faults) {
			return faults[n-1]
		}
		return Fault{}
	})
}
