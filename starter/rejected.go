package starter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const rejectionsPerPage = 1000

func newRejectedCommand() *cobra.Command {
	var asJSON bool
	list := &cobra.Command{
		Use:     "list",
		Short:   "List the rejected records with their reasons",
		Example: "  tidemark rejected list\n  tidemark rejected list --json",
		Args:    cobra.NoArgs,
		RunE:    withSession(func(ctx context.Context, s *session, _ []string) error { return listRejections(ctx, s, asJSON) }),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print one JSON object per line")
	retry := &cobra.Command{
		Use:     "retry",
		Short:   "Reprocess every rejected record, and remove the rejections of those that succeed",
		Example: "  tidemark rejected retry",
		Args:    cobra.NoArgs,
		RunE:    withWorker(model.JobRetry, retryRejections),
	}
	dismiss := &cobra.Command{
		Use:   "dismiss ID",
		Short: "Remove a rejection that cannot be repaired",
		Long: `Removes the rejection with this ID, as "tidemark rejected list" prints it, and deletes its copy of the record.
The record stays absent from the read model, and is not reported again unless it changes in its source.`,
		Example: "  tidemark rejected dismiss variable:1-4711",
		Args:    cobra.ExactArgs(1),
		RunE:    withSession(dismissRejection),
	}
	command := &cobra.Command{
		Use:     "rejected",
		Short:   "List, retry or dismiss rejected records",
		Example: "  tidemark rejected list\n  tidemark rejected retry",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return usageError("rejected needs `list`, `retry` or `dismiss`") },
	}
	command.AddCommand(list, retry, dismiss)
	return command
}

func listRejections(ctx context.Context, s *session, asJSON bool) error {
	if err := s.checkInstallation(ctx); err != nil {
		return err
	}
	count, lastID := 0, ""
	for {
		page, err := s.deps.Store.Rejections.ListAll(ctx, lastID, rejectionsPerPage)
		if err != nil {
			return err
		}
		for _, rejection := range page {
			count, lastID = count+1, rejection.ID
			if !asJSON {
				s.out.printf("%s  %q  %q\n", rejection.RejectedAt.Format(time.RFC3339), rejection.ID, rejection.Reason)
			} else if err := jsoncodec.WriteLine(s.out.stdout, rejection); err != nil {
				return err
			}
		}
		if len(page) < rejectionsPerPage {
			break
		}
	}
	if !asJSON {
		s.out.printf("%s, stored in full in %s.\n", humanize.FormatCount(count, "rejected record"), s.deps.Store.Aliases.Rejected())
	}
	return nil
}

func dismissRejection(ctx context.Context, s *session, arguments []string) error {
	id := arguments[0]
	if id == "" {
		return usageError("the ID is empty")
	}
	if err := s.checkInstallation(ctx); err != nil {
		return err
	}
	rejection, err := s.deps.Store.Rejections.Dismiss(ctx, id)
	if errors.Is(err, store.ErrRejectionNotFound) {
		return fmt.Errorf("no rejection has the ID %q: see `tidemark rejected list`", id)
	} else if err != nil {
		return err
	}
	s.deps.Log.Warn("dismissed a rejection", "id", id, "job", rejection.Job, "sourceId", rejection.SourceID, "rejectedAt", rejection.RejectedAt)
	s.out.printf("Dismissed %q.\n", id)
	return nil
}

func newRejectedRecordsError(count int64) error {
	return dataIssuesError(humanize.FormatCount(count, "record was|records were") + " rejected: see `tidemark rejected list`")
}

func retryRejections(ctx context.Context, s *session, _ time.Time) error {
	stop := s.out.showProgress(ctx, s.temporal.Jobs, model.JobRetry, nil)
	result, err := s.temporal.Jobs.RunRetry(ctx)
	stop()
	if err != nil {
		return err
	}
	s.out.printf("Retried %s: %s stored now, %s still rejected.\n",
		humanize.FormatCount(result.Totals.Records, "record"), humanize.FormatCount(result.Totals.Written, "is|are"), humanize.FormatCount(result.Totals.Rejected, "is|are"))
	if result.Totals.Rejected > 0 {
		return dataIssuesError("records are still rejected: see `tidemark rejected list`")
	}
	return nil
}
