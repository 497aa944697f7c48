package layersync

import (
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/sources/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const maxIDsPerRequest = 5000

// recordBatch converts OSDU records and writes them to a layer.
type recordBatch struct {
	target    *target
	records   []osdu.Record
	documents []layer.Document
	// recordIndexes[i] is the index in records of the source of documents[i].
	recordIndexes        []int
	conversionRejections []store.Rejection
}

// fetchRecords returns the current version of the records with the ids, already converted.
func (t *target) fetchRecords(ctx context.Context, ids []string) (*recordBatch, error) {
	records, err := t.client.Lookup(ctx, t.selection, ids)
	if err != nil {
		return nil, sourceError{err}
	}
	b := &recordBatch{target: t, records: records}
	b.convert()
	return b, nil
}

func (b *recordBatch) convert() {
	b.documents, b.recordIndexes, b.conversionRejections = make([]layer.Document, 0, len(b.records)), make([]int, 0, len(b.records)), nil
	for i, record := range b.records {
		var document layer.Document
		feature, err := b.target.converter.Convert(record.Source)
		if err == nil {
			document, err = layer.EncodeFeature(record.ID, b.target.formatRevision(record), feature)
		}
		if err != nil {
			b.conversionRejections = append(b.conversionRejections, b.newRejection(record, err.Error()))
			continue
		}
		b.documents, b.recordIndexes = append(b.documents, document), append(b.recordIndexes, i)
	}
}

func (b *recordBatch) newRejection(record osdu.Record, reason string) store.Rejection {
	return store.Rejection{Job: model.JobSync, Layer: b.target.layer.Name, SourceID: record.ID, Reason: reason, Record: string(record.Source)}
}

// writeFeatures stores the documents in the layer and its table, and returns a rejection for each record that was not converted or stored.
func (b *recordBatch) writeFeatures(ctx context.Context, probablyNew bool) (changedCount int64, rejections []store.Rejection, err error) {
	result, err := b.target.layer.Put(ctx, b.documents, probablyNew)
	if err == nil && b.target.table != nil {
		err = b.target.table.Put(ctx, b.documents, result)
	}
	writeRejections := result.ToRejections(func(writeIndex int) []store.Rejection {
		return []store.Rejection{b.newRejection(b.records[b.recordIndexes[writeIndex]], "")}
	})
	return result.ChangedCount, slices.Concat(b.conversionRejections, writeRejections), err
}

// write calls writeFeatures, stores its rejections, and deletes earlier rejections of the records that it stored.
func (b *recordBatch) write(ctx context.Context, probablyNew bool) (changedCount int64, rejections []store.Rejection, err error) {
	if changedCount, rejections, err = b.writeFeatures(ctx, probablyNew); err != nil {
		return 0, nil, err
	}
	if err := b.deleteResolvedRejections(ctx, rejections); err != nil {
		return 0, nil, err
	}
	return changedCount, rejections, b.target.store.Rejections.Add(ctx, rejections)
}

func (b *recordBatch) deleteResolvedRejections(ctx context.Context, unresolved []store.Rejection) error {
	rejections, layerName := b.target.store.Rejections, b.target.layer.Name
	if count, err := rejections.CountInLayer(ctx, layerName); err != nil || count == 0 {
		return err
	}
	for records := range slices.Chunk(b.records, maxIDsPerRequest) {
		ids := make([]string, len(records))
		for i, record := range records {
			ids[i] = record.ID
		}
		resolved, err := rejections.FindInLayer(ctx, layerName, ids...)
		if err != nil {
			return err
		}
		for _, rejection := range unresolved {
			delete(resolved, rejection.SourceID)
		}
		if err := rejections.DeleteInLayer(ctx, resolved); err != nil {
			return err
		}
	}
	return nil
}
