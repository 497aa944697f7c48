package operations

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// Concurrent operations share cluster requests, whose cost hardly depends on their number of documents.
const (
	maxRequestDelay = 12 * time.Millisecond
	// maxRefreshDelay is longer, because consecutive refreshes would occupy one core of the cluster.
	maxRefreshDelay = 50 * time.Millisecond
)

// batchers combine the requests of a Repository's concurrent callers.
type batchers struct {
	operationWrites *concurrency.Batcher[operationWrite, operationWriteResult]
	documentWrites  *concurrency.Batcher[[]projection.Document, struct{}]
	conflictChecks  *concurrency.Batcher[int, bool]
	refreshes       *concurrency.Batcher[struct{}, struct{}]
}

func newBatchers(r Repository) batchers {
	return batchers{
		operationWrites: newBatcher(maxRequestDelay, r.writeOperations),
		conflictChecks:  newBatcher(maxRequestDelay, r.findBrokerConflicts),
		documentWrites: newBatcher(maxRequestDelay, func(ctx context.Context, documentLists [][]projection.Document) ([]struct{}, error) {
			return make([]struct{}, len(documentLists)), r.writeDocuments(ctx, slices.Concat(documentLists...))
		}),
		refreshes: newBatcher(maxRefreshDelay, func(ctx context.Context, calls []struct{}) ([]struct{}, error) {
			return calls, r.reader.RefreshLiveIndex(ctx)
		}),
	}
}

// newBatcher detaches each batch from the memory account of its first caller, so that it never waits for memory.
func newBatcher[Input, Output any](maxDelay time.Duration, process func(context.Context, []Input) ([]Output, error)) *concurrency.Batcher[Input, Output] {
	return &concurrency.Batcher[Input, Output]{MaxDelay: maxDelay, Process: func(ctx context.Context, inputs []Input) ([]Output, error) {
		return process(memory.Detach(ctx), inputs)
	}}
}

// operationWrite replaces an operation that is absent or at expectedStage.
type operationWrite struct {
	write         store.Write
	instanceID    string
	expectedStage projection.OperationStage
}

type operationWriteResult struct {
	// conflicting is the stored operation, if it was not replaced.
	conflicting *projection.Operation
	// erasureErr is set if the operation's instance is erased.
	erasureErr error
}

func (r Repository) writeOperations(ctx context.Context, operations []operationWrite) ([]operationWriteResult, error) {
	writes, indexByID := make([]store.Write, len(operations)), make(map[string]int, len(operations))
	var instanceIDs []string
	for i, operation := range operations {
		writes[i], indexByID[operation.write.ID] = operation.write, i
		if operation.instanceID != "" {
			instanceIDs = append(instanceIDs, operation.instanceID)
		}
	}
	if len(indexByID) < len(operations) {
		return nil, errors.New("the batch has two writes of one operation") // The Batcher repeats each separately.
	}
	results := make([]operationWriteResult, len(operations))
	written, writeErr := r.store.Writer.Write(ctx, writes, func(stored, incoming []byte) ([]byte, error) {
		document, err := projection.Decode(stored)
		current, isOperation := document.(*projection.Operation)
		// Equal sources mean that a write is repeated because its response was lost.
		if !isOperation || bytes.Equal(stored, incoming) {
			return incoming, err
		}
		index := indexByID[current.StoredID()]
		if current.Stage() == operations[index].expectedStage {
			return incoming, err
		}
		results[index].conflicting = current
		return stored, nil
	})
	// The lookup also follows a failed write, which may have been applied.
	var isErased map[string]bool
	var lookupErr error
	if len(instanceIDs) > 0 {
		isErased, lookupErr = r.store.Erasures.FindErased(ctx, instanceIDs)
	}
	for i, operation := range operations {
		if isErased[operation.instanceID] {
			results[i].erasureErr = r.undoIfErased(ctx, operation.instanceID, operation.write)
		}
	}
	return results, errors.Join(writeErr, checkWriteResult(written), lookupErr)
}

func (r Repository) writeDocuments(ctx context.Context, documents []projection.Document) error {
	var documentSet projection.DocumentSet
	for _, document := range documents {
		documentSet.Add(document, false)
	}
	encoded, err := store.EncodeDocuments(&documentSet)
	if err != nil {
		return err
	}
	written, err := r.store.Documents.Put(ctx, encoded)
	return errors.Join(err, checkWriteResult(written))
}

// findBrokerConflicts reports for each of partitions, which may repeat, whether it has a broker conflict.
func (r Repository) findBrokerConflicts(ctx context.Context, partitions []int) ([]bool, error) {
	distinct := slices.Compact(slices.Sorted(slices.Values(partitions)))
	cursors, err := r.store.Cursors.LoadAll(ctx, distinct)
	if err != nil {
		return nil, err
	}
	hasConflict := make([]bool, len(partitions))
	for i, partition := range partitions {
		hasConflict[i] = zeebe.FindConflict(cursors[slices.Index(distinct, partition)].Streams) != nil
	}
	return hasConflict, nil
}

// checkWriteResult omits the cluster's reason, which may quote a variable's value.
func checkWriteResult(written store.WriteResult) error {
	if len(written.Invalid) > 0 {
		return fmt.Errorf("the cluster rejected %d documents", len(written.Invalid))
	}
	return nil
}
