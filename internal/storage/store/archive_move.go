package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// Limits of one search of an ArchivePageReader. Variables with a preview have their own, because each may hold
// megabytes and the cluster builds the complete response in memory.
const (
	MaxArchivePageDocuments, MaxArchivePageBytes = elastic.DefaultResultWindow, 8 << 20
	InitialPreviewPageSize, MaxPreviewPageSize   = 4, 32
)

// archiveBulkSize keeps bulk requests short, because the import's writes queue behind them in the cluster.
const archiveBulkSize = 500

var isPreview = elastic.Term("isPreview", true)

// ArchivePage contains the live process-instance documents of some instances, and one page of their other documents.
type ArchivePage struct {
	instances, children []elastic.Hit
	hasMoreChildren     bool
}

// ArchivePageReader reads pages of bounded size from the live index. It is safe for concurrent use.
type ArchivePageReader struct {
	store                       *ArchiveStore
	documentPager, previewPager *elastic.Pager
}

// NewPageReader returns a reader with the initial page sizes.
func (s *ArchiveStore) NewPageReader() *ArchivePageReader {
	return &ArchivePageReader{
		store:         s,
		documentPager: elastic.NewPager(MaxArchivePageDocuments, MaxArchivePageDocuments, MaxArchivePageBytes),
		previewPager:  elastic.NewPager(InitialPreviewPageSize, MaxPreviewPageSize, MaxArchivePageBytes),
	}
}

// ReadPage returns a page of the live documents of instanceIDs. Delete it and refresh the live index to get the next one.
func (r *ArchivePageReader) ReadPage(ctx context.Context, instanceIDs []string) (*ArchivePage, error) {
	instances, err := r.store.client.Search(ctx, elastic.Search{
		Indices: []string{r.store.liveAlias}, Query: matchInstanceDocuments(instanceIDs), Size: len(instanceIDs), Sort: elastic.IndexOrder(), IncludeVersions: true,
	})
	if err != nil {
		return nil, fmt.Errorf("read instances to archive: %w", err)
	}
	children, isFull, err := r.searchLive(ctx, r.documentPager, elastic.Search{
		Query: elastic.And(belongsToInstances(instanceIDs), elastic.Not(isInstance, isPreview)), Sort: elastic.IndexOrder(),
	})
	if err != nil {
		return nil, err
	}
	previews, hasMorePreviews, err := r.readPreviews(ctx, instanceIDs)
	page := &ArchivePage{instances: instances.Hits.Hits, children: append(children.Hits.Hits, previews...), hasMoreChildren: isFull || hasMorePreviews}
	// The cluster looks up every _id, which is faster in sorted order.
	for _, hits := range [][]elastic.Hit{page.instances, page.children} {
		slices.SortFunc(hits, func(a, b elastic.Hit) int { return cmp.Compare(a.ID, b.ID) })
	}
	return page, err
}

// readPreviews reads variables with a preview until it has all of them or half of MaxArchivePageBytes.
func (r *ArchivePageReader) readPreviews(ctx context.Context, instanceIDs []string) (hits []elastic.Hit, hasMore bool, err error) {
	search := elastic.Search{
		Query: elastic.And(belongsToInstances(instanceIDs), isPreview), Sort: []elastic.Sort{elastic.Ascending("kind"), elastic.Ascending("id")},
	}
	totalBytes := 0
	for {
		result, isFull, err := r.searchLive(ctx, r.previewPager, search)
		if err != nil {
			return nil, false, err
		}
		hits = append(hits, result.Hits.Hits...)
		totalBytes += result.ResponseBytes
		if !isFull || totalBytes >= MaxArchivePageBytes/2 {
			return hits, isFull, nil
		}
		search.SearchAfter = hits[len(hits)-1].Sort
	}
}

func (r *ArchivePageReader) searchLive(ctx context.Context, pager *elastic.Pager, search elastic.Search) (*elastic.SearchResult, bool, error) {
	result, isFull, err := pager.Search(ctx, r.store.client, func(size int) elastic.Search {
		search.Indices, search.IncludeVersions, search.Size = []string{r.store.liveAlias}, true, size
		return search
	})
	if err != nil {
		return nil, false, fmt.Errorf("read documents to archive: %w", err)
	}
	return result, isFull, nil
}

// CountLiveDocuments returns the number of live documents of instanceIDs.
func (s *ArchiveStore) CountLiveDocuments(ctx context.Context, instanceIDs []string) (int64, error) {
	return s.client.Count(ctx, s.liveAlias, belongsToInstances(instanceIDs))
}

// Refresh makes the acknowledged writes and deletions in aliases visible to searches.
func (s *ArchiveStore) Refresh(ctx context.Context, aliases ...string) error {
	return s.client.Refresh(ctx, aliases...)
}

// CopyPage merges page into the dated index of alias. Every page includes the process-instance documents, because
// DocumentStore.Put routes late records to the archive once they are there.
func (s *ArchiveStore) CopyPage(ctx context.Context, page *ArchivePage, alias string) error {
	for hits := range slices.Chunk(slices.Concat(page.instances, page.children), archiveBulkSize) {
		writes := make([]Write, len(hits))
		for i, hit := range hits {
			writes[i] = Write{Alias: alias, ID: hit.ID, Source: elastic.RemoveNewlines(hit.Source), IsNew: true}
		}
		result, err := s.writer.Write(ctx, writes, projection.MergeSources)
		if err != nil {
			return fmt.Errorf("copy to %s: %w", alias, err)
		}
		for index := range result.Invalid {
			// The reason is omitted because it may quote the document.
			return model.NonRetryableError(fmt.Sprintf("%s rejected document %s: its mapping must match that of the live index", alias, hits[index].ID))
		}
	}
	return nil
}

// DeletePage deletes the documents of page from the live index, except those modified since they were read. It deletes
// the process-instance documents only if no child remains. isComplete reports that they are deleted too.
// deletedCount is valid even after an error.
func (s *ArchiveStore) DeletePage(ctx context.Context, page *ArchivePage) (deletedCount int, isComplete bool, err error) {
	childCount, err := s.deleteUnmodified(ctx, page.children)
	if err != nil || childCount < len(page.children) || page.hasMoreChildren {
		return childCount, false, err
	}
	instanceCount, err := s.deleteUnmodified(ctx, page.instances)
	return childCount + instanceCount, instanceCount == len(page.instances), err
}

func (s *ArchiveStore) deleteUnmodified(ctx context.Context, hits []elastic.Hit) (deletedCount int, err error) {
	for chunk := range slices.Chunk(hits, archiveBulkSize) {
		deletions := make([]Deletion, len(chunk))
		for i, hit := range chunk {
			deletions[i] = Deletion{ID: hit.ID, IfVersion: hit.Version}
		}
		conflicts, err := s.writer.Delete(ctx, s.liveAlias, deletions)
		if err != nil {
			return deletedCount, err
		}
		deletedCount += len(chunk) - len(conflicts)
	}
	return deletedCount, nil
}
