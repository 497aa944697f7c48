package layersync

import (
	"context"
	"errors"

	"github.com/tidemark-project/tidemark/internal/storage/layer"
)

// prepareTable creates the layer's Ignite table, and fills it if it has fewer than featureCount rows. It needs no
// request to OSDU. It deletes no row, because a layer whose index was lost is empty until the run has loaded it.
func (t *target) prepareTable(ctx context.Context, featureCount int64) (isEmpty bool, err error) {
	if t.table == nil {
		return false, nil
	}
	rowCount, err := t.table.Prepare(ctx)
	if err == nil && rowCount < featureCount {
		_, err = t.table.Fill(ctx, t.layer)
	}
	return rowCount == 0 && featureCount == 0, err
}

// refillTable fills the Ignite table if it has fewer rows than the layer had features when it was published.
// Otherwise, a write to a lost table would recreate it with only that write's rows.
func (t *target) refillTable(ctx context.Context) error {
	if t.table == nil {
		return nil
	}
	rowCount, err := t.table.CountRows(ctx)
	if err != nil {
		return err
	}
	description, err := t.layer.Describe(ctx)
	if errors.Is(err, layer.ErrNotPublished) {
		return nil
	}
	if err != nil || rowCount >= description.FeatureCount {
		return err
	}
	if err := t.layer.Refresh(ctx); err != nil {
		return err
	}
	_, err = t.table.Fill(ctx, t.layer)
	return err
}

// deleteFeatures deletes the features with the ids from the layer and from its Ignite table.
func (t *target) deleteFeatures(ctx context.Context, ids []string) error {
	if err := t.layer.Delete(ctx, ids); err != nil || t.table == nil {
		return err
	}
	return t.table.Delete(ctx, ids)
}

// reconcileTable makes the Ignite table equal to the layer, which has just been published with featureCount features.
// If the run's batches wrote every row and every feature (isInitialLoad), equal counts already prove that.
func (t *target) reconcileTable(ctx context.Context, featureCount int64, isInitialLoad bool) error {
	if t.table == nil {
		return nil
	}
	rowCount, err := t.table.Prepare(ctx)
	if err != nil || isInitialLoad && rowCount == featureCount {
		return err
	}
	return t.table.Reconcile(ctx, t.layer)
}
