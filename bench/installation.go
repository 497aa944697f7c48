package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tidemark-project/tidemark/internal/testutil/environ"
)

const (
	sampleInterval   = 50 * time.Millisecond
	temporalVariable = "TIDEMARK_TEMPORAL_ADDRESS="
)

// installation runs a tidemark binary with one index prefix. Without a Temporal address in env,
// each command starts a local Temporal server, which is included in its duration.
type installation struct {
	harness *harness
	binary  string
	prefix  string
	env     []string
}

// newInstallation takes additional environment variables as NAME=value.
func (h *harness) newInstallation(sourcePrefix string, env ...string) installation {
	prefix := h.newIndexPrefix()
	return installation{harness: h, binary: h.binary, prefix: prefix, env: append([]string{
		"CAMUNDA_TASKLIST_ELASTICSEARCH_URL=" + h.clusterURL,
		"CAMUNDA_TASKLIST_ZEEBEELASTICSEARCH_PREFIX=" + sourcePrefix,
		"TIDEMARK_INDEXPREFIX=" + prefix,
		"TIDEMARK_DATADIR=" + must(os.MkdirTemp(h.tempDir, "data")),
		"TIDEMARK_WEB_LISTEN=127.0.0.1:0",
		"TIDEMARK_ARCHIVER_CRON=0 0 29 2 *",
	}, env...)}
}

type process struct {
	cmd     *exec.Cmd
	logFile string
	result  chan measurement
}

// startCommand starts a command, which is stopped when the scope ends.
func (i installation) startCommand(arguments ...string) *process {
	output := must(os.CreateTemp(i.harness.tempDir, "log"))
	defer output.Close()
	p := &process{cmd: exec.Command(i.binary, arguments...), logFile: output.Name(), result: make(chan measurement, 1)}
	p.cmd.Stdout, p.cmd.Stderr = output, output
	p.cmd.Env = append(environ.WithoutSettings(), i.env...)
	start := time.Now()
	checkError(p.cmd.Start())
	exited := make(chan time.Duration)
	go func() {
		_ = p.cmd.Wait() // waitForSuccess checks the exit status.
		exited <- time.Since(start)
	}()
	go func() {
		defer close(p.result)
		last := p.readUsage()
		ticks := time.Tick(sampleInterval)
		for {
			select {
			case last.duration = <-exited:
				p.result <- last
				return
			case <-ticks:
				if current := p.readUsage(); current.peakMB > 0 {
					last = current
				}
			}
		}
	}()
	i.harness.addCleanup(func() {
		_ = p.cmd.Process.Signal(syscall.SIGTERM) // The process may have exited already.
		<-p.result
	})
	return p
}

// readUsage returns the process's peak memory and CPU time so far.
func (p *process) readUsage() (usage measurement) {
	if proc, err := procfs.NewProc(p.cmd.Process.Pid); err == nil {
		status, _ := proc.NewStatus()
		stat, _ := proc.Stat()
		usage.peakMB, usage.cpuTime = int(status.VmHWM/1e6), time.Duration(stat.CPUTime()*float64(time.Second))
	}
	return usage
}

func (p *process) readLog() []byte { return must(os.ReadFile(p.logFile)) }

// waitForSuccess waits for the process, and aborts the benchmark unless its exit status is 0.
func (p *process) waitForSuccess() measurement {
	run := <-p.result
	if !p.cmd.ProcessState.Success() {
		checkError(fmt.Errorf("%v: %v\n%s", p.cmd.Args, p.cmd.ProcessState, p.readLog()))
	}
	return run
}

// runCommand times a command from its start to its exit.
func (i installation) runCommand(arguments ...string) measurement {
	return i.startCommand(arguments...).waitForSuccess()
}

// findURL returns the URL that a service has logged.
func (p *process) findURL() string {
	return string(regexp.MustCompile(`msg=listening url=(\S+)`).FindSubmatch(p.readLog())[1])
}

// startService starts `run` or `worker`, and waits until it has started.
func (i installation) startService(command string) *process {
	service := i.startCommand(command)
	i.harness.waitUntil(func() bool {
		if len(service.result) > 0 {
			checkError(fmt.Errorf("the service exited during startup:\n%s", service.readLog()))
		}
		return bytes.Contains(service.readLog(), []byte("msg=started"))
	})
	return service
}
