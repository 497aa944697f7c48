package starter

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/jobs/backup"
	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/model"
)

func newBackupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup [ID]",
		Short: "Snapshot Tidemark's indices; all jobs except the archiver keep running",
		Long: `Creates a backup in a snapshot repository of the cluster, and waits until it is complete.
ID is an integer, by default the time in epoch seconds.`,
		Example: "  tidemark backup --repository camunda\n  tidemark backup list\n  tidemark backup delete 1767225600",
		Args:    cobra.MaximumNArgs(1),
		RunE:    withRepository(createBackup),
	}
	addRepositoryFlag(command)
	command.AddCommand(
		&cobra.Command{
			Use: "list", Short: "List the backups, highest ID first", Example: "  tidemark backup list --repository camunda",
			Args: cobra.NoArgs, RunE: withRepository(listBackups),
		},
		&cobra.Command{
			Use: "delete ID", Short: "Delete a backup's snapshots", Example: "  tidemark backup delete 1767225600 --repository camunda",
			Args: cobra.ExactArgs(1), RunE: withRepository(deleteBackup),
		},
	)
	return command
}

func newRestoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore ID",
		Short: "Restore a backup into a cluster that has none of Tidemark's indices",
		Long: `Stop every Tidemark process first. The command needs no Temporal, overwrites nothing,
and returns once the indices can be searched.`,
		Example: "  tidemark restore 1767225600 --repository camunda",
		Args:    cobra.ExactArgs(1),
		RunE:    withRepository(restoreBackup),
	}
	addRepositoryFlag(command)
	return command
}

const repositoryKey = "camunda.tasklist.backup.repositoryName"

func addRepositoryFlag(command *cobra.Command) {
	command.PersistentFlags().String("repository", "", "`name` of the cluster's snapshot repository (default: "+repositoryKey+")")
}

// withRepository is withSession for the backup commands. It also checks the cluster. id is 0 if no argument was given.
func withRepository(run func(ctx context.Context, s *session, id int64) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		return withSession(func(ctx context.Context, s *session, _ []string) (err error) {
			var id int64
			if len(arguments) > 0 {
				id, err = backup.ParseID(arguments[0])
				if err != nil {
					return usageError(err.Error())
				}
			}
			s.deps.Backups.Name = cmp.Or(command.Flag("repository").Value.String(), s.deps.Backups.Name)
			if s.deps.Backups.Name == "" {
				return &config.Error{Key: repositoryKey, Message: "is required: set it (or --repository) to a snapshot repository of the cluster"}
			}
			if err := s.deps.CheckTarget(ctx); err != nil {
				return err
			}
			return run(ctx, s, id)
		})(command, arguments)
	}
}

func createBackup(ctx context.Context, s *session, id int64) error {
	start := time.Now()
	input := model.BackupInput{BackupID: cmp.Or(id, start.Unix()), Repository: s.deps.Backups.Name}
	if err := s.startWorker(ctx, service.StartEphemeral, model.JobBackup); err != nil {
		return err
	}
	if err := backup.Start(ctx, s.temporal.Jobs, input); err != nil {
		return err
	}
	var result model.BackupResult
	if err := s.temporal.Jobs.WaitOrCancel(ctx, s.temporal.Jobs.Prefix.BackupWorkflowID(input.BackupID), &result); err != nil {
		if ctx.Err() != nil {
			s.deps.Log.Warn("the backup was cancelled: delete its snapshots, and create another", "backupId", input.BackupID)
		}
		return err
	}
	s.out.printf("Created backup %s in %s, as %s in the repository %s.\n", formatBackupID(result.BackupID), formatElapsed(start), humanize.FormatCount(len(result.Snapshots), "snapshot"), result.Repository)
	return nil
}

func listBackups(ctx context.Context, s *session, _ int64) error {
	backups, err := s.deps.Backups.List(ctx)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(s.out.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTARTED\tSTATE\tREASON")
	for _, entry := range backups {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\n", entry.ID, entry.Snapshots[0].StartTime.Format(time.RFC3339), entry.State, cmp.Or(entry.FailureReason, "-"))
	}
	return table.Flush()
}

func deleteBackup(ctx context.Context, s *session, id int64) error {
	if err := s.deps.Backups.Delete(ctx, id); err != nil {
		return err
	}
	s.out.printf("Deleted backup %s.\n", formatBackupID(id))
	return nil
}

func restoreBackup(ctx context.Context, s *session, id int64) error {
	start := time.Now()
	indices, err := s.deps.Backups.Restore(ctx, id)
	if err != nil {
		if ctx.Err() != nil {
			s.deps.Log.Warn("the restore may be partial: delete the indices that it created, and restore again")
		}
		return err
	}
	s.out.printf("Restored %s from backup %s in %s. `tidemark run` continues from its cursors.\n", humanize.FormatCount(len(indices), "index|indices"), formatBackupID(id), formatElapsed(start))
	return nil
}

// formatBackupID prevents printf from adding thousands separators.
func formatBackupID(id int64) string { return strconv.FormatInt(id, 10) }
