package httpjson

import (
	"errors"
	"io"
	"net/http"

	"github.com/tidemark-project/tidemark/internal/memory"
)

// Memory for each byte of a request's body: while it is read, and for the copies that decoding and storing it make.
const (
	readFactor   = 2
	decodeFactor = 4
)

// ReadBody reads a body of at most maxBytes, and reserves the memory for processing it until the request ends.
func ReadBody(r *http.Request, maxBytes int) ([]byte, error) {
	errTooLarge := Errorf(http.StatusRequestEntityTooLarge, "the body is larger than %d MiB", maxBytes>>20)
	if r.ContentLength > int64(maxBytes) {
		return nil, errTooLarge
	}
	body, err := io.ReadAll(memory.NewReader(r.Context(), io.LimitReader(r.Body, int64(maxBytes)+1), readFactor))
	switch {
	case len(body) > maxBytes:
		return nil, errTooLarge
	case errors.Is(err, memory.ErrBusy):
		return nil, err
	case err != nil:
		return nil, BadRequestf("the body could not be read")
	}
	return body, memory.Reserve(r.Context(), decodeFactor*len(body))
}
