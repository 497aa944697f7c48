package importer

import (
	"context"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// confirmMismatches compares the candidates again, and drops the differences that archiving causes: documents that
// are still in the live index while their instance is archived, and documents that retention has deleted.
func (b *verifyBatch) confirmMismatches(ctx context.Context, candidates []store.Mismatch) ([]store.Mismatch, error) {
	var missing []string
	for _, candidate := range candidates {
		if candidate.Missing {
			missing = append(missing, b.documents.Headers[candidate.Index].StoredID())
		}
	}
	live, err := b.importer.Store.Writer.FindExisting(ctx, b.importer.Store.Aliases.Live(), missing)
	if err != nil {
		return nil, err
	}
	mismatches, err := b.recheckImportedRecords(ctx)
	if err != nil {
		return nil, err
	}
	expired, err := b.findExpiredInstances(ctx, mismatches)
	return slices.DeleteFunc(mismatches, func(mismatch store.Mismatch) bool {
		header := b.documents.Headers[mismatch.Index]
		return mismatch.Missing && (live[header.StoredID()] || expired[header.ProcessInstanceID])
	}), err
}

// findExpiredInstances returns the mismatches' instances that ended before the retention cutoff.
func (b *verifyBatch) findExpiredInstances(ctx context.Context, mismatches []store.Mismatch) (map[string]bool, error) {
	cutoff, err := b.importer.Store.State.LoadRetentionCutoff(ctx)
	if err != nil || cutoff.IsZero() {
		return nil, err
	}
	instances := map[string]bool{}
	for _, mismatch := range mismatches {
		instances[b.documents.Headers[mismatch.Index].ProcessInstanceID] = true
	}
	delete(instances, "")
	return b.importer.Source.FindEndedInstances(ctx, slices.Collect(maps.Keys(instances)), cutoff)
}
