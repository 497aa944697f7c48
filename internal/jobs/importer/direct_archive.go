package importer

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// DirectArchiver is implemented by archiver.Direct.
type DirectArchiver interface {
	ArchiveInstances(ctx context.Context, batch store.ImportBatch) (archivedCount int64, err error)
}

// archiveDueInstances makes writeDocuments store the due instances of a continuous import's backlog in their dated indices.
func (b *importBatch) archiveDueInstances(ctx context.Context) (model.Counts, error) {
	isBacklog := !b.read.CaughtUp || b.index > 0
	if b.importer.DirectArchive == nil || !b.isContinuous || !isBacklog {
		return model.Counts{}, nil
	}
	count, err := b.importer.DirectArchive.ArchiveInstances(ctx, store.ImportBatch{Partition: b.partition, Documents: b.documents, FindEnded: b.findEndedInstances})
	return model.Counts{Archived: count, Written: count}, err
}

// findEndedInstances projects the source's end records of instanceIDs.
func (r *recordSet) findEndedInstances(ctx context.Context, instanceIDs []string) (instances []*projection.ProcessInstance, err error) {
	addInstance := func(document projection.Document, _ bool) {
		if instance, isInstance := document.(*projection.ProcessInstance); isInstance && instance.IsFinished() {
			instances = append(instances, instance)
		}
	}
	hits, err := r.importer.Source.FindElementRecords(ctx, record.ProcessInstance, instanceIDs, "ELEMENT_COMPLETED", "ELEMENT_TERMINATED")
	r.projectValidRecords(record.ProcessInstance, hits, addInstance)
	return instances, err
}
