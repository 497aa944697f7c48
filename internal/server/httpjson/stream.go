package httpjson

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"iter"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// A response holds memory until it is sent, so a client must read each chunk within chunkTimeout, and all within responseTimeout.
const (
	chunkBytes      = 64 << 10
	chunkTimeout    = 10 * time.Second
	responseTimeout = 5 * time.Minute
)

var chunkBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, chunkBytes) }}

// Write streams body as a JSON response. It aborts the connection if body cannot be encoded or sent.
func Write(w http.ResponseWriter, status int, contentType string, body any) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	buffer := chunkBuffers.Get().(*bufio.Writer)
	buffer.Reset(deadlineWriter{w, time.Now().Add(responseTimeout)})
	if jsoncodec.Write(buffer, body) != nil || buffer.WriteByte('\n') != nil || buffer.Flush() != nil {
		panic(http.ErrAbortHandler)
	}
	buffer.Reset(nil)
	chunkBuffers.Put(buffer)
}

// deadlineWriter applies chunkTimeout to each chunk, up to deadline.
type deadlineWriter struct {
	response http.ResponseWriter
	deadline time.Time
}

func (w deadlineWriter) Write(data []byte) (writtenCount int, err error) {
	for chunk := range slices.Chunk(data, chunkBytes) {
		deadline := time.Now().Add(min(chunkTimeout, time.Until(w.deadline)))
		_ = http.NewResponseController(w.response).SetWriteDeadline(deadline) // Fails only without a connection.
		byteCount, err := w.response.Write(chunk)
		writtenCount += byteCount
		if err != nil {
			return writtenCount, err
		}
	}
	return writtenCount, nil
}

// Array is a JSON array whose elements are produced one at a time while the response is written.
type Array[T any] iter.Seq[T]

// MarshalJSONTo implements json.MarshalerTo.
func (a Array[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for element := range a {
		if err := json.MarshalEncode(encoder, &element); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndArray)
}
