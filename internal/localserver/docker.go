package localserver

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// imagePullTimeout is added to the start timeout of a server that runs in Docker.
const imagePullTimeout = 15 * time.Minute

//go:embed compose.yml
var composeFile []byte

// requireDocker checks that Docker is available as a fallback. installErr is why the program could not be installed.
func requireDocker(ctx context.Context, installErr error) error {
	if err := exec.CommandContext(ctx, "docker", "compose", "ls").Run(); err != nil {
		return fmt.Errorf("%w, and docker compose is unavailable: install micromamba or start Docker, then retry", installErr)
	}
	return nil
}

// container is one run of a service of compose.yml.
type container struct {
	service string
	env     []string // variables that compose.yml references
	options []string // flags of "docker compose run"
	args    []string // arguments of the service's entrypoint
}

func formatPublishFlag(port, containerPort int) string {
	return fmt.Sprintf("--publish=%s:%d", formatAddress(port), containerPort)
}

// start runs the container in the foreground, so that the process's log has its output. It is named after dir.
func (c container) start(dir string) (*process, error) {
	file := filepath.Join(dir, "compose.yml")
	if err := os.WriteFile(file, composeFile, 0o600); err != nil {
		return nil, err
	}
	name := filepath.Base(dir)
	run := []string{"compose", "--project-name", name, "--file", file, "run", "--rm", "-T", "--name", name}
	cmd := exec.Command("docker", slices.Concat(run, c.options, []string{c.service}, c.args)...)
	cmd.Env = append(os.Environ(), c.env...)
	return startProcess(cmd, filepath.Join(dir, logFileName), "docker rm --force "+name)
}
