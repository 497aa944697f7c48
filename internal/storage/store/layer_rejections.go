package store

import (
	"context"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

const layerRejectionPageSize = 5000

// LayerRejections holds the deletions for some rejections of one layer, by source ID.
type LayerRejections map[string]Deletion

// RefreshIndex makes all added and deleted rejections visible to searches.
func (s *RejectionStore) RefreshIndex(ctx context.Context) error {
	return s.client.Refresh(ctx, s.alias)
}

// CountInLayer returns the number of rejections of a layer.
func (s *RejectionStore) CountInLayer(ctx context.Context, layer string) (int64, error) {
	return s.client.Count(ctx, s.alias, elastic.Term("layer", layer))
}

// FindInLayer returns the rejections of a layer. If sourceIDs is not empty, it filters by them.
func (s *RejectionStore) FindInLayer(ctx context.Context, layer string, sourceIDs ...string) (LayerRejections, error) {
	query := elastic.Term("layer", layer)
	if len(sourceIDs) > 0 {
		query = elastic.And(query, elastic.Terms("sourceId", sourceIDs...))
	}
	found, after := LayerRejections{}, ""
	for {
		page, err := s.List(ctx, query, after, layerRejectionPageSize)
		for _, rejection := range page {
			found[rejection.SourceID], after = Deletion{ID: rejection.ID, IfVersion: rejection.Version}, rejection.ID
		}
		if err != nil || len(page) < layerRejectionPageSize {
			return found, err
		}
	}
}

// DeleteInLayer deletes those of the rejections that have not changed since FindInLayer returned them.
func (s *RejectionStore) DeleteInLayer(ctx context.Context, rejections LayerRejections) error {
	_, err := s.writer.Delete(ctx, s.alias, slices.Collect(maps.Values(rejections)))
	return err
}
