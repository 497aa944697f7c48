package gisapi

import (
	"net/http"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// maxBufferedBytes is how much of a response is buffered, and can therefore still be replaced by an error response.
const maxBufferedBytes = 1 << 20

// ResponseWriter streams a JSON body of any length. After its first error, all writes have no effect.
type ResponseWriter struct {
	// ContentType defaults to application/json. It must be set before the first write.
	ContentType string

	output      http.ResponseWriter
	buffer      []byte
	hasElements bool
	err         error
}

// WriteValue writes the encoding of value, and returns the writer's first error.
func (w *ResponseWriter) WriteValue(value any) error {
	if w.err == nil {
		var encoded []byte
		encoded, w.err = jsoncodec.Marshal(value)
		w.buffer = append(w.buffer, encoded...)
	}
	return w.err
}

// BeginArray starts an object with the members of head, which must have at least one, and then starts the array name.
func (w *ResponseWriter) BeginArray(head any, name string) {
	if err := w.WriteValue(head); err == nil {
		w.buffer = append(w.buffer[:len(w.buffer)-1], `,"`+name+`":[`...)
	}
}

// WriteElement appends value to the array, and returns the writer's first error.
func (w *ResponseWriter) WriteElement(value any) error {
	if w.hasElements {
		w.buffer = append(w.buffer, ',')
	}
	w.hasElements = true
	if err := w.WriteValue(value); err != nil || len(w.buffer) <= maxBufferedBytes {
		return err
	}
	return w.flush()
}

// EndArray ends the array, and then ends the object with the members of tail.
func (w *ResponseWriter) EndArray(tail any) {
	w.buffer = append(w.buffer, ']')
	braceIndex := len(w.buffer)
	if err := w.WriteValue(tail); err != nil {
		return
	}
	if w.buffer[braceIndex+1] == '}' {
		w.buffer = append(w.buffer[:braceIndex], '}')
	} else {
		w.buffer[braceIndex] = ','
	}
}

func (w *ResponseWriter) flush() error {
	if w.err == nil {
		w.output.Header().Set("Content-Type", w.ContentType)
		_, w.err = w.output.Write(w.buffer)
		w.buffer = w.buffer[:0]
	}
	return w.err
}
