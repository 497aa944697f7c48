package starter

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/jobs/layersync"
	"github.com/tidemark-project/tidemark/model"
)

func newSyncCommand() *cobra.Command {
	var input model.SyncInput
	command := &cobra.Command{
		Use:   "sync [LAYER...]",
		Short: "Update the layers from OSDU",
		Long: `Reads what has changed in OSDU into each layer of tidemark.osdu.kinds, or into the named ones,
and deletes the features whose records no longer exist. An interrupted sync continues where it stopped.`,
		Example: "  tidemark sync --config application.yml\n  tidemark sync --full\n  tidemark sync --allow-mass-deletion wells",
		RunE: withSession(func(ctx context.Context, s *session, layers []string) error {
			start := time.Now()
			if !s.deps.Config.OSDU.IsConfigured() {
				return &config.Error{Key: "tidemark.osdu.url", Message: "is not set, so there is nothing to sync"}
			}
			if _, err := s.deps.Syncer.SelectLayers(layers); err != nil {
				return usageError(err.Error())
			}
			if err := s.startCommandWorker(ctx, model.JobSync); err != nil {
				return err
			}
			input.Layers = layers
			return runSync(ctx, s, input, start)
		}),
	}
	command.Flags().BoolVar(&input.Full, "full", false, "read every record, not only the changes")
	command.Flags().BoolVar(&input.AllowMassDeletion, "allow-mass-deletion", false, "delete features even if that is most of a layer")
	return command
}

// runSync runs the job and prints the result of each layer.
func runSync(ctx context.Context, s *session, input model.SyncInput, start time.Time) error {
	id := s.temporal.Jobs.Prefix.JobID(model.JobSync)
	running, _ := s.temporal.Jobs.IsRunning(ctx, id) // RunSync reports a persistent error.
	if running && !input.IsDefault() {
		s.deps.Log.Info("waiting for the sync in progress", "workflow", id)
		_ = s.temporal.Jobs.WaitForResult(ctx, id, nil) // This sync runs next regardless of that one's result.
	}
	stop := s.out.showProgress(ctx, s.temporal.Jobs, model.JobSync, nil)
	result, syncErr := s.temporal.Jobs.RunSync(ctx, input)
	stop()
	if len(result.Parts) == 0 {
		return syncErr
	}
	states, err := layersync.ReadStates(ctx, s.deps.Store, s.deps.Config.OSDU.Kinds)
	if err != nil {
		return errors.Join(syncErr, err)
	}
	syncedCount := 0
	for _, part := range result.Parts {
		if part.Error != "" {
			s.out.printf("%s: failed after %s\n", part.Source.Layer, formatLayerTotals(part.Totals))
			continue
		}
		syncedCount++
		printLayerResult(s.out, part, states)
	}
	s.out.printf("Synced %d of %s in %s: %s.\n", syncedCount, humanize.FormatCount(len(result.Parts), "layer"), formatElapsed(start), formatRecordsAndBatches(result.Totals))
	if syncErr == nil && result.Totals.Rejected > 0 {
		return newRejectedRecordsError(result.Totals.Rejected)
	}
	return syncErr
}

func printLayerResult(out printer, part model.PartResult, states []model.LayerState) {
	out.printf("%s: %s", part.Source.Layer, formatLayerTotals(part.Totals))
	// A joined sync may include layers that are not in this command's settings.
	if index := slices.IndexFunc(states, func(state model.LayerState) bool { return state.Layer == part.Source.Layer }); index >= 0 {
		state := states[index]
		out.printf("; %s", humanize.FormatCount(state.Features, "feature"))
		if state.Features+part.Totals.Rejected == 0 {
			out.printf(" (check the kind %s, the query and the account's groups)", state.Kind)
		}
		if state.Warning != "" {
			out.printf("; %s", state.Warning)
		}
	}
	out.printf("\n")
}

func formatLayerTotals(totals model.Counts) string {
	return humanize.Printer.Sprintf("%s%s; %d written, %d deleted, %d rejected",
		formatRecordsAndBatches(totals), formatBatchSizes(totals.BatchSizes), totals.Written, totals.Deleted, totals.Rejected)
}

func formatRecordsAndBatches(totals model.Counts) string {
	return humanize.FormatCount(totals.Records, "record") + " in " + humanize.FormatCount(totals.Batches, "batch|batches")
}

func formatBatchSizes(sizes []model.BatchSize) string {
	if len(sizes) == 0 {
		return ""
	}
	buckets := make([]string, len(sizes))
	for i, size := range sizes {
		buckets[i] = humanize.Printer.Sprintf("%d of %d", size.Batches, size.Records)
	}
	return " (" + strings.Join(buckets, ", ") + ")"
}
