package httpjson

import (
	"net/http"

	"github.com/tidemark-project/tidemark/model"
)

// ClassifyOutcome returns the HTTP status of a failed operation, and conflictStatus if the item's state did not permit it.
// It returns 503, which clients retry automatically, only if nothing was applied.
func ClassifyOutcome(outcome model.Outcome, conflictStatus int) int {
	switch outcome {
	case model.OutcomeRejected:
		return http.StatusBadRequest
	case model.OutcomeNotFound:
		return http.StatusNotFound
	case model.OutcomeForbidden:
		return http.StatusBadGateway
	case model.OutcomeNotSent:
		return http.StatusServiceUnavailable
	case model.OutcomeUnknown:
		return http.StatusGatewayTimeout
	}
	return conflictStatus
}
