package httpjson

import (
	"net/http"
	"time"
)

// WriteText sends text with status 200, within the same timeouts as Write.
func WriteText(w http.ResponseWriter, contentType, text string) {
	w.Header().Set("Content-Type", contentType)
	if _, err := (deadlineWriter{w, time.Now().Add(responseTimeout)}).Write([]byte(text)); err != nil {
		panic(http.ErrAbortHandler)
	}
}
