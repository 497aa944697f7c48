package layersync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/sources/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const (
	maxScanAttempts = 3
	// Concurrent deletions and insertions can leave a complete scan below both of OSDU's counts. A deficit of more than
	// count/toleranceDivisor is treated as a fault instead.
	toleranceDivisor = 100
)

// Finish compares the layer with a scan of OSDU's IDs, loads the records that the batches missed, deletes the
// features of deleted records, and publishes the layer. It is idempotent.
func (s *Syncer) Finish(ctx context.Context, input model.LayerInput) (model.SyncResult, error) {
	t, err := s.findTarget(input.Layer)
	if err != nil {
		return model.SyncResult{}, err
	}
	state, err := loadState(ctx, t.store, t.layer.Name)
	if err != nil {
		return model.SyncResult{}, err
	}
	if state.Run == nil || state.Run.SettingsHash != t.settingsHash {
		return model.SyncResult{Outdated: state.Run != nil || state.SettingsHash != t.settingsHash}, nil
	}
	var counts model.Counts
	err = t.finishRun(ctx, state, input.AllowMassDeletion, &counts)
	return model.SyncResult{Counts: counts}, t.failures.classifyRunError(err, s.RetryTimeout)
}

func (t *target) finishRun(ctx context.Context, state layerState, allowMassDeletion bool, counts *model.Counts) error {
	// This comes first, so that the retries during an outage of Ignite do not repeat the scan of OSDU.
	if err := t.refillTable(ctx); err != nil {
		return err
	}
	var warning string
	isComplete, err := t.isComplete(ctx, state.Run)
	if err == nil && !isComplete {
		warning, err = t.reconcile(ctx, state, allowMassDeletion, counts)
	}
	var description layer.Description
	if err == nil {
		description, err = t.layer.Publish(ctx)
		warning = appendUnmatchedSettings(warning, t.kind, description)
	}
	if err == nil {
		err = t.reconcileTable(ctx, description.FeatureCount, isComplete && state.Run.TableWasEmpty)
	}
	if err != nil {
		return err
	}
	return t.updateState(ctx, func(stored *layerState) error {
		*stored = layerState{SettingsHash: t.settingsHash, Watermark: state.Run.Started, LastSuccess: time.Now().UTC(), Warning: warning, IgniteAddress: t.igniteAddress}
		return nil
	})
}

func (t *target) refreshIndices(ctx context.Context) error {
	return errors.Join(t.layer.Refresh(ctx), t.store.Rejections.RefreshIndex(ctx))
}

// isComplete reports whether the run's batches read every record and the layer holds no other, so no scan is needed.
func (t *target) isComplete(ctx context.Context, run *runState) (bool, error) {
	if !run.Since.IsZero() || run.Resumed {
		return false, nil
	}
	if err := t.refreshIndices(ctx); err != nil {
		return false, err
	}
	featureCount, err := t.layer.CountStored(ctx)
	if err != nil {
		return false, err
	}
	rejectionCount, err := t.store.Rejections.CountInLayer(ctx, t.layer.Name)
	if err != nil || featureCount+rejectionCount != int64(run.ReadCount) {
		return false, err
	}
	sourceCount, err := t.client.Count(ctx, t.selection)
	if err != nil {
		return false, sourceError{err}
	}
	return sourceCount == countHits(run.Ranges), nil
}

func countHits(ranges []osdu.Range) (hitCount int) {
	for _, idRange := range ranges {
		hitCount += idRange.HitCount
	}
	return hitCount
}

// reconcile scans OSDU and then deletes the stale features. It returns a warning if the scan may have missed records.
func (t *target) reconcile(ctx context.Context, state layerState, allowMassDeletion bool, counts *model.Counts) (warning string, err error) {
	result, expectedCount, err := t.scanWithRetries(ctx, counts)
	if err != nil {
		return "", err
	}
	if deficit := expectedCount - result.hitCount; deficit > 0 {
		mismatch := fmt.Sprintf("a scan found %d ids but OSDU counts %d", result.hitCount, expectedCount)
		if deficit > expectedCount/toleranceDivisor {
			return "", model.NonRetryableError(mismatch + ", so nothing was deleted: the next sync tries again")
		}
		warning = mismatch + ", so the layer may lack records"
	}
	if !allowMassDeletion {
		if err := t.checkMassDeletion(ctx, state, result); err != nil {
			return "", err
		}
	}
	return warning, t.deleteStaleFeatures(ctx, result, counts)
}

