package osdu

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// ErrCursorLost reports an expired cursor or an unreliable cursor page. The next read resumes after the last record,
// without a cursor.
var ErrCursorLost = errors.New("the OSDU cursor expired or was lost")

// StatusError is a response with a status other than 200.
type StatusError struct {
	URL    string
	Status int
	// Detail is Search's error message. It is empty if a gateway responded.
	Detail     string
	retryAfter time.Duration
}

func newStatusError(url string, status int, body []byte) *StatusError {
	var response struct {
		Message string   `json:"message"`
		Errors  []string `json:"errors"`
	}
	_ = jsoncodec.Unmarshal(body, &response) // Gateways respond with text or HTML.
	detail := strings.Join(append([]string{response.Message}, response.Errors...), "; ")
	return &StatusError{URL: url, Status: status, Detail: detail}
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("OSDU at %s: %d %s", e.URL, e.Status, http.StatusText(e.Status))
	if e.Detail != "" {
		text += fmt.Sprintf(": %.300s", e.Detail)
	}
	if e.Status == http.StatusUnauthorized {
		text += " (check the credentials, dataPartitionId and the account's groups)"
	}
	return text
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// IsPermanent reports whether err requires operator action, such as wrong credentials or an invalid kind, query or
// URL. After any other error, reading can be retried without loss.
func IsPermanent(err error) bool {
	if errors.Is(err, ErrCursorLost) {
		return false
	}
	if _, ok := errors.AsType[permanentError](err); ok {
		return true
	}
	statusErr, ok := errors.AsType[*StatusError](err)
	return ok && !isTransientStatus(statusErr.Status) && !isTooLarge(err)
}

func isTransientStatus(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

func isTooLarge(err error) bool { return hasStatus(err, http.StatusRequestEntityTooLarge) }

func hasStatus(err error, status int) bool {
	statusErr, ok := errors.AsType[*StatusError](err)
	return ok && statusErr.Status == status
}
