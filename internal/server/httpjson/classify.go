package httpjson

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// ClassifyQueryError returns the status and message for an error of a query.Reader.
func ClassifyQueryError(err error) (status int, message string) {
	if notFound, ok := errors.AsType[query.NotFoundError](err); ok {
		return http.StatusNotFound, notFound.Error()
	}
	if invalid, ok := errors.AsType[*query.RequestError](err); ok {
		return http.StatusBadRequest, invalid.Message
	}
	switch {
	case store.IsDataMissing(err):
		return http.StatusServiceUnavailable, "an index that this request needs is missing or closed: `tidemark status` names it and the remedy"
	case errors.Is(err, query.ErrOperatorRequired):
		return http.StatusForbidden, query.ErrOperatorRequired.Error()
	case errors.Is(err, query.ErrForbidden):
		return http.StatusForbidden, query.ErrForbidden.Error()
	case errors.Is(err, query.ErrTooLarge):
		return http.StatusBadRequest, fmt.Sprintf("the request needs more than %d MiB of data: request fewer tasks or variables, or only previews", query.MaxReadBytes>>20)
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable, "the search cluster did not respond in time: try again"
	}
	return http.StatusInternalServerError, "a request to the search cluster failed: see the server's log"
}
