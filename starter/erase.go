package starter

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/jobs/erasure"
	"github.com/tidemark-project/tidemark/model"
)

// eraseOptions are the flags of `erase`.
type eraseOptions struct {
	input                              model.EraseInput
	variables, tenantIDs, releasedKeys []string
	condition                          erasure.VariableCondition
	isDryRun, isResumed                bool
}

func newEraseCommand() *cobra.Command {
	var options eraseOptions
	command := &cobra.Command{
		Use:   "erase",
		Short: "Permanently delete process instances, with their call trees",
		Long: `Deletes the live and archived documents and the rejections of the selected instances and their call trees.
No import, repair, copy or restore stores them again. This cannot be undone, and does not change Zeebe's indices.`,
		Example: `  tidemark erase --variable 'customer.email="ann@example.com"' --dry-run
  tidemark erase --variable 'customer.email=-' < value.json
  tidemark erase --instance 2251799813685251 --force`,
		Args:    cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error { return options.parseSelection(command.InOrStdin()) },
		RunE:    withSession(func(ctx context.Context, s *session, _ []string) error { return runErase(ctx, s, options) }),
	}
	flags := command.Flags()
	flags.StringSliceVar(&options.input.Instances, "instance", nil, "`key` of a process instance; may be repeated")
	flags.StringArrayVar(&options.variables, "variable", nil, "the instances with a variable `NAME=JSON`; NAME may be a dotted path, and - reads the JSON from standard input")
	flags.StringSliceVar(&options.tenantIDs, "tenant", nil, "`id` of a tenant in which --variable selects; may be repeated")
	flags.BoolVar(&options.isDryRun, "dry-run", false, "list the instances, and change nothing")
	flags.BoolVar(&options.input.Force, "force", false, "also erase instances that are running or not found")
	flags.BoolVar(&options.isResumed, "resume", false, "complete the erasures that were interrupted")
	flags.BoolVar(&options.input.Reapply, "reapply", false, "repeat all earlier erasures, after indices were restored with the cluster's own API")
	flags.BoolVar(&options.input.ExcludedVariables, "excluded-variables", false, "delete the stored values of the variables in tidemark.variables.exclude")
	flags.StringSliceVar(&options.releasedKeys, "release", nil, "import the new instance that reuses the `key` of an erased one, after a restore of Zeebe; may be repeated")
	flags.StringVar(&options.input.Repository, "repository", "", "`name` of the snapshot repository for a copy of the tombstones (default: "+repositoryKey+")")
	return command
}

func (o *eraseOptions) hasSelection() bool { return len(o.input.Instances)+len(o.variables) > 0 }

func (o *eraseOptions) parseSelection(stdin io.Reader) error {
	modes := []bool{len(o.input.Instances) > 0, len(o.variables) > 0, o.isResumed, o.input.Reapply, o.input.ExcludedVariables, len(o.releasedKeys) > 0}
	switch {
	case len(slices.DeleteFunc(modes, func(isSet bool) bool { return !isSet })) != 1 || len(o.variables) > 1:
		return usageError("erase takes exactly one of --instance, --variable, --resume, --reapply, --excluded-variables and --release, and --variable may not be repeated")
	case len(o.tenantIDs) > 0 && len(o.variables) == 0:
		return usageError("--tenant applies only to --variable")
	case (o.isDryRun || o.input.Force) && !o.hasSelection():
		return usageError("--dry-run and --force apply only to --instance and --variable")
	}
	for _, key := range o.input.Instances {
		if err := erasure.ValidateKey(key); err != nil {
			return usageError("--instance: " + err.Error())
		}
	}
	for _, key := range o.releasedKeys {
		if err := erasure.ValidateKey(key); err != nil {
			return usageError("--release: " + err.Error())
		}
	}
	if len(o.variables) == 0 {
		return nil
	}
	text := o.variables[0]
	if name, value, _ := strings.Cut(text, "="); value == "-" {
		content, err := io.ReadAll(stdin)
		if err != nil {
			return fmt.Errorf("read the value of --variable from standard input: %w", err)
		}
		text = name + "=" + string(content)
	}
	var err error
	if o.condition, err = erasure.ParseVariableCondition(text); err != nil {
		return usageError("--variable: " + err.Error())
	}
	return nil
}

