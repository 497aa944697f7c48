package starter

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/internal/telemetry"
	"github.com/tidemark-project/tidemark/internal/telemetry/tracing"
	"github.com/tidemark-project/tidemark/model"
	"github.com/tidemark-project/tidemark/worker"
)

// session holds the resources of one command invocation.
type session struct {
	deps *service.Dependencies
	out  printer
	// temporal is set by connect, and worker by startWorker.
	temporal service.Connection
	worker   *worker.Worker
	// stopTracing is nil if tracing is disabled.
	stopTracing func()
}

// withSession adapts run to cobra's RunE. It loads the settings, but does not contact any server.
func withSession(run func(ctx context.Context, s *session, arguments []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		s, err := newSession(command, getSettingSources(command))
		if err != nil {
			return err
		}
		defer s.close()
		return run(command.Context(), s, arguments)
	}
}

// withWorker is withSession for a one-off job: it starts a worker for job first. start is when the command began.
func withWorker(job model.Job, run func(ctx context.Context, s *session, start time.Time) error) func(*cobra.Command, []string) error {
	return withSession(func(ctx context.Context, s *session, _ []string) error {
		start := time.Now()
		if err := s.startCommandWorker(ctx, job); err != nil {
			return err
		}
		return run(ctx, s, start)
	})
}

func newSession(command *cobra.Command, sources config.Sources) (*session, error) {
	settings, err := config.Load(sources)
	if err != nil {
		return nil, err
	}
	configureGarbageCollector(settings, slices.Contains([]string{"run", "worker", "demo"}, command.Name()))
	log := telemetry.NewLogger(command.ErrOrStderr(), telemetry.LogOptions{JSON: settings.Log.Format == config.LogFormatJSON, Level: settings.Log.Level.Level()})
	if settings.Log.Format == config.LogFormatJSON {
		command.SetContext(context.WithValue(command.Context(), failureLogKey{}, log))
	}
	for _, notice := range settings.Notices {
		log.Info(notice)
	}
	if len(settings.IgnoredKeys) > 0 {
		log.Debug("ignoring settings", "keys", settings.IgnoredKeys)
	}
	s := &session{out: printer{stdout: command.OutOrStdout(), stderr: command.ErrOrStderr()}}
	if settings.Tracing.IsEnabled() {
		s.stopTracing, err = tracing.Start(command.Context(), tracing.Options{UseGRPC: settings.Tracing.UsesGRPC(), ServiceVersion: getVersion(), Log: log})
	}
	if err == nil {
		s.deps, err = service.NewDependencies(settings, log)
	}
	return s, err
}

func (s *session) connect(ctx context.Context, mode service.ConnectMode) (err error) {
	s.temporal, err = service.Connect(ctx, s.deps, mode, s.out.stderr)
	return err
}

// startWorker checks the clusters that jobs need, connects to Temporal, and serves jobs until the session is closed.
func (s *session) startWorker(ctx context.Context, mode service.ConnectMode, jobs ...model.Job) error {
	err := s.deps.Config.ValidateTemporal()
	if err == nil {
		err = s.deps.CheckTarget(ctx)
	}
	readsSource := slices.Contains(jobs, model.JobImport) || slices.Contains(jobs, model.JobVerify)
	if err == nil && readsSource {
		err = s.deps.CheckSource(ctx)
	}
	if err == nil {
		err = s.deps.CheckPrivileges(ctx, readsSource)
	}
	if err == nil {
		err = s.connect(ctx, mode)
	}
	if err == nil {
		s.worker, err = worker.Start(ctx, s.deps, s.temporal.Jobs, jobs...)
	}
	return err
}

// startCommandWorker is startWorker for a one-off job. Any process that serves job may do the command's work, and the
// command may do theirs, so it fails unless its settings for job are those of the installation and the running nodes.
func (s *session) startCommandWorker(ctx context.Context, job model.Job) error {
	checkedJob := job
	if job == model.JobMigrate {
		checkedJob = model.JobTasklistCopy
	}
	err := s.deps.Config.ValidateTemporal()
	if err == nil {
		err = s.deps.CheckTarget(ctx)
	}
	if err == nil {
		err = s.checkSettings(ctx, checkedJob)
	}
	if err == nil {
		err = s.startWorker(ctx, service.StartEphemeral, job)
	}
	if err == nil {
		err = s.checkSettings(ctx, checkedJob) // Another process may have registered in the meantime.
	}
	return err
}

// checkInstallation keeps a mistyped index prefix from producing an empty result.
func (s *session) checkInstallation(ctx context.Context) error {
	if err := s.deps.CheckTarget(ctx); err != nil {
		return err
	}
	plan, err := s.deps.Store.Schema.Plan(ctx)
	if err == nil && plan.StoredVersion == 0 && !plan.IsVersionUnknown {
		return fmt.Errorf("no indices exist under the prefix %s: check tidemark.indexPrefix", s.deps.Store.Prefix)
	}
	return err
}

func (s *session) checkSettings(ctx context.Context, job model.Job) error {
	if err := s.deps.Identity.Load(ctx); err != nil {
		return err
	}
	if mismatch := s.deps.Identity.GetMismatch(job); mismatch != nil {
		return &config.Error{Key: "settings mismatch", Message: mismatch.String()}
	}
	return nil
}

func (s *session) close() {
	if s.worker != nil {
		s.worker.Stop()
	}
	s.temporal.Close()
	if s.stopTracing != nil {
		s.stopTracing()
	}
}

// settingFlags apply to every command, and override the environment and the configuration file.
var settingFlags = []struct{ name, key, usage string }{
	{"elasticsearch", "camunda.tasklist.elasticsearch.url", "`URL` of the cluster that holds Tidemark's indices (default http://localhost:9200)"},
	{"zeebe-prefix", "camunda.tasklist.zeebeElasticsearch.prefix", "`prefix` of the exporter's indices (default zeebe-record)"},
	{"index-prefix", "tidemark.indexPrefix", "`prefix` of Tidemark's indices, task queues and workflow ids (default tidemark)"},
	{"temporal", "tidemark.temporal.address", "`host:port` of Temporal (default: a local server)"},
}

func addSettingFlags(root *cobra.Command) {
	root.PersistentFlags().String("config", "", "YAML `file` of settings, or a directory with application.yaml; Tasklist's file works unchanged (default $"+config.PathVariable+")")
	for _, flag := range settingFlags {
		root.PersistentFlags().String(flag.name, "", flag.usage)
	}
}

func getSettingSources(command *cobra.Command) config.Sources {
	path := cmp.Or(command.Flag("config").Value.String(), os.Getenv(config.PathVariable))
	sources := config.Sources{File: path, Environ: os.Environ(), Flags: map[string]string{}}
	for _, flag := range settingFlags {
		if parsed := command.Flag(flag.name); parsed.Changed {
			sources.Flags[flag.key] = parsed.Value.String()
		}
	}
	return sources
}
