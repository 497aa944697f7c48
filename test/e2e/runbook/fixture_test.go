// Package runbook runs the shell commands of docs/runbook.md as they are written.
package runbook

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

const jqSpec = "jq=1.8.2"

var (
	stepPattern      = regexp.MustCompile(`(?m)^\d+\. `)
	codeBlockPattern = regexp.MustCompile("(?s)```sh\n(.*?)```")
)

// fixture is an installation, and an operator's shell with the runbook's variables.
type fixture struct {
	*testenv.Environment
	workingDirectory string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	env := testenv.New(t)
	return &fixture{workingDirectory: t.TempDir(), Environment: env.WithEnv(
		"TARGET_URL", env.Client.URL(), "SOURCE_URL", env.Client.URL(), "PREFIX", env.Store.Prefix, "SOURCE_PREFIX", env.SourcePrefix,
		// An installation whose prefix starts with the other's is the harder case.
		"NEW_PREFIX", env.Store.Prefix+"-2",
	)}
}

// withNewPrefix returns the installation under NEW_PREFIX.
func (f *fixture) withNewPrefix(variables ...string) *fixture {
	env := f.WithEnv(append(variables, "TIDEMARK_INDEXPREFIX", f.Env["NEW_PREFIX"])...)
	env.Store = store.New(f.Client, store.Options{Prefix: f.Env["NEW_PREFIX"]})
	return &fixture{env, f.workingDirectory}
}

// readStep returns the shell commands of a numbered step.
func readStep(t *testing.T, heading string, number int) string {
	t.Helper()
	page, err := os.ReadFile("../../../docs/runbook.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	steps := stepPattern.Split(section, -1)
	require.Greater(t, len(steps), number, "the steps of %q", heading)
	block := codeBlockPattern.FindStringSubmatch(steps[number])
	require.NotNil(t, block, "step %d of %q has no commands", number, heading)
	return strings.ReplaceAll("\n"+block[1], "\n   ", "\n")
}

// runStep runs a step's commands until one fails, requires exitCode, and returns the standard output.
func (f *fixture) runStep(exitCode int, heading string, number int, variables ...string) string {
	f.T.Helper()
	shell := f.WithEnv(variables...)
	shell.Binary = "bash"
	setup := fmt.Sprintf("cd %q; PATH=%q:%q:$PATH", f.workingDirectory, filepath.Dir(testutil.BuildBinary(f.T)), filepath.Dir(testutil.Program(f.T, "jq", jqSpec)))
	return shell.Run(exitCode, "-euo", "pipefail", "-c", setup+readStep(f.T, heading, number)).Stdout.String()
}

// listProblems omits import-stopped and schedule-missing, which an installation without a service always has.
func (f *fixture) listProblems() (kinds []status.ProblemKind) {
	f.T.Helper()
	var report status.Report
	require.NoError(f.T, jsoncodec.Unmarshal([]byte(f.ReadStatus("--json")), &report))
	for _, problem := range report.Problems {
		if problem.Kind != status.ProblemImportStopped && problem.Kind != status.ProblemScheduleMissing {
			kinds = append(kinds, problem.Kind)
		}
	}
	return kinds
}

func (f *fixture) requireImported(broker *zeebesim.Broker) {
	f.T.Helper()
	require.Empty(f.T, f.DiffDocuments(broker))
}

func (f *fixture) sendRequest(request esapi.Request) {
	f.T.Helper()
	require.NoError(f.T, f.Client.Do(f.T.Context(), request, nil))
}

func (f *fixture) countIndices() (indexCount int) {
	indices, err := f.Store.Indices.List(f.T.Context(), f.Store.Prefix+"-*")
	require.NoError(f.T, err)
	for _, index := range indices {
		if index.Role != "" {
			indexCount++
		}
	}
	return indexCount
}
