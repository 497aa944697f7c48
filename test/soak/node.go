package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
)

// newCommand returns a tidemark command for the soak's installation. It inherits no environment variables.
func (s *soak) newCommand(ctx context.Context, name string) *exec.Cmd {
	command := exec.CommandContext(ctx, s.binary, name)
	command.Env = []string{
		"CAMUNDA_TASKLIST_ELASTICSEARCH_URL=" + s.proxy.URL,
		"CAMUNDA_TASKLIST_ZEEBEELASTICSEARCH_PREFIX=" + s.prefix + "-zeebe",
		"CAMUNDA_TASKLIST_ARCHIVER_WAITPERIODBEFOREARCHIVING=1s",
		"CAMUNDA_TASKLIST_WEBAPPENABLED=false",
		"TIDEMARK_INDEXPREFIX=" + s.store.Prefix,
		"TIDEMARK_TEMPORAL_ADDRESS=" + s.temporal.Address,
		"TIDEMARK_DATADIR=" + s.workDir,
		"TIDEMARK_WEB_LISTEN=127.0.0.1:0",
	}
	return command
}

// node is one `tidemark run` process. Its log is appended to across restarts.
type node struct {
	logPath    string
	startCount int
	command    *exec.Cmd
}

// start returns once the node has logged "started".
func (n *node) start(ctx context.Context, command *exec.Cmd) error {
	logFile, err := os.OpenFile(n.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer logFile.Close()
	command.Stdout, command.Stderr = logFile, logFile
	if err := command.Start(); err != nil {
		return err
	}
	n.command, n.startCount = command, n.startCount+1
	return retryUntilSuccess(ctx, func() error {
		logged, err := os.ReadFile(n.logPath)
		if err == nil && bytes.Count(logged, []byte("msg=started")) < n.startCount {
			err = fmt.Errorf("the node has not started: see %s", n.logPath)
		}
		return err
	})
}

// kill sends SIGKILL. It returns an error if the node had already exited.
func (n *node) kill() error {
	command := n.command
	if command == nil {
		return nil
	}
	n.command = nil
	_ = command.Process.Kill() // ProcessState shows whether it had already exited.
	err := command.Wait()
	if command.ProcessState.Exited() {
		return fmt.Errorf("a node exited unexpectedly: see %s: %w", n.logPath, err)
	}
	return nil
}
