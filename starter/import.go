package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/model"
)

func newImportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import",
		Short: "Import Zeebe's records until it has caught up",
		Long: `Imports the records that the source contains, and exits when they are searchable. If an import is
already running, it waits until that import has processed them.`,
		Example: "  tidemark import --elasticsearch http://localhost:9200 --zeebe-prefix zeebe-record",
		Args:    cobra.NoArgs,
		RunE:    withWorker(model.JobImport, runImport),
	}
}

// runImport imports this node's partitions, or waits until the running import has done so, and prints a summary.
func runImport(ctx context.Context, s *session, start time.Time) error {
	partitions, err := s.deps.Source.FindPartitions(ctx, nil)
	if err != nil {
		return err
	}
	if len(partitions) == 0 {
		return errors.New(s.deps.Source.EmptySourceMessage())
	}
	partitions, err = service.AddImportedPartitions(ctx, s.deps, partitions)
	if err != nil {
		return err
	}
	partitions = service.SelectOwnedPartitions(s.deps.Config.Node, partitions)
	if len(partitions) == 0 {
		s.out.printf("Nothing to import: the clusterNode settings give this node none of the source's partitions.\n")
		return nil
	}
	pauses, err := s.deps.Store.State.LoadPauses(ctx, model.JobImport, partitions...)
	if err != nil {
		return err
	}
	if index := slices.IndexFunc(partitions, pauses.IsPaused); index >= 0 {
		return fmt.Errorf("the import of partition %d is paused: run `tidemark resume import`", partitions[index])
	}
	monitor := service.ImportMonitor{Source: s.deps.Source, Store: s.deps.Store, Jobs: s.temporal.Jobs, Log: s.deps.Log, Partitions: partitions}
	if err := startOrJoinImport(ctx, s.out, monitor, start); err != nil {
		return err
	}
	issues, err := monitor.FindDataIssues(ctx, start)
	if err != nil {
		return err
	}
	if issues.RejectedCount > 0 {
		err = newRejectedRecordsError(issues.RejectedCount)
	}
	if len(issues.Losses) > 0 {
		err = errors.Join(err, dataIssuesError("the source has gaps: "+humanize.FormatList(issues.Losses)+"; see `tidemark status`"))
	}
	if len(issues.UnavailableIndices) > 0 {
		err = errors.Join(err, dataIssuesError("these source indices are closed: "+humanize.FormatList(issues.UnavailableIndices)+"; open them and import again"))
	}
	return err
}

func startOrJoinImport(ctx context.Context, out printer, monitor service.ImportMonitor, start time.Time) error {
	for {
		started, err := monitor.Jobs.StartImport(ctx, model.ImportInput{UntilCaughtUp: true, Partitions: monitor.Partitions})
		if err != nil {
			return err
		}
		if started {
			return waitForStartedImport(ctx, out, monitor, start)
		}
		backlog, err := monitor.MeasureBacklog(ctx)
		if err != nil {
			return err
		}
		monitor.Log.Info("joining the running import", "workflow", monitor.Jobs.Prefix.JobID(model.JobImport), "backlog", backlog.RecordCount)
		imported, err := monitor.WaitUntilImported(ctx, backlog)
		if imported {
			out.printf("The running import has processed the backlog of %s (%s).\n", humanize.FormatCount(backlog.RecordCount, "record"), formatElapsed(start))
		}
		if imported || err != nil {
			return err
		}
	}
}

func waitForStartedImport(ctx context.Context, out printer, monitor service.ImportMonitor, start time.Time) error {
	stop := out.showProgress(ctx, monitor.Jobs, model.JobImport, func(ctx context.Context) int64 {
		backlog, _ := monitor.MeasureBacklog(ctx) // After an error, no bar is displayed.
		return backlog.RecordCount
	})
	var result model.JobResult
	err := monitor.Jobs.WaitOrCancel(ctx, monitor.Jobs.Prefix.JobID(model.JobImport), &result)
	stop()
	if err != nil {
		return err
	}
	totals, partitions := result.Totals, humanize.FormatCount(len(monitor.Partitions), "partition")
	if totals.Batches == 0 {
		out.printf("Nothing new on %s (%s).\n", partitions, formatElapsed(start))
		return nil
	}
	out.printf("Imported %s from %s in %s (%.0f a second): %s written, %s skipped, %d rejected.\n",
		humanize.FormatCount(totals.Records, "record"), partitions, formatElapsed(start), float64(totals.Records)/time.Since(start).Seconds(),
		humanize.FormatCount(totals.Written, "document"), humanize.FormatCount(totals.Ignored, "record"), totals.Rejected)
	return nil
}
