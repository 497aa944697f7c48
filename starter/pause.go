package starter

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/model"
)

// bulkArgument selects the bulk action that --action names.
const bulkArgument = "bulk"

// newPauseCommand returns `pause` or, if paused is false, `resume`.
func newPauseCommand(paused bool) *cobra.Command {
	name, short, pastTense := "resume", "Resume a paused job", "Resumed"
	if paused {
		name, short, pastTense = "pause", "Stop a job's writes, and its Schedule, until it is resumed", "Paused"
	}
	target := model.SourceID{Job: model.JobImport}
	command := &cobra.Command{
		Use:       name + " [import|archive|sync|verify|migrate|backfill|erase|bulk]",
		Short:     short,
		Long:      short + ". The default job is import.\nThe command returns once it has taken effect.",
		Example:   "  tidemark " + name + "\n  tidemark " + name + " import --partition 3\n  tidemark " + name + " archive",
		ValidArgs: []string{string(model.JobImport), string(model.JobArchive), string(model.JobSync), string(model.JobVerify), string(model.JobMigrate), string(model.JobBackfill), string(model.JobErase), bulkArgument},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
	}
	command.Flags().IntVar(&target.Partition, "partition", 0, "only this partition")
	actionID := command.Flags().String("action", "", "the id of the bulk action, which tidemark status lists")
	command.RunE = withSession(func(ctx context.Context, s *session, arguments []string) error {
		if len(arguments) > 0 {
			target.Job = model.Job(arguments[0])
		}
		if command.Flag("partition").Changed && (target.Partition < 1 || target.Job != model.JobImport && target.Job != model.JobArchive) {
			return usageError("--partition takes a number from 1, and applies only to import and archive")
		}
		if (target.Job == bulkArgument) != (*actionID != "") {
			return usageError("bulk requires --action, and --action applies only to bulk")
		}
		if target.Job == bulkArgument {
			if err := s.setBulkActionPaused(ctx, *actionID, paused); err != nil {
				return err
			}
			s.out.printf("%s %s.\n", pastTense, s.temporal.Jobs.Prefix.BulkActionWorkflowID(*actionID))
			return nil
		}
		err := s.connect(ctx, service.ConnectToControl)
		if errors.Is(err, jobs.ErrNotRunning) && !paused {
			// A stored pause also blocks one-off commands, and the stopped local server's database may hold it too.
			if found, _, findErr := s.deps.Store.State.FindPause(ctx, target); findErr != nil {
				err = fmt.Errorf("%w, and the stored pause cannot be read: %w", err, findErr)
			} else if found {
				err = s.startWorker(ctx, service.StartPersistent)
			}
		}
		if err != nil {
			return err
		}
		if err := s.temporal.Jobs.SetPaused(ctx, target, paused); err != nil {
			return err
		}
		if paused && target.Job == model.JobArchive {
			// The import also archives, and no workflow of the archiver waits for it.
			if err := archiver.WaitForCurrentWork(ctx, s.deps.Store); err != nil {
				s.deps.Log.Warn("cannot check that no write to a dated index is in flight", "error", err)
			}
		}
		s.out.printf("%s %s.\n", pastTense, s.temporal.Jobs.Prefix.SourceWorkflowID(target))
		return nil
	})
	return command
}

func (s *session) setBulkActionPaused(ctx context.Context, actionID string, paused bool) error {
	if err := s.connect(ctx, service.ConnectToControl); err != nil {
		return err
	}
	action, err := s.deps.Store.State.GetBulkAction(ctx, actionID)
	if err != nil {
		return err
	}
	if action == nil {
		return fmt.Errorf("the bulk action %.40q does not exist: `tidemark status` lists those that have not ended", actionID)
	}
	actions := operations.BulkActions{Repository: s.deps.Operations, Jobs: s.temporal.Jobs}
	if paused {
		return actions.Pause(ctx, action)
	}
	return actions.Resume(ctx, action)
}
