package localserver

import (
	"fmt"
	"net"
	"runtime"
	"slices"
	"strconv"
	"time"
)

const (
	loopback = "127.0.0.1"
	// portSearchRange is the number of consecutive ports to try. A fixed order keeps the address stable between runs.
	portSearchRange = 20
)

func formatAddress(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// FindFreePort returns the first free port from preferred upwards, skipping excluded.
// If there is none within portSearchRange, or preferred is 0, the kernel chooses one.
func FindFreePort(preferred int, excluded ...int) (int, error) {
	for port := preferred; preferred > 0 && port < preferred+portSearchRange; port++ {
		if !slices.Contains(excluded, port) && isPortFree(port) {
			return port, nil
		}
	}
	for {
		listener, err := net.Listen("tcp", formatAddress(0))
		if err != nil {
			return 0, fmt.Errorf("find a free port: %w", err)
		}
		listener.Close()
		if port := listener.Addr().(*net.TCPAddr).Port; !slices.Contains(excluded, port) {
			return port, nil
		}
	}
}

func isPortFree(port int) bool {
	// macOS lets a loopback listener shadow one on all interfaces.
	if runtime.GOOS != "linux" && acceptsConnections(formatAddress(port)) {
		return false
	}
	listener, err := net.Listen("tcp", formatAddress(port))
	return err == nil && listener.Close() == nil
}

func acceptsConnections(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	return err == nil && conn.Close() == nil
}
