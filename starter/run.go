package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/service"
)

func newRunCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "run",
		Short:   "Run the service: migrate, then run every enabled module until stopped",
		Example: "  tidemark run --config application.yml\n  tidemark run --elasticsearch http://localhost:9200 --temporal localhost:7233",
		Args:    cobra.NoArgs,
		RunE:    withSession(func(ctx context.Context, s *session, _ []string) error { return runNode(ctx, s, true) }),
	}
}

func newWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "worker",
		Short:   "Serve the workflows without starting any; Schedules are created paused",
		Example: "  tidemark worker --temporal localhost:7233\n  temporal workflow start --type Import --task-queue tidemark",
		Args:    cobra.NoArgs,
		RunE:    withSession(func(ctx context.Context, s *session, _ []string) error { return runNode(ctx, s, false) }),
	}
}

// runNode serves until ctx is done. The workflows stay open, and the next worker continues them.
func runNode(ctx context.Context, s *session, startJobs bool) error {
	node, err := service.Listen(s.deps)
	if err != nil {
		return err
	}
	defer node.Server.Stop() // The worker stops later, because in-flight requests may need it.
	err = s.startWorker(ctx, service.StartPersistent, service.ListEnabledJobs(s.deps.Config)...)
	if err == nil {
		err = node.Start(ctx, s.temporal, startJobs)
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	<-ctx.Done()
	s.deps.Log.Info("stopping")
	return nil
}
