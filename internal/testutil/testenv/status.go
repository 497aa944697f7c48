package testenv

import (
	"regexp"

	"github.com/stretchr/testify/require"
)

const maxStatusAttempts = 5

var statusTimeoutPattern = regexp.MustCompile(`cannot read .*(deadline exceeded|timeout)`)

// RunStatus runs `status`, and repeats it if a server was too loaded to respond within the report's timeout.
func (e *Environment) RunStatus(flags ...string) *Process {
	e.T.Helper()
	for attempt := 1; ; attempt++ {
		command := e.Start(append([]string{"status"}, flags...)...)
		command.Wait()
		if attempt == maxStatusAttempts || !statusTimeoutPattern.MatchString(command.Stdout.String()) {
			return command
		}
	}
}

// ReadStatus returns the output of RunStatus, and requires the exit code 0.
func (e *Environment) ReadStatus(flags ...string) string {
	e.T.Helper()
	command := e.RunStatus(flags...)
	require.Zero(e.T, command.ExitCode, "exit code of tidemark status")
	return command.Stdout.String()
}
