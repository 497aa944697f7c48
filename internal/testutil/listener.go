package testutil

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/localserver"
)

// FindFreePort returns a port for a server that binds it later. It is below the range from which the kernel assigns ports
// to connections.
func FindFreePort(t *testing.T) string {
	port, err := localserver.FindFreePort(20000 + rand.IntN(10000))
	require.NoError(t, err)
	return strconv.Itoa(port)
}

// StartClosingListener returns the address of a listener that closes every connection, like a server that is shutting down.
func StartClosingListener(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			connection.Close()
		}
	}()
	return listener.Addr().String()
}
