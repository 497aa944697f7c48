package apiv2

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/model"
)

// problem is the error format of RFC 9457. Instance is the request's path, as in Camunda.
type problem struct {
	Type     string `json:"type"`
	Title    string `json:"title"`
	Status   int    `json:"status"`
	Detail   string `json:"detail"`
	Instance string `json:"instance"`
	// Outcome is set if an operation failed.
	Outcome model.Outcome `json:"outcome,omitempty"`
	// ErrorID identifies the log line of a server error.
	ErrorID string `json:"errorId,omitempty"`
}

// problemTitles are the titles on which Camunda's clients match.
var problemTitles = map[int]string{
	http.StatusBadRequest:         "INVALID_ARGUMENT",
	http.StatusForbidden:          "FORBIDDEN",
	http.StatusNotFound:           "NOT_FOUND",
	http.StatusConflict:           "INVALID_STATE",
	http.StatusServiceUnavailable: "UNAVAILABLE",
	http.StatusGatewayTimeout:     "DEADLINE_EXCEEDED",
}

func writeProblem(w http.ResponseWriter, r *http.Request, err *httpjson.Error) {
	body := problem{
		Type: "about:blank", Title: cmp.Or(problemTitles[err.Status], http.StatusText(err.Status)),
		Status: err.Status, Detail: err.Message, Instance: r.URL.EscapedPath(),
	}
	if errors.Is(err, memory.ErrBusy) {
		body.Title = "RESOURCE_EXHAUSTED" // Clients back off and retry.
	}
	if failure, ok := errors.AsType[*operations.Failure](err); ok {
		body.Outcome = failure.Outcome
	}
	if err.Status >= http.StatusInternalServerError {
		body.ErrorID = err.ID
	}
	httpjson.Write(w, err.Status, httpjson.ContentTypeProblem, body)
}

func classifyError(err error) (status int, message string) {
	if failure, ok := errors.AsType[*operations.Failure](err); ok {
		return httpjson.ClassifyOutcome(failure.Outcome, http.StatusConflict), failure.Detail
	}
	return httpjson.ClassifyQueryError(err)
}
