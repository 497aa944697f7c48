package testenv

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/environ"
)

// Process is a tidemark command. It is killed when the test ends.
type Process struct {
	Stdout, Stderr Output
	// ExitCode is valid once Wait has returned.
	ExitCode int

	env    *Environment
	cmd    *exec.Cmd
	exited chan struct{}
}

// Output collects a process's output. It is safe for concurrent use.
type Output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *Output) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(text)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// Start starts a command, with the pinned Temporal CLI first on its PATH. If the test fails, its output is logged.
func (e *Environment) Start(arguments ...string) *Process {
	e.T.Helper()
	p := &Process{env: e, cmd: exec.Command(cmp.Or(e.Binary, testutil.BuildBinary(e.T)), arguments...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = &p.Stdout, &p.Stderr, time.Second
	searchPath := filepath.Dir(testutil.TemporalCLI(e.T)) + string(os.PathListSeparator) + os.Getenv("PATH")
	p.cmd.Env = append(environ.WithoutSettings(), "PATH="+searchPath)
	for name, value := range e.Env {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	require.NoError(e.T, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // ExitCode reports the failure.
		p.ExitCode = p.cmd.ProcessState.ExitCode()
		close(p.exited)
	}()
	e.T.Cleanup(func() {
		p.Kill()
		if e.T.Failed() {
			e.T.Logf("tidemark %s:\n%s%s", strings.Join(arguments, " "), &p.Stdout, &p.Stderr)
		}
	})
	return p
}

// Run runs a command to completion, and requires that it exits with exitCode.
func (e *Environment) Run(exitCode int, arguments ...string) *Process {
	e.T.Helper()
	p := e.Start(arguments...)
	require.Equal(e.T, exitCode, p.Wait(), "exit code of tidemark %s", strings.Join(arguments, " "))
	return p
}

// StartService starts `run` or `worker`, and waits until it has started.
func (e *Environment) StartService(arguments ...string) *Process {
	e.T.Helper()
	p := e.Start(arguments...)
	p.WaitForLog("msg=started")
	return p
}

// WaitForLog waits until the process has logged text.
func (p *Process) WaitForLog(text string) {
	p.env.T.Helper()
	p.env.WaitUntil(func(t *assert.CollectT) {
		select {
		case <-p.exited:
		default:
			assert.Contains(t, p.Stderr.String(), text)
		}
	})
	require.Contains(p.env.T, p.Stderr.String(), text, "the process exited without logging the text")
}

// Wait returns the exit code.
func (p *Process) Wait() int {
	p.env.T.Helper()
	select {
	case <-p.exited:
	case <-time.After(Timeout):
		require.FailNow(p.env.T, "the command did not exit within the timeout")
	}
	return p.ExitCode
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop() int {
	p.env.T.Helper()
	require.NoError(p.env.T, p.cmd.Process.Signal(syscall.SIGTERM))
	return p.Wait()
}

// Kill sends SIGKILL and waits for the exit.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may already have exited.
	<-p.exited
}

var listeningPattern = regexp.MustCompile(`msg=listening url=(\S+) management=(\S+)\n`)

// URL returns the base URL of a service's web app, with the context path and no trailing slash. It waits until the service listens.
func (p *Process) URL() string { return p.waitForURLs()[1] }

// ManagementURL is like URL, for the listener that serves /actuator.
func (p *Process) ManagementURL() string { return p.waitForURLs()[2] }

func (p *Process) waitForURLs() []string {
	p.env.T.Helper()
	p.WaitForLog("msg=listening")
	return listeningPattern.FindStringSubmatch(p.Stderr.String())
}
