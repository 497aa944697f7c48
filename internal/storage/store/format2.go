package store

import (
	"context"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// processPageSize is small because each process has its BPMN file, of up to 4 MB by default.
const processPageSize = 10

// upgradeToFormat2 changes no document of an instance: the import backfills those from the source while it runs.
func (s *Schema) upgradeToFormat2(ctx context.Context) error {
	if err := s.Repair(ctx); err != nil {
		return err
	}
	if err := s.requestBackfill(ctx); err != nil {
		return err
	}
	return s.addElementNames(ctx)
}

// addElementNames sets Process.Elements from the stored BPMN files, because a deployment's record is usually older than
// the source's retention.
func (s *Schema) addElementNames(ctx context.Context) error {
	alias := s.aliases.Definitions()
	if err := s.indices.client.Refresh(ctx, alias); err != nil {
		return err
	}
	for hits, err := range s.indices.client.SearchPages(ctx, elastic.Search{
		Indices: []string{alias}, IgnoreMissing: true, Size: processPageSize, Sort: []elastic.Sort{elastic.Ascending("id")},
		Query: elastic.And(elastic.Term("kind", projection.KindProcess), elastic.Not(elastic.Exists("elements.id"))),
	}) {
		if err != nil {
			return fmt.Errorf("read the processes: %w", err)
		}
		var writes []Write
		for _, hit := range hits {
			var process projection.Process
			if jsoncodec.Unmarshal(hit.Source, &process) != nil {
				continue // A verification reports the corrupt document.
			}
			process.ParseElements()
			source, err := projection.Encode(&process)
			if err != nil {
				return err
			}
			writes = append(writes, Write{Alias: alias, ID: hit.ID, Source: source})
		}
		if _, err := s.writer.Write(ctx, writes, projection.MergeSources); err != nil {
			return err
		}
	}
	return s.indices.client.Refresh(ctx, alias)
}
