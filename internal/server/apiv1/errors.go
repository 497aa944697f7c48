package apiv1

import (
	"errors"
	"net/http"

	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/model"
)

// problem is Tasklist's error format.
type problem struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
	// Instance identifies the log line of a server error.
	Instance string `json:"instance"`
	// Outcome is set if an operation failed.
	Outcome model.Outcome `json:"outcome,omitempty"`
}

func writeProblem(w http.ResponseWriter, _ *http.Request, err *httpjson.Error) {
	body := problem{Status: err.Status, Message: err.Message, Instance: err.ID}
	if failure, ok := errors.AsType[*operations.Failure](err); ok {
		body.Outcome = failure.Outcome
	}
	httpjson.Write(w, err.Status, httpjson.ContentTypeProblem, body)
}

func classifyError(err error) (status int, message string) {
	if failure, ok := errors.AsType[*operations.Failure](err); ok {
		return httpjson.ClassifyOutcome(failure.Outcome, http.StatusBadRequest), failure.Detail
	}
	if errors.Is(err, operations.ErrDraftsTooLarge) {
		return http.StatusBadRequest, operations.ErrDraftsTooLarge.Error()
	}
	if errors.Is(err, operations.ErrDraftConflict) {
		return http.StatusConflict, operations.ErrDraftConflict.Error()
	}
	return httpjson.ClassifyQueryError(err)
}
