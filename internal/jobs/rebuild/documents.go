package rebuild

import (
	"context"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// rejectionType distinguishes the rejections of a rebuild from those of a copy from Tasklist, which has the same job.
const rejectionType record.ValueType = "document"

// documentPage holds documents of one source index in the current format.
type documentPage struct {
	indexName   string
	encoded     *store.EncodedDocuments
	hitsByID    map[string]store.ScannedDocument
	undecodable []store.Rejection
	latestEnd   time.Time
}

// decodeDocuments takes isNew if the target probably lacks the documents. A create that conflicts costs more than a read.
func decodeDocuments(indexName string, hits []store.ScannedDocument, isNew bool) (page *documentPage, err error) {
	page = &documentPage{indexName: indexName, hitsByID: make(map[string]store.ScannedDocument, len(hits))}
	set := projection.NewDocumentSet(len(hits))
	for _, hit := range hits {
		document, err := projection.Decode(hit.Source)
		if err != nil {
			page.undecodable = append(page.undecodable, page.newRejection(hit, err.Error()))
			continue
		}
		if instance, ok := document.(*projection.ProcessInstance); ok && instance.EndDate != nil && instance.EndDate.Time().After(page.latestEnd) {
			page.latestEnd = instance.EndDate.Time()
		}
		if variable, ok := document.(*projection.Variable); ok && variable.Kind != projection.KindDraftVariable && variable.Leaves == nil {
			variable.IndexLeaves() // Format 1 has none.
		}
		page.hitsByID[document.Head().StoredID()] = hit
		set.Add(document, isNew)
	}
	page.encoded, err = store.EncodeDocuments(set)
	return page, err
}

func (p *documentPage) newRejection(hit store.ScannedDocument, reason string) store.Rejection {
	return store.Rejection{Job: model.JobTasklistCopy, Type: rejectionType, IndexName: p.indexName, SourceID: hit.ID, Reason: reason, Record: string(hit.Source)}
}

// write merges the documents into target. Those of a dated index go to the dated index of the same day, because the
// archiver would wait for the import to reach records that the source may no longer have.
func (p *documentPage) write(ctx context.Context, target *store.Store) (changedCount int64, rejections []store.Rejection, err error) {
	day, isArchived := store.ParseArchiveDay(p.indexName)
	if isArchived && len(p.encoded.Headers) > 0 {
		index := target.Indices.DefineArchive(day)
		index.LatestEnd, p.encoded.ArchiveAlias = p.latestEnd, target.Aliases.ForArchiveDay(day)
		if err := target.Indices.Ensure(ctx, index); err != nil {
			return 0, nil, err
		}
	}
	written, err := target.Documents.Put(ctx, p.encoded)
	if err == nil && p.encoded.ArchiveAlias != "" {
		// A concurrent import finds archived instances by a search.
		err = target.Archive.Refresh(ctx, p.encoded.ArchiveAlias)
	}
	invalid := written.ToRejections(func(i int) []store.Rejection {
		return []store.Rejection{p.newRejection(p.hitsByID[p.encoded.Headers[i].StoredID()], "")}
	})
	return written.ChangedCount, slices.Concat(p.undecodable, invalid), err
}

// Retry writes rejected documents again, and returns the rejections of those that still fail.
func (c *Copier) Retry(ctx context.Context, rejections []store.Rejection) (remaining []store.Rejection, err error) {
	var fromTasklist []store.Rejection
	for _, rejection := range rejections {
		if rejection.Type != rejectionType {
			fromTasklist = append(fromTasklist, rejection)
			continue
		}
		page, err := decodeDocuments(rejection.IndexName, []store.ScannedDocument{{ID: rejection.SourceID, Source: []byte(rejection.Record)}}, false)
		if err != nil {
			return nil, err
		}
		_, failed, err := page.write(ctx, c.Store)
		if err != nil {
			return nil, err
		}
		remaining = append(remaining, failed...)
	}
	failed, err := c.Tasklist.Retry(ctx, fromTasklist)
	return append(remaining, failed...), err
}