// scanWithRetries scans until a scan has at least expectedCount hits, and otherwise returns the last scan.
// expectedCount is the lower of OSDU's counts before and after the scan: a complete scan may lack a record that is
// created during it, which the first count excludes, or one that is deleted during it, which the second excludes.
func (t *target) scanWithRetries(ctx context.Context, counts *model.Counts) (result *scan, expectedCount int, err error) {
	for range maxScanAttempts {
		if result, err = t.runScan(ctx, counts); err != nil {
			return nil, 0, err
		}
		finalCount, err := t.client.Count(ctx, t.selection)
		if err != nil {
			return nil, 0, sourceError{err}
		}
		expectedCount = min(result.initialSourceCount, finalCount)
		if result.hitCount >= expectedCount {
			break
		}
	}
	return result, expectedCount, nil
}

// checkMassDeletion returns an error if more than half of the layer's features are stale. After a change of settings it
// compares with the published count, so that the features that a mistyped selection has added do not raise the threshold.
func (t *target) checkMassDeletion(ctx context.Context, state layerState, result *scan) error {
	featureCount := result.featureCount
	if state.SettingsHash != t.settingsHash {
		description, err := layer.LoadDescription(ctx, t.store.State, t.layer.Name)
		if err != nil && !errors.Is(err, layer.ErrNotPublished) {
			return err
		}
		if description.FeatureCount > 0 {
			featureCount = min(featureCount, int(description.FeatureCount))
		}
	}
	deleteCount := len(result.deletedIDs) + len(result.rejectedIDs)
	if deleteCount <= featureCount/2 {
		return nil
	}
	return model.NonRetryableError(fmt.Sprintf("%d of its %d features would be deleted, so none was. Check the layer's settings and the "+
		"account's groups in OSDU; to confirm the deletion, run `tidemark sync --allow-mass-deletion %s`", deleteCount, max(featureCount, deleteCount), t.layer.Name))
}

// deleteStaleFeatures deletes the features of deleted and rejected records, and the rejections of deleted records.
// It confirms each deletion with a lookup, because a failing shard can hide records from the scan.
func (t *target) deleteStaleFeatures(ctx context.Context, result *scan, counts *model.Counts) error {
	for ids := range slices.Chunk(result.deletedIDs, maxIDsPerRequest) {
		exists, err := t.findExistingIDs(ctx, ids)
		if err != nil {
			return err
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return exists[id] })
		counts.Deleted += int64(len(ids))
		if err := t.deleteFeatures(ctx, ids); err != nil {
			return err
		}
	}
	counts.Deleted += int64(len(result.rejectedIDs))
	if err := t.deleteFeatures(ctx, result.rejectedIDs); err != nil {
		return err
	}
	exists, err := t.findExistingIDs(ctx, slices.Collect(maps.Keys(result.unmatchedRejections)))
	if err != nil {
		return err
	}
	maps.DeleteFunc(result.unmatchedRejections, func(id string, _ store.Deletion) bool { return exists[id] })
	return t.store.Rejections.DeleteInLayer(ctx, result.unmatchedRejections)
}

// findExistingIDs returns those of ids that the layer's selection currently matches in OSDU.
func (t *target) findExistingIDs(ctx context.Context, ids []string) (map[string]bool, error) {
	records, err := t.client.Lookup(ctx, t.selection.IDsOnly(), ids)
	if err != nil {
		return nil, sourceError{err}
	}
	return collectIDs(records), nil
}

func collectIDs(records []osdu.Record) map[string]bool {
	ids := make(map[string]bool, len(records))
	for _, record := range records {
		ids[record.ID] = true
	}
	return ids
}
