package starter

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/model"
)

func newMigrateCommand() *cobra.Command {
	var input model.MigrateInput
	command := &cobra.Command{
		Use:   "migrate",
		Short: "Upgrade the indices to the current schema, and copy a Tasklist or Tidemark installation",
		Long: `Applies the schema steps that are pending. With --from it then copies Tasklist's data and cursors.
It only reads Tasklist's indices, works while Tasklist runs, and can be repeated for the cut-over.

If --from names another Tidemark installation, it copies that one's data but not its cursors, so that
the import reads the source again. This rebuilds an installation under a new tidemark.indexPrefix.`,
		Example: "  tidemark migrate --dry-run\n  tidemark migrate --from tasklist",
		Args:    cobra.NoArgs,
	}
	command.Flags().BoolVar(&input.DryRun, "dry-run", false, "print the plan and change nothing")
	command.Flags().StringVar(&input.From, "from", "", "copy the Tasklist or Tidemark installation whose indices have this `prefix`")
	command.RunE = withSession(func(ctx context.Context, s *session, _ []string) error {
		if err := tasklist.ValidatePrefix(input.From); err != nil && command.Flag("from").Changed {
			return usageError("--from: " + err.Error())
		}
		start := time.Now()
		result, err := runMigration(ctx, s, input)
		if err != nil {
			return err
		}
		missing, err := s.deps.Store.Indices.FindMissing(ctx)
		if err != nil {
			return err
		}
		printMigrationPlan(s.out, result.MigrationPlan, input.DryRun)
		if input.From != "" {
			printCopyResult(s.out, result.TasklistCopy, input.DryRun, start)
		}
		if len(missing) > 0 {
			return dataIssuesError(missing[0].Error())
		}
		if result.IsVersionUnknown {
			return dataIssuesError("every index was deleted while Tidemark was running: restore a backup with `tidemark restore`, or run `tidemark acknowledge data-missing`")
		}
		return checkCopyResult(result.TasklistCopy)
	})
	return command
}

func runMigration(ctx context.Context, s *session, input model.MigrateInput) (result model.MigrateResult, err error) {
	switch {
	case input.DryRun:
		if err := s.deps.CheckTarget(ctx); err != nil {
			return result, err
		}
		return service.PlanMigration(ctx, s.deps, input.From)
	case input.From == "":
		err = s.startWorker(ctx, service.StartEphemeral, model.JobMigrate)
	default:
		err = s.startCommandWorker(ctx, model.JobMigrate)
		if err == nil {
			err = s.deps.CheckSource(ctx)
		}
		if err == nil {
			err = s.deps.CheckCopyPrivileges(ctx, input.From)
		}
	}
	if err != nil {
		return result, err
	}
	stop := s.out.showProgress(ctx, s.temporal.Jobs, model.JobMigrate, nil)
	result, err = s.temporal.Jobs.RunMigrate(ctx, input)
	stop()
	if err != nil {
		return result, err
	}
	remaining, err := s.deps.Store.Schema.Plan(ctx)
	if err == nil && len(remaining.Steps) > 0 {
		err = fmt.Errorf("the schema still has version %d, because a node of an earlier release ran the migration: stop those nodes, and run it again", remaining.StoredVersion)
	}
	return result, err
}

func printMigrationPlan(out printer, plan model.MigrationPlan, dryRun bool) {
	switch {
	case plan.IsVersionUnknown:
		out.printf("The schema version is unknown.\n")
	case plan.IsCurrent():
		out.printf("The schema is current (version %d).\n", plan.TargetVersion)
	case dryRun:
		out.printf("The schema has version %d. To upgrade it to version %d, migrate would:\n", plan.StoredVersion, plan.TargetVersion)
	default:
		out.printf("Upgraded the schema from version %d to version %d:\n", plan.StoredVersion, plan.TargetVersion)
	}
	for _, step := range plan.Steps {
		out.printf("  step %d: %s\n", step.Number, step.Summary)
	}
	for _, repair := range plan.Repairs {
		out.printf("  %s\n", repair)
	}
}

func printCopyResult(out printer, result model.TasklistCopyResult, dryRun bool, start time.Time) {
	var width int
	var documentCount int64
	for _, index := range result.Indices {
		width, documentCount = max(width, len(index.Name)), documentCount+index.Documents-index.Rejected
	}
	source := "Tasklist"
	if result.IsRebuild {
		source = "the other Tidemark installation"
	}
	if dryRun {
		out.printf("It would copy %s from %s:\n", humanize.FormatCount(documentCount, "document"), source)
	} else {
		out.printf("Copied %s from %s in %s:\n", humanize.FormatCount(documentCount, "document"), source, formatElapsed(start))
	}
	for _, index := range result.Indices {
		out.printf("  %s%s %11d", index.Name, strings.Repeat(" ", width-len(index.Name)), index.Documents-index.Rejected)
		if index.Rejected > 0 {
			out.printf(", and %d rejected", index.Rejected)
		}
		if index.Deleted {
			out.printf(", then the index was deleted")
		}
		out.printf("\n")
	}
	if dryRun {
		return
	}
	if result.IsRebuild {
		out.printf("%s changed. No cursor was copied, so the import also reads the records that produced them.\n", humanize.FormatCount(result.Changed, "document"))
		return
	}
	out.printf("%s changed in Tidemark. The import continues from %d of Tasklist's cursors.\n", humanize.FormatCount(result.Changed, "document"), result.CursorsSaved)
	if result.CursorsKept > 0 {
		out.printf("Kept %s; Tasklist's cursors for these streams were not copied.\n", humanize.FormatCount(result.CursorsKept, "existing Tidemark cursor"))
	}
}

// checkCopyResult returns a dataIssuesError if any index or document was not copied.
func checkCopyResult(result model.TasklistCopyResult) error {
	var deleted, problems []string
	var rejected int64
	for _, index := range result.Indices {
		rejected += index.Rejected
		if index.Deleted {
			deleted = append(deleted, index.Name)
		}
	}
	if len(deleted) > 0 {
		problems = append(problems, "these indices were deleted before they were copied: "+strings.Join(deleted, ", "))
	}
	if rejected > 0 {
		problems = append(problems, humanize.FormatCount(rejected, "document was|documents were")+" rejected: see `tidemark rejected list`")
	}
	if len(problems) == 0 {
		return nil
	}
	return dataIssuesError(strings.Join(problems, "; "))
}
