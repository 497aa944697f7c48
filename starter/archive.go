package starter

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/model"
)

func newArchiveCommand() *cobra.Command {
	var dryRun bool
	command := &cobra.Command{
		Use:   "archive",
		Short: "Move finished instances to dated indices, and apply the retention period",
		Long: `Moves this node's instances that ended at least archiver.waitPeriodBeforeArchiving ago, with their
documents, and deletes expired indices if archiver.ilmEnabled is set. If a run is in progress, it
waits for that run first. Before you set ilmEnabled, test the setting with --dry-run.`,
		Example: "  tidemark archive --dry-run\n  tidemark archive",
		Args:    cobra.NoArgs,
		RunE: withSession(func(ctx context.Context, s *session, _ []string) error {
			if dryRun {
				return printArchivePlan(ctx, s)
			}
			start := time.Now()
			if err := s.startCommandWorker(ctx, model.JobArchive); err != nil {
				return err
			}
			return runArchive(ctx, s, start)
		}),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "print what would be archived and deleted, and change nothing")
	return command
}

// runArchive archives this node's partitions and prints a summary.
func runArchive(ctx context.Context, s *session, start time.Time) error {
	imported, err := s.deps.Store.Cursors.RefreshAndListPartitions(ctx)
	if err != nil {
		return err
	}
	input := model.ArchiveInput{Partitions: service.SelectOwnedPartitions(s.deps.Config.Node, imported)}
	if len(input.Partitions) == 0 && len(imported) > 0 {
		s.out.printf("Nothing to archive: the clusterNode settings give this node none of the imported partitions.\n")
		return nil
	}
	client := s.temporal.Jobs
	if status, err := client.QueryStatus(ctx, client.Prefix.JobID(model.JobArchive)); err == nil && status.State == model.StatePaused {
		return errors.New("the run in progress is paused: run `tidemark resume archive`")
	}
	stop := s.out.showProgress(ctx, client, model.JobArchive, func(ctx context.Context) int64 {
		backlog, _ := s.deps.Archiver.GetBacklog(ctx, input.Partitions...) // After an error, no bar is displayed.
		return backlog.InstanceCount
	})
	result, err := client.RunArchive(ctx, input)
	stop()
	if err != nil {
		return err
	}
	printArchiveResult(s.out, result, s.deps.Config.Archiver.WaitPeriod, start)
	if len(result.LockOwners) > 0 {
		return errors.New(describeArchiveLock(result.LockOwners))
	}
	return nil
}

func describeArchiveLock(owners []string) string {
	return "archiving is locked by " + strings.Join(owners, ", ") + ": no documents are archived and no indices are deleted until the lock is released"
}

func printArchiveResult(out printer, result model.ArchiveResult, waitPeriod string, start time.Time) {
	totals, partitions := result.Totals, humanize.FormatCount(len(result.Parts), "partition")
	if totals.Archived > 0 {
		out.printf("Archived %s of %s in %s (%.0f a second): %s moved.\n",
			humanize.FormatCount(totals.Archived, "instance"), partitions, formatElapsed(start), float64(totals.Archived)/time.Since(start).Seconds(),
			humanize.FormatCount(totals.Written, "document"))
	} else if len(result.LockOwners) == 0 {
		out.printf("Nothing to archive on %s (%s): an instance is due %s after its end, once all its records are imported.\n",
			partitions, formatElapsed(start), waitPeriod)
	}
	if totals.LateDocumentCount > 0 {
		out.printf("Moved %s of archived instances.\n", humanize.FormatCount(totals.LateDocumentCount, "late document"))
	}
	for _, index := range result.ExpiredIndices {
		out.printf("Deleted %s, which had expired.\n", index)
	}
}

func printArchivePlan(ctx context.Context, s *session) error {
	if err := s.checkInstallation(ctx); err != nil {
		return err
	}
	plan, err := service.PlanArchive(ctx, s.deps)
	if err != nil {
		return err
	}
	for _, move := range plan.Planned {
		s.out.printf("Would move %s to %s.\n", humanize.FormatCount(move.Instances, "instance"), move.Index)
	}
	if len(plan.Planned) == 0 {
		s.out.printf("No instance is due.\n")
	}
	for _, index := range plan.ExpiredIndices {
		s.out.printf("Would delete %s.\n", index)
	}
	if len(plan.ExpiredIndices) == 0 {
		s.out.printf("No index would be deleted.\n")
	}
	if len(plan.LockOwners) > 0 {
		s.out.printf("Note: %s.\n", describeArchiveLock(plan.LockOwners))
	}
	return nil
}
