package thinclient

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startListener serves each connection with handle, and returns the address.
func startListener(t *testing.T, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go func() {
				defer socket.Close()
				handle(socket)
			}()
		}
	}()
	return listener.Addr().String()
}

func frameMessage(body encoder) (message encoder) {
	message.writeLength(len(body))
	return append(message, body...)
}

// serveOneCount accepts the handshake, and responds to the first request with entryCount.
func serveOneCount(socket net.Conn, entryCount int64) {
	var response encoder
	response.writeInt64(1)
	response.writeInt32(0)
	response.writeInt64(entryCount)
	for _, body := range []encoder{{1}, response} {
		if _, err := readMessage(socket); err != nil {
			return
		}
		_, _ = socket.Write(frameMessage(body))
	}
}

func discardInput(socket net.Conn) { _, _ = io.Copy(io.Discard, socket) }

func TestClient_ReplacesClosedConnectionAndKeepsWorkingAddress(t *testing.T) {
	var failedCount, servedCount atomic.Int64
	client := New(Options{Addresses: []string{
		startListener(t, func(net.Conn) { failedCount.Add(1) }),
		startListener(t, func(socket net.Conn) { serveOneCount(socket, servedCount.Add(1)) }),
	}})
	for expected := range int64(3) {
		count, err := client.CountEntries(t.Context(), "cache")
		require.NoError(t, err)
		assert.Equal(t, expected+1, count)
	}
	assert.Equal(t, int64(1), failedCount.Load())
}

func TestClient_TriesEveryAddressBeforeDeadline(t *testing.T) {
	addresses := []string{startListener(t, discardInput), startListener(t, discardInput)}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := New(Options{Addresses: addresses}).CountEntries(ctx, "cache")
	for _, address := range addresses {
		assert.ErrorContains(t, err, address)
	}
	assert.False(t, IsPermanent(err))
	assert.True(t, IsUnavailable(err))
}

func TestClient_RejectsOtherProtocol(t *testing.T) {
	address := startListener(t, func(socket net.Conn) {
		_, _ = io.WriteString(socket, "HTTP/1.1 400 Bad Request\r\n\r\n")
		discardInput(socket)
	})
	_, err := New(Options{Addresses: []string{address}}).CountEntries(t.Context(), "cache")
	assert.ErrorIs(t, err, errMalformed)
	assert.ErrorContains(t, err, "check that this is the client port of Ignite 2")
}

func FuzzDecoder(f *testing.F) {
	var page, entries, rejection encoder
	page.writeInt64(1)
	page.writeInt32(1)
	page.writeStrings([]string{"a", "井"})
	page.writeByte(1)
	entries.writeStrings([]string{"key"})
	entries = append(entries, byte(typeWrappedObject), 1, 0, 0, 0, byte(typeObject), 0, 0, 0, 0)
	rejection = make(encoder, 7)
	rejection.writeString("denied")
	rejection.writeInt32(statusAuthenticationFailed)
	for _, seed := range []encoder{page, entries, rejection, {}, {0xff, 0xff, 0xff, 0x7f}, {0xff, 0xff, 0xff, 0xff}} {
		f.Add([]byte(frameMessage(seed)))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		message, err := readMessage(bytes.NewReader(input))
		if err != nil {
			return
		}
		for _, decode := range []func(*decoder) (itemCount int){
			func(d *decoder) int { _ = decodeHandshake(d); return 0 },
			func(d *decoder) int { _ = decodeHeader(d, 1); return 0 },
			func(d *decoder) int { return len(decodeEntries(d)) },
			func(d *decoder) int {
				decodeCursorID(d)
				values, hasMore := decodePage(d, nil)
				assert.False(t, hasMore && d.err != nil, "a malformed page continues the query")
				return len(values)
			},
		} {
			response := *message
			assert.LessOrEqual(t, decode(&response), len(input))
			if response.err != nil {
				assert.ErrorIs(t, response.err, errMalformed)
			}
		}
	})
}
