package store

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/elastic"
)

// Writer reads, merges and writes documents in bulk.
type Writer struct {
	client *elastic.Client
	// refreshesIndices makes each request of Write refresh the shards that it writes to.
	refreshesIndices bool
}

const (
	// Failed bulk items are retried a few times with a short back-off. Longer retries are up to the caller.
	maxItemRetries     = 3
	initialItemBackOff = 50 * time.Millisecond
	// maxWriteAttempts is higher than maxItemRetries, because a version conflict means that another writer made progress.
	maxWriteAttempts = 10

	// The cluster uses one thread per shard for a request, so parallelWriteThreshold or more writes are sent concurrently.
	parallelWriteThreshold, maxConcurrentRequests = 4000, 2

	maxReadIDs   = 4000
	maxReadBytes = 16 << 20
)

// Write is one document to store.
type Write struct {
	// Alias must point to exactly one index.
	Alias  string
	ID     string
	Source []byte
	// IsNew marks a document that is probably not stored yet, so that it is created without being read first.
	IsNew bool
	// isSkipped makes Write and Compare ignore the document, without shifting the indexes of the others.
	isSkipped bool
}

// MergeFunc merges an incoming document with the stored one. It returns stored if incoming changes nothing.
type MergeFunc func(stored, incoming []byte) ([]byte, error)

// WriteResult is the outcome of a successful Write.
type WriteResult struct {
	// ChangedCount excludes the documents that were already up to date.
	ChangedCount int64
	// Invalid maps the index of each permanently rejected write to the reason, which may quote the document.
	Invalid map[int]string
}

func (r *WriteResult) addInvalid(index int, reason string) {
	if r.Invalid == nil {
		r.Invalid = map[int]string{}
	}
	r.Invalid[index] = reason
}

// Write returns once every document is stored or reported as invalid. It is idempotent. With merge, it never overwrites
// a version that it has not read; if merge is nil, it overwrites unconditionally. The IDs of writes must be unique, and
// merge must be safe for concurrent use.
func (w *Writer) Write(ctx context.Context, writes []Write, merge MergeFunc) (WriteResult, error) {
	// The cluster looks up every _id, which is faster in sorted order.
	indexes := listIndexes(writes)
	slices.SortFunc(indexes, func(a, b int) int { return strings.Compare(writes[a].ID, writes[b].ID) })
	tasks := make([]writeTask, min(len(writes)/parallelWriteThreshold+1, maxConcurrentRequests))
	err := concurrency.ForEach(len(tasks), len(tasks), func(i int) error {
		tasks[i] = writeTask{writer: w, writes: writes, merge: merge}
		return tasks[i].run(ctx, indexes[len(indexes)*i/len(tasks):len(indexes)*(i+1)/len(tasks)])
	})
	total := tasks[0].result
	for _, task := range tasks[1:] {
		total.ChangedCount += task.result.ChangedCount
		for index, reason := range task.result.Invalid {
			total.addInvalid(index, reason)
		}
	}
	return total, err
}

