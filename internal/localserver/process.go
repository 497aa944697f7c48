// Package localserver installs and runs the local OpenSearch and Temporal servers
// that the demo, one-off jobs, tests and benchmarks use.
//
// Servers listen on loopback only and never outlive the process that started them. The context of a Start function
// limits only the startup: the server then runs until Stop, and does not receive the terminal's SIGINT.
package localserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
)

const (
	readyPollInterval = 10 * time.Millisecond
	logFileName       = "output.log"
	logTailLineCount  = 25
	maxLogLineRunes   = 300
)

var errNotListening = errors.New("the server is not listening")

// ShutdownMode selects how Restart stops a server.
type ShutdownMode int

const (
	// ShutdownGraceful sends SIGTERM first, so that the server can save its state.
	ShutdownGraceful ShutdownMode = iota
	// ShutdownKill sends SIGKILL.
	ShutdownKill
)

// process is a child process that is killed, with its descendants, when this process exits.
type process struct {
	cmd      *exec.Cmd
	watchdog *watchdog
	logFile  string
	exited   chan struct{}
	exitErr  error // valid once exited is closed
}

// startProcess starts cmd and writes its output to logFile. The optional shell command cleanupScript
// runs when the process is stopped or this process exits.
func startProcess(cmd *exec.Cmd, logFile, cleanupScript string) (*process, error) {
	log, err := os.Create(logFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log

	// The watchdog starts first and leads the process group, so cmd never runs without it.
	watchdog, err := startWatchdog(cleanupScript + "\nkill -s KILL 0")
	if err != nil {
		return nil, err
	}
	watchdog.addToGroup(cmd)
	if err := cmd.Start(); err != nil {
		watchdog.cancel()
		return nil, err
	}
	p := &process{cmd: cmd, watchdog: watchdog, logFile: logFile, exited: make(chan struct{})}
	go func() {
		p.exitErr = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// StartServer starts cmd with its output in logFile, and returns once probe returns nil. stop kills the process.
func StartServer(ctx context.Context, cmd *exec.Cmd, logFile string, probe func(context.Context) error) (stop func(), err error) {
	p, err := startProcess(cmd, logFile, "")
	if err != nil {
		return nil, err
	}
	return p.kill, p.waitUntilReady(ctx, openSearchStartTimeout, probe)
}

// stop is kill, preceded in ShutdownGraceful mode by SIGTERM and a wait of at most gracePeriod.
func (p *process) stop(mode ShutdownMode, gracePeriod time.Duration) {
	if p != nil && mode == ShutdownGraceful {
		_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails if the process has already exited
		select {
		case <-p.exited:
		case <-time.After(gracePeriod):
		}
	}
	p.kill()
}

// kill kills the process and its descendants, and waits for its exit. It is idempotent, and p may be nil.
func (p *process) kill() {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Kill() // fails if the process has already exited
	p.watchdog.trigger()
	<-p.exited
}

// waitUntilReady polls until probe returns nil. If the process exits or timeout expires first,
// it kills the process and returns an error that includes the tail of the log.
func (p *process) waitUntilReady(ctx context.Context, timeout time.Duration, probe func(context.Context) error) error {
	probeCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var probeErr error
	err := concurrency.Poll(probeCtx, readyPollInterval, func() (bool, error) {
		select {
		case <-p.exited:
			return false, fmt.Errorf("the process exited (%s)", p.cmd.ProcessState)
		default:
			probeErr = probe(probeCtx)
			return probeErr == nil, nil
		}
	})
	if err == nil {
		return nil
	}
	p.kill()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("not ready after %s: %w", timeout, probeErr)
	}
	return p.appendLogTail(err)
}

// readLog returns "" if the log is unreadable.
func (p *process) readLog() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

// appendLogTail omits Java stack frames, which would push the cause out of the tail.
func (p *process) appendLogTail(err error) error {
	var lines []string
	for line := range strings.Lines(p.readLog()) {
		if text := strings.TrimSpace(line); text != "" && !strings.HasPrefix(text, "at ") {
			lines = append(lines, truncateMiddle(text))
		}
	}
	tail := lines[max(0, len(lines)-logTailLineCount):]
	return fmt.Errorf("%w; last lines of output:\n  %s", err, strings.Join(tail, "\n  "))
}

func truncateMiddle(line string) string {
	if runes := []rune(line); len(runes) > maxLogLineRunes {
		return string(runes[:maxLogLineRunes/2]) + " ... " + string(runes[len(runes)-maxLogLineRunes/2:])
	}
	return line
}
