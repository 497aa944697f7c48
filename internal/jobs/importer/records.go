// Package importer provides the batch sources that turn Zeebe's records into documents: the import,
// its verification, and the retry of rejected records.
package importer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// Importer holds the dependencies of this package's batch sources. It is safe for concurrent use.
type Importer struct {
	Source    *zeebe.Source
	Store     *store.Store
	Projector projection.Projector
	// DirectArchive is optional.
	DirectArchive DirectArchiver
}

// recordSet projects records of one partition and writes their documents.
type recordSet struct {
	importer  *Importer
	partition int
	pages     []zeebe.Page
	// isReplay marks records that are read up to a limit, so that no record after it may affect their documents.
	isReplay bool
	// cursors follow the records of a batch of the import. They are nil for other records.
	cursors []zeebe.Cursor

	// project sets the remaining fields.
	documents    *store.EncodedDocuments
	undecodable  []store.Rejection
	appliedCount int64
}

func (r *recordSet) project(ctx context.Context) (err error) {
	hits := 0
	for _, page := range r.pages {
		hits += len(page.Hits)
	}
	documentSet := projection.NewDocumentSet(hits)
	r.undecodable, r.appliedCount = nil, 0
	var emitted bool
	var oldestTimestamp time.Time
	add := func(document projection.Document, isNew bool) {
		emitted = true
		documentSet.Add(document, isNew)
	}
	for _, page := range r.pages {
		for _, hit := range page.Hits {
			emitted = false
			envelope, err := r.importer.Projector.ProjectWithEnvelope(page.Type, hit.Source, add)
			if err != nil {
				r.undecodable = append(r.undecodable, r.newRejection(page.Type, hit, err.Error()))
			} else if emitted {
				r.appliedCount++
				if envelope.Timestamp > 0 && (oldestTimestamp.IsZero() || envelope.Timestamp < oldestTimestamp.UnixMilli()) {
					oldestTimestamp = time.UnixMilli(envelope.Timestamp)
				}
			}
		}
	}
	if err := r.applyTaskEvents(ctx, documentSet); err != nil {
		return err
	}
	if r.documents, err = store.EncodeDocuments(documentSet); err != nil {
		return err
	}
	r.documents.OldestTimestamp = oldestTimestamp
	return nil
}

func (r *recordSet) newRejection(valueType record.ValueType, hit zeebe.Hit, reason string) store.Rejection {
	return store.Rejection{
		Job: model.JobImport, Partition: r.partition, Type: valueType,
		IndexName: hit.Index, SourceID: hit.ID, Reason: reason, Record: string(hit.Source),
	}
}

// putDocuments stores the documents, and returns a rejection for every record that is undecodable or produced an invalid document.
func (r *recordSet) putDocuments(ctx context.Context, documents *store.EncodedDocuments) (changed int64, rejections []store.Rejection, err error) {
	written, err := r.importer.Store.Documents.Put(ctx, documents)
	if err != nil {
		return 0, nil, err
	}
	origins := sync.OnceValue(r.indexOrigins)
	invalid := written.ToRejections(func(index int) []store.Rejection { return origins()[documents.Headers[index].StoredID()] })
	return written.ChangedCount, slices.Concat(r.undecodable, invalid), nil
}

// indexOrigins maps each document id to its records. Invalid documents are rare, so this projects the records
// again instead of tracking origins in project.
func (r *recordSet) indexOrigins() map[string][]store.Rejection {
	origins := map[string][]store.Rejection{}
	for _, page := range r.pages {
		for _, hit := range page.Hits {
			// A record that fails here is already in r.undecodable.
			_ = r.importer.Projector.Project(page.Type, hit.Source, func(document projection.Document, _ bool) {
				id := document.Head().StoredID()
				origins[id] = append(origins[id], r.newRejection(page.Type, hit, ""))
			})
		}
	}
	return origins
}

// writeDocuments stores the documents, and the rejections.
func (r *recordSet) writeDocuments(ctx context.Context, documents *store.EncodedDocuments) (model.Counts, error) {
	changed, rejections, err := r.putDocuments(ctx, documents)
	if err != nil {
		return model.Counts{}, err
	}
	err = r.importer.Store.Rejections.Add(ctx, rejections)
	return model.Counts{Written: changed, Rejected: store.CountUndismissed(rejections)}, err
}

// recordBatch is the part of a batch.Batch that the import and its verification share.
type recordBatch struct {
	recordSet
	read *zeebe.Batch
}

func (i *Importer) newRecordBatch(partition int, read *zeebe.Batch) recordBatch {
	return recordBatch{recordSet{importer: i, partition: partition, pages: read.Pages, cursors: read.Next.Cursors}, read}
}

// newReplayBatch is newRecordBatch for the result of zeebe.Source.ReplayBatch.
func (i *Importer) newReplayBatch(partition int, read *zeebe.Batch) recordBatch {
	replay := i.newRecordBatch(partition, read)
	replay.isReplay = true
	return replay
}

func (b *recordBatch) Metadata() model.BatchMetadata {
	return model.BatchMetadata{Range: b.read.DescribeRange(), Records: b.read.RecordCount, CaughtUp: b.read.CaughtUp, Empty: !b.read.Advanced}
}

// releaseRecords frees a saved batch's records and documents. The next fetch references the batch while it waits for
// capacity, and the cache no longer accounts for it.
func (b *recordBatch) releaseRecords() { b.recordSet, b.read.Pages = recordSet{}, nil }

// Save has no position to store, because a replay's checkpoint is in the batch's metadata.
func (b *recordBatch) Save(context.Context) (model.Counts, error) {
	b.releaseRecords()
	return model.Counts{}, nil
}

// SizeBytes includes an estimate of 50% for the projected documents.
func (b *recordBatch) SizeBytes() int { return b.read.ResponseBytes * 3 / 2 }

func (b *recordBatch) Transform(ctx context.Context) (model.Counts, error) {
	if err := b.project(ctx); err != nil {
		return model.Counts{}, err
	}
	ignored := b.read.RecordCount - b.appliedCount - int64(len(b.undecodable))
	return model.Counts{Ignored: ignored, Documents: int64(len(b.documents.Headers))}, nil
}