func listIndexes(writes []Write) []int {
	indexes := make([]int, 0, len(writes))
	for i := range writes {
		if !writes[i].isSkipped {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// writeTask is the part of a Write call that one goroutine sends.
type writeTask struct {
	writer *Writer
	writes []Write
	merge  MergeFunc
	// directWrites and mergeWrites are indexes of pending writes. Only mergeWrites read the stored document first.
	directWrites, mergeWrites []int
	// itemErr is a retryable failure of a bulk item in the last attempt.
	itemErr error
	result  WriteResult
}

func (t *writeTask) run(ctx context.Context, indexes []int) error {
	for _, index := range indexes {
		if t.writes[index].IsNew || t.merge == nil {
			t.directWrites = append(t.directWrites, index)
		} else {
			t.mergeWrites = append(t.mergeWrites, index)
		}
	}
	for attempt, retries := 0, 0; len(t.directWrites)+len(t.mergeWrites) > 0; attempt++ {
		if t.itemErr != nil {
			if retries == maxItemRetries {
				return fmt.Errorf("write %d documents: %w", len(t.directWrites)+len(t.mergeWrites), addMigrateHint(t.itemErr))
			}
			if err := concurrency.Sleep(ctx, initialItemBackOff<<retries); err != nil {
				return err
			}
			retries++
		}
		if attempt == maxWriteAttempts {
			return fmt.Errorf("write %d documents: version conflicts persist after %d attempts", len(t.mergeWrites), attempt)
		}
		if err := t.sendPending(ctx); err != nil {
			return fmt.Errorf("write documents: %w", addMigrateHint(err))
		}
	}
	return nil
}

func (t *writeTask) sendPending(ctx context.Context) error {
	directWrites := t.directWrites
	t.directWrites, t.itemErr = nil, nil
	operations := make([]elastic.Operation, len(directWrites))
	for i, index := range directWrites {
		write := t.writes[index]
		operations[i] = elastic.Operation{Action: elastic.Create, Index: write.Alias, ID: write.ID, Document: write.Source}
		if t.merge == nil {
			operations[i].Action = elastic.Index
		}
	}
	if err := t.sendBulk(ctx, directWrites, operations); err != nil {
		return err
	}
	mergeWrites := t.mergeWrites
	t.mergeWrites = nil
	return t.writer.planMerges(ctx, t.writes, mergeWrites, t.merge, func(indexes []int, operations []elastic.Operation) error {
		return t.sendBulk(ctx, indexes, operations)
	})
}

// sendBulk sends operations, which correspond to the writes at indexes, and queues those that need another attempt.
func (t *writeTask) sendBulk(ctx context.Context, indexes []int, operations []elastic.Operation) error {
	items, err := t.writer.client.Bulk(ctx, elastic.BulkOptions{RequireAlias: true, StatusOnly: true, Refresh: t.writer.refreshesIndices}, operations)
	for i, item := range items {
		switch index := indexes[i]; {
		case item.Succeeded():
			t.result.ChangedCount++
		case item.IsConflict():
			t.mergeWrites = append(t.mergeWrites, index)
		case item.IsInvalidDocument():
			t.result.addInvalid(index, item.Cause.String())
		default:
			t.directWrites, t.itemErr = append(t.directWrites, index), item.Err()
		}
	}
	return err
}

// planMerges merges the writes at indexes with their stored documents, page by page. It calls visit with the indexes
// and conditional operations of each page's writes that change a document.
func (w *Writer) planMerges(ctx context.Context, writes []Write, indexes []int, merge MergeFunc, visit func([]int, []elastic.Operation) error) error {
	indexesByAlias := map[string][]int{}
	for _, index := range indexes {
		indexesByAlias[writes[index].Alias] = append(indexesByAlias[writes[index].Alias], index)
	}
	for alias, indexes := range indexesByAlias {
		ids := make([]string, len(indexes))
		for i, index := range indexes {
			ids[i] = writes[index].ID
		}
		err := w.Read(ctx, alias, ids, func(offset int, hits []elastic.Hit) error {
			var changedIndexes []int
			var operations []elastic.Operation
			for i, hit := range hits {
				index := indexes[offset+i]
				source := writes[index].Source
				if hit.Exists() {
					merged, err := merge(hit.Source, source)
					if err != nil {
						return err
					}
					if bytes.Equal(merged, hit.Source) {
						continue
					}
					source = merged
				}
				operation := newConditionalWrite(writes[index].ID, source, hit.Version)
				operation.Index = alias
				changedIndexes, operations = append(changedIndexes, index), append(operations, operation)
			}
			return visit(changedIndexes, operations)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Read gets documents of one index in real time, in pages of bounded size. It calls visit with each page and the
// offset of its first document in ids. The hit of an absent document has no version.
func (w *Writer) Read(ctx context.Context, alias string, ids []string, visit func(offset int, hits []elastic.Hit) error) error {
	pager := elastic.NewPager(len(ids), maxReadIDs, maxReadBytes)
	for offset := 0; offset < len(ids); {
		var hits []elastic.Hit
		err := pager.Fetch(func(size, maxBytes int) (_ int, err error) {
			hits, err = w.client.MultiGet(ctx, alias, ids[offset:min(offset+size, len(ids))], maxBytes)
			return 0, err
		})
		if err != nil {
			return err
		}
		if err := visit(offset, hits); err != nil {
			return err
		}
		offset += len(hits)
	}
	return nil
}

// Mismatch is a write that would create or change a document.
type Mismatch struct {
	// Index is the index of the write.
	Index   int
	Missing bool
}

// Compare returns, in order, the writes that Write would send. It modifies nothing.
func (w *Writer) Compare(ctx context.Context, writes []Write, merge MergeFunc) ([]Mismatch, error) {
	var mismatches []Mismatch
	err := w.planMerges(ctx, writes, listIndexes(writes), merge, func(indexes []int, operations []elastic.Operation) error {
		for i, index := range indexes {
			mismatches = append(mismatches, Mismatch{Index: index, Missing: operations[i].Action == elastic.Create})
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("compare documents: %w", addMigrateHint(err))
	}
	slices.SortFunc(mismatches, func(a, b Mismatch) int { return a.Index - b.Index })
	return mismatches, nil
}

// Deletion identifies a document to delete. If IfVersion is set, a document with another version is not deleted.
type Deletion struct {
	ID        string
	IfVersion elastic.Version
}

// Delete deletes documents of one index, and returns the indexes of the deletions whose IfVersion did not match because
// the document was modified or already deleted. It is idempotent.
func (w *Writer) Delete(ctx context.Context, alias string, deletions []Deletion) (conflicts []int, err error) {
	operations := make([]elastic.Operation, len(deletions))
	for i, deletion := range deletions {
		operations[i] = elastic.Operation{Action: elastic.Delete, ID: deletion.ID, IfVersion: deletion.IfVersion}
	}
	items, err := w.client.Bulk(ctx, elastic.BulkOptions{Index: alias, StatusOnly: true}, operations)
	for i, item := range items {
		if item.IsConflict() {
			conflicts = append(conflicts, i)
		} else if !item.Succeeded() {
			err = item.Err()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("delete from %s: %w", alias, err)
	}
	return conflicts, nil
}

// addMigrateHint adds the remedy to an error that is caused by a missing index, alias or field.
func addMigrateHint(err error) error {
	if elastic.HasStatus(err, http.StatusNotFound) || elastic.HasType(err, "strict_dynamic_mapping_exception") {
		return fmt.Errorf("%w: `tidemark status` names the remedy for a missing index, and `tidemark migrate` adds missing aliases and fields", err)
	}
	return err
}

// FindExisting returns the subset of ids that exist in the index behind alias, whether or not they are searchable yet.
func (w *Writer) FindExisting(ctx context.Context, alias string, ids []string) (map[string]bool, error) {
	existing := map[string]bool{}
	err := w.Read(ctx, alias, ids, func(_ int, hits []elastic.Hit) error {
		for _, hit := range hits {
			if hit.Exists() {
				existing[hit.ID] = true
			}
		}
		return nil
	})
	return existing, err
}
