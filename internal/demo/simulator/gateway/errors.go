package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
)

var (
	errOverloaded     = errors.New("the broker is overloaded")
	errTimeout        = errors.New("the request timed out between gateway and broker")
	errConnectionLost = errors.New("the connection was closed")
)

// rejectionStatuses are the HTTP status and the gRPC code that Zeebe's gateway returns for each rejection type.
var rejectionStatuses = map[gateway.Reason]struct {
	http int
	grpc codes.Code
}{
	"NOT_FOUND":                  {http.StatusNotFound, codes.NotFound},
	"INVALID_STATE":              {http.StatusConflict, codes.FailedPrecondition},
	"ALREADY_EXISTS":             {http.StatusConflict, codes.AlreadyExists},
	"INVALID_ARGUMENT":           {http.StatusBadRequest, codes.InvalidArgument},
	"UNAUTHORIZED":               {http.StatusUnauthorized, codes.PermissionDenied},
	"FORBIDDEN":                  {http.StatusForbidden, codes.PermissionDenied},
	"PROCESSING_ERROR":           {http.StatusInternalServerError, codes.Internal},
	"EXCEEDED_BATCH_RECORD_SIZE": {http.StatusInternalServerError, codes.Unknown},
}

// rejection is the broker's rejection of a command.
type rejection struct {
	command       Command
	rejectionType gateway.Reason
	reason        string
}

func (r *rejection) Error() string {
	return fmt.Sprintf("Command '%s' rejected with code '%s': %s", r.command.getIntent(), r.rejectionType, r.reason)
}

// translateBrokerError returns the response for err. Clients match on the wording of a task's reasons, so it is Zeebe's.
func translateBrokerError(command Command, err error) error {
	entity, transition := "user task", "Assignment"
	switch command.Action {
	case CompleteJob:
		entity = "job"
	case CompleteUserTask:
		transition = "Completion"
	case UpdateUserTask:
		transition = "Update"
	}
	expectation := fmt.Sprintf("Expected to %s %s with key '%d', but ", strings.ToLower(command.getIntent()), entity, command.Key)
	if denial, ok := errors.AsType[*zeebesim.DeniedError](err); ok {
		return &rejection{command, "INVALID_STATE",
			fmt.Sprintf("%s of the User Task with key '%d' was denied by Task Listener. Reason to deny: '%s'", transition, command.Key, denial.Reason)}
	}
	if conflict, ok := errors.AsType[*zeebesim.TransitionError](err); ok {
		return &rejection{command, "INVALID_STATE", expectation + "it is in state '" + conflict.State + "'"}
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, zeebesim.ErrListenerPending):
		return errTimeout // A real gateway first waits for 15 s.
	case errors.Is(err, zeebesim.ErrNotFound):
		return &rejection{command, "NOT_FOUND", err.Error()}
	case errors.Is(err, zeebesim.ErrInvalidState):
		return &rejection{command, "INVALID_STATE", err.Error()}
	case errors.Is(err, zeebesim.ErrUnknownTask):
		return &rejection{command, "NOT_FOUND", expectation + "no such " + entity + " was found"}
	case errors.Is(err, zeebesim.ErrAlreadyClaimed):
		return &rejection{command, "INVALID_STATE", expectation + "it has already been assigned"}
	case errors.Is(err, zeebesim.ErrJobFailed):
		return &rejection{command, "INVALID_STATE", expectation + "it is in state 'FAILED'"}
	}
	return &rejection{command, "INVALID_ARGUMENT", err.Error()}
}
