package starter

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/demo"
	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/telemetry"
	"github.com/tidemark-project/tidemark/model"
)

func newDemoCommand() *cobra.Command {
	var once bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run every job on sample data, with local servers that it installs and starts",
		Long: `Starts OpenSearch and Temporal on this machine, writes sample records, runs every job, and then
serves until stopped. Zeebe and OSDU are simulated. It reads no settings, and keeps no data.`,
		Example: "  tidemark demo\n  tidemark demo --once",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return runDemo(command, once) },
	}
	command.Flags().BoolVar(&once, "once", false, "exit when the jobs have finished")
	return command
}

func runDemo(command *cobra.Command, once bool) error {
	if command.Flag("config").Changed || len(getSettingSources(command).Flags) > 0 {
		return usageError("the demo takes no settings: it starts its own servers, so that sample data is never written to your cluster")
	}
	defaults, err := config.Load(config.Sources{Environ: keepDataDirVariables(os.Environ())})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(command.Context())
	defer cancel()
	if isGoRun() {
		go cancelOnParentExit(ctx, cancel)
	}
	environment, err := demo.Start(ctx, defaults.DataDir, command.ErrOrStderr())
	if err != nil {
		return err
	}
	defer environment.Stop()
	s, err := newSession(command, config.Sources{File: environment.ConfigFile})
	if err != nil {
		return err
	}
	defer s.close()
	s.deps.Log = telemetry.WithWarnLevel(s.deps.Log)
	if err := s.startWorker(ctx, service.ConnectOnly, service.ListEnabledJobs(s.deps.Config)...); err != nil {
		return err
	}
	if err := runDemoJobs(ctx, s, environment); err != nil || once {
		return err
	}
	node, err := service.Listen(s.deps)
	if err != nil {
		return err
	}
	defer node.Server.Stop()
	if err := node.Start(ctx, s.temporal, true); err != nil {
		return err
	}
	printUsageHints(s, environment, node.Server.URL)
	go environment.GenerateLoad(ctx)
	<-ctx.Done()
	return nil
}

// keepDataDirVariables returns only the environment variables that determine the data directory.
func keepDataDirVariables(environ []string) (kept []string) {
	for _, variable := range environ {
		if name, _, _ := strings.Cut(variable, "="); name == "HOME" || name == "XDG_STATE_HOME" || name == "TIDEMARK_DATADIR" {
			kept = append(kept, variable)
		}
	}
	return kept
}

func isGoRun() bool { return strings.Contains(os.Args[0], "go-build") }

// cancelOnParentExit stops the demo when `go run` is killed, because a killed process cannot forward the signal.
func cancelOnParentExit(ctx context.Context, cancel context.CancelFunc) {
	parentPID := os.Getppid()
	concurrency.Repeat(ctx, time.Second, func() {
		if os.Getppid() != parentPID {
			cancel()
		}
	})
}

func runDemoJobs(ctx context.Context, s *session, environment *demo.Environment) error {
	s.out.printf("\nA simulated Zeebe has exported %d records of the types that Tidemark reads.\n", environment.RecordCount)
	for _, job := range []struct {
		command string
		run     func(start time.Time) error
	}{
		{"migrate", func(time.Time) error {
			result, err := s.temporal.Jobs.RunMigrate(ctx, model.MigrateInput{})
			if err == nil {
				printMigrationPlan(s.out, result.MigrationPlan, false)
			}
			return err
		}},
		{"import", func(start time.Time) error { return runImport(ctx, s, start) }},
		{"archive", func(start time.Time) error { return runArchive(ctx, s, start) }},
		{"verify", func(start time.Time) error { return runVerify(ctx, s, model.VerifyInput{}, start) }},
		{"sync", func(start time.Time) error { return runSync(ctx, s, model.SyncInput{}, start) }},
	} {
		s.out.printf("\n> tidemark %s\n", job.command)
		if err := job.run(time.Now()); err != nil {
			return err
		}
	}
	return printTaskCounts(ctx, s)
}

func printTaskCounts(ctx context.Context, s *session) error {
	counts, err := s.deps.Tasks.CountTasksByIndex(ctx)
	if err != nil {
		return err
	}
	s.out.printf("\nThe alias %s contains %d tasks, of which %d are open:\n", s.deps.Store.Aliases.ForKind(projection.KindTask), counts.Total, counts.Open)
	for _, index := range counts.ByIndex {
		s.out.printf("%6d in %s\n", index.Count, index.Key)
	}
	return nil
}

func printUsageHints(s *session, environment *demo.Environment, webURL string) {
	program := os.Args[0]
	if isGoRun() {
		program = "go run ."
	}
	settings := " --config " + environment.ConfigFile
	fmt.Fprintf(s.out.stdout, `
The service is running. Ctrl-C stops it and deletes the data.

  Tasks, operations and map   %[1]s
  Temporal's UI               %[2]s

In another terminal:

  curl '%[3]s/%[4]s/_search?q=state:CREATED&size=1&pretty'
  %[5]s status%[6]s
  %[5]s pause%[6]s
  %[5]s resume%[6]s
  %[5]s export wells%[6]s > wells.geojson
`, webURL, environment.Temporal.UIURL, environment.Cluster.URL, s.deps.Store.Aliases.ForKind(projection.KindTask), program, settings)
	if environment.Temporal.CLI != "" {
		fmt.Fprintf(s.out.stdout, "  %s workflow list --address %s\n", environment.Temporal.CLI, environment.Temporal.Address)
	}
}
