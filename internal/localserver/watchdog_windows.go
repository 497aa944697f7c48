package localserver

import (
	"errors"
	"os/exec"
)

// watchdog is not implemented on Windows, so no server can be started there.
type watchdog struct{}

func startWatchdog(string, ...string) (*watchdog, error) {
	return nil, errors.New("local servers require Linux, macOS or WSL: start them with docker-compose.yml and configure their addresses")
}

func (*watchdog) addToGroup(*exec.Cmd) {}
func (*watchdog) trigger()             {}
func (*watchdog) cancel()              {}

// DetachProcessGroup does nothing on Windows.
func DetachProcessGroup(*exec.Cmd) {}

func setCredential(*exec.Cmd, int, int) {}
