package auth

import (
	"errors"
	"net/http"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
)

var (
	errNotSignedIn        = unauthorizedf("sign in, or send a bearer token")
	errInvalidCredentials = unauthorizedf("the name or the password is incorrect")
	errTooManyAttempts    = httpjson.Errorf(http.StatusTooManyRequests, "too many attempts to sign in: wait a minute")
	errCrossOrigin        = forbiddenf("cross-origin requests are not allowed")
	errReadOnly           = forbiddenf("this account is read-only")
)

func forbiddenf(format string, arguments ...any) error {
	return httpjson.Errorf(http.StatusForbidden, format, arguments...)
}

func unauthorizedf(format string, arguments ...any) error {
	return httpjson.Errorf(http.StatusUnauthorized, format, arguments...)
}

func newUnavailableError(message string, cause error) error {
	return &httpjson.Error{Status: http.StatusServiceUnavailable, Message: message, Cause: cause}
}

func wrapProviderError(cause error) error {
	return newUnavailableError("the identity provider cannot be reached: try again shortly", cause)
}

func toHTTPError(err error) *httpjson.Error {
	if failure, ok := errors.AsType[*httpjson.Error](err); ok {
		return failure
	}
	return &httpjson.Error{Status: http.StatusInternalServerError, Message: "sign-in failed: see the server's log for the cause", Cause: err}
}

// errorWriterKey is the context key of the error writer of the enclosing RequireSignIn.
type errorWriterKey struct{}

func writeError(w http.ResponseWriter, r *http.Request, err error, writer httpjson.ErrorWriter) {
	failure := toHTTPError(err)
	if failure.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "60")
	}
	w.Header().Set("Cache-Control", "no-store")
	httpjson.Adapter{WriteError: writer}.Fail(w, r, failure)
}