// runErase finds the instances and stores their tombstones in this process, so that no value enters Temporal.
func runErase(ctx context.Context, s *session, options eraseOptions) error {
	start := time.Now()
	if options.input.ExcludedVariables && s.deps.Store.Exclusion.IsEmpty() {
		return usageError("--excluded-variables requires tidemark.variables.exclude")
	}
	if err := s.checkInstallation(ctx); err != nil {
		return err
	}
	var plan erasure.Plan
	if options.hasSelection() {
		var isFinished bool
		var err error
		plan, isFinished, err = planErasure(ctx, s, options)
		if err != nil || isFinished {
			return err
		}
	}
	if err := s.startCommandWorker(ctx, model.JobErase); err != nil {
		return err
	}
	if err := s.deps.Eraser.RecordPlan(ctx, plan, options.input.Force); err != nil {
		return err
	}
	if len(options.releasedKeys) > 0 { // The workflow then backs up the released tombstones.
		if err := s.deps.Store.Erasures.ReleaseTombstones(ctx, options.releasedKeys); err != nil {
			return err
		}
	}
	options.input.Instances = nil // They have their tombstones.
	stop := s.out.showProgress(ctx, s.temporal.Jobs, model.JobErase, nil)
	result, err := s.temporal.Jobs.RunErase(ctx, options.input)
	stop()
	if err != nil {
		if ctx.Err() != nil {
			s.deps.Log.Warn("the erasure is incomplete: run `tidemark erase --resume`")
		}
		return err
	}
	if len(options.releasedKeys) > 0 {
		s.out.printf("Released %s. Run `tidemark verify --repair` once the import has caught up.\n", humanize.FormatCount(len(options.releasedKeys), "key"))
		return nil
	}
	// Another run of the workflow may have deleted the instances of plan.
	instanceCount := max(result.Totals.Records, int64(len(plan.Instances)))
	s.out.printf("Erased %s and deleted %s in %s.\n", humanize.FormatCount(instanceCount, "process instance"), humanize.FormatCount(result.Totals.Deleted, "document"), formatElapsed(start))
	return nil
}

// planErasure lists the selected instances. isFinished reports that the command has nothing else to do.
func planErasure(ctx context.Context, s *session, options eraseOptions) (plan erasure.Plan, isFinished bool, err error) {
	if len(options.variables) > 0 {
		plan, err = s.deps.Eraser.PlanVariable(ctx, options.condition, options.tenantIDs...)
	} else {
		plan, err = s.deps.Eraser.PlanInstances(ctx, options.input.Instances)
	}
	if err != nil {
		return plan, false, err
	}
	if len(plan.Instances) == 0 {
		s.out.printf("No process instance matches.\n")
		// An interrupted run of the same command may have deleted the variable, but not yet the rest.
		pendingCount, err := s.deps.Store.Erasures.CountPending(ctx)
		return plan, options.isDryRun || pendingCount == 0, err
	}
	table := tabwriter.NewWriter(s.out.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "INSTANCE\tSTATE\tPROCESS\tTENANT\tCALLED BY")
	for _, instance := range plan.Instances {
		state := cmp.Or(string(instance.State), "not found")
		if plan.IsErased[instance.ID] {
			state = "erased"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", instance.ID, state, cmp.Or(instance.BpmnProcessID, "-"), cmp.Or(instance.TenantID, "-"), cmp.Or(instance.ParentProcessInstanceID, "-"))
	}
	if err := table.Flush(); err != nil {
		return plan, false, err
	}
	if !options.input.Force {
		err = plan.CheckFinished()
	}
	if !options.isDryRun {
		return plan, false, err
	}
	s.out.printf("Would erase %s. Nothing was changed.\n", humanize.FormatCount(len(plan.Instances), "process instance"))
	if err != nil {
		s.out.printf("Without --force the command would fail, because %s.\n", err)
	}
	return plan, true, nil
}
