package starter

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/model"
)

func newVerifyCommand() *cobra.Command {
	var input model.VerifyInput
	command := &cobra.Command{
		Use:   "verify",
		Short: "List the documents that are missing or differ from the source's records",
		Long: `Re-reads the imported records and compares their documents with the stored ones. It can run during an
import. It deletes nothing, and ignores documents whose records the source no longer contains.`,
		Example: "  tidemark verify\n  tidemark verify --repair\n  tidemark verify --partition 3 --since 2026-05-01T00:00:00Z",
		Args:    cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error {
			if command.Flag("partition").Changed && input.Partition < 1 {
				return usageError("--partition takes a number from 1")
			}
			if input.Since.After(time.Now()) {
				return usageError("--since is in the future, so no record would be compared")
			}
			return nil
		},
		RunE: withWorker(model.JobVerify, func(ctx context.Context, s *session, start time.Time) error {
			if err := checkPartitionImported(ctx, s, input.Partition); err != nil {
				return err
			}
			return runVerify(ctx, s, input, start)
		}),
	}
	command.Flags().IntVar(&input.Partition, "partition", 0, "only this partition")
	command.Flags().TimeVar(&input.Since, "since", time.Time{}, []string{time.RFC3339, time.DateOnly}, "only the records from this `time` on, in RFC 3339 or as a UTC date")
	command.Flags().BoolVar(&input.Repair, "repair", false, "write the documents that are missing or differ")
	return command
}

// checkPartitionImported keeps a mistyped partition from being recorded as a failed verification.
func checkPartitionImported(ctx context.Context, s *session, partition int) error {
	if partition == 0 {
		return nil
	}
	imported, err := s.deps.Store.Cursors.RefreshAndListPartitions(ctx)
	if err == nil && !slices.Contains(imported, partition) {
		return usageError(fmt.Sprintf("partition %d has not been imported", partition))
	}
	return err
}

func runVerify(ctx context.Context, s *session, input model.VerifyInput, start time.Time) error {
	stop := s.out.showProgress(ctx, s.temporal.Jobs, model.JobVerify, nil)
	result, err := s.temporal.Jobs.RunVerify(ctx, input)
	stop()
	totals := result.Totals
	for _, difference := range totals.Differences {
		label := "differs"
		if difference.Missing {
			label = "missing"
		}
		s.out.printf("%s  %s %q\n", label, difference.Kind, difference.ID)
	}
	if totals.UnlistedDifferences > 0 {
		s.out.printf("and %d more\n", totals.UnlistedDifferences)
	}
	if err != nil {
		return err
	}
	differenceCount := totals.CountDifferences()
	s.out.printf("Verified %s of %s in %s: %s missing or differed.\n",
		humanize.FormatCount(totals.Records, "record"), humanize.FormatCount(len(result.Parts), "partition"), formatElapsed(start), humanize.FormatCount(differenceCount, "document was|documents were"))
	switch {
	case totals.Rejected > 0:
		return newRejectedRecordsError(totals.Rejected)
	case differenceCount > 0 && input.Repair:
		return dataIssuesError(humanize.FormatCount(differenceCount, "document differed from the source, and has|documents differed from the source, and have") + " been repaired")
	case differenceCount > 0:
		return dataIssuesError(humanize.FormatCount(differenceCount, "document differs|documents differ") + " from the source: run `tidemark verify --repair`")
	case totals.Records == 0:
		s.out.printf("The source contains no imported record in this scope, so nothing was compared.\n")
	}
	return nil
}
