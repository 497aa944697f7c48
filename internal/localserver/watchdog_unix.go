//go:build unix

package localserver

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// watchdog is a shell that reads a pipe from this process and runs a script at EOF. The kernel closes the pipe
// even after SIGKILL. Unlike Pdeathsig, this works on macOS, across a change of user, and from any thread.
type watchdog struct {
	pid    int
	stdin  io.WriteCloser
	exited chan struct{}
}

// startWatchdog starts the shell in a new process group, whose members do not receive the terminal's signals.
func startWatchdog(script string, args ...string) (*watchdog, error) {
	script = "trap '' HUP INT TERM; read -r cancelled && exit\n" + script
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "watchdog"}, args...)...)
	cmd.Dir = "/"
	DetachProcessGroup(cmd)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the watchdog shell: %w", err)
	}
	w := &watchdog{pid: cmd.Process.Pid, stdin: stdin, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the script may kill its own process group
		close(w.exited)
	}()
	return w, nil
}

// addToGroup makes cmd start in the watchdog's process group.
func (w *watchdog) addToGroup(cmd *exec.Cmd) {
	DetachProcessGroup(cmd)
	cmd.SysProcAttr.Pgid = w.pid
}

// trigger runs the script now and waits for it.
func (w *watchdog) trigger() {
	w.stdin.Close()
	<-w.exited
}

// cancel stops the watchdog without running the script.
func (w *watchdog) cancel() {
	fmt.Fprintln(w.stdin)
	w.trigger()
}

// DetachProcessGroup makes cmd start in a new process group, so that it does not
// receive signals for this process's group, such as the terminal's SIGINT.
func DetachProcessGroup(cmd *exec.Cmd) { ensureAttributes(cmd).Setpgid = true }

func setCredential(cmd *exec.Cmd, uid, gid int) {
	ensureAttributes(cmd).Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func ensureAttributes(cmd *exec.Cmd) *syscall.SysProcAttr {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	return cmd.SysProcAttr
}
