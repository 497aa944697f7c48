package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

const (
	confirmBatchSize      = 500
	maxParallelPartitions = 4
	// maxAbsentRecords is the number of absent records after which a partition's later operations are not checked,
	// because Zeebe exports in log order.
	maxAbsentRecords = 10
	// confirmTimeout ends the wait for an operation's record, even if nothing shows that the record is lost.
	confirmTimeout = 7 * 24 * time.Hour
)

// ConfirmOperations completes finished operations from their exported records: it stores a listener's corrections and
// a completed task's final snapshot. It is idempotent, sends no command, and may run on several nodes concurrently.
func (e *Executor) ConfirmOperations(ctx context.Context, includeArchive bool) error {
	operations, err := e.Tasks.FindUnconfirmedOperations(ctx, includeArchive, confirmBatchSize)
	if err != nil || len(operations) == 0 {
		return err
	}
	byPartition := map[int][]*projection.Operation{}
	for _, operation := range operations {
		byPartition[operation.PartitionID] = append(byPartition[operation.PartitionID], operation)
	}
	partitions := slices.Collect(maps.Values(byPartition))
	return concurrency.ForEach(len(partitions), maxParallelPartitions, func(index int) error { return e.confirmInOrder(ctx, partitions[index]) })
}

// confirmInOrder confirms the operations of one partition in concurrent groups, which share their writes.
func (e *Executor) confirmInOrder(ctx context.Context, operations []*projection.Operation) (err error) {
	var confirmedCount atomic.Int64
	var snapshotLock sync.Mutex
	checkedCount := 0
	for group := range slices.Chunk(operations, maxAbsentRecords) {
		groupErr := concurrency.ForEach(len(group), len(group), func(i int) error {
			if group[i].Type == projection.OperationComplete {
				snapshotLock.Lock() // Snapshots may be large, and are outside the memory budget.
				defer snapshotLock.Unlock()
			}
			isConfirmed, err := e.confirmOperation(ctx, group[i])
			if err != nil {
				return fmt.Errorf("confirm operation %s: %w", group[i].ID, err)
			}
			if isConfirmed {
				confirmedCount.Add(1)
			}
			return nil
		})
		err, checkedCount = cmp.Or(err, groupErr), checkedCount+len(group)
		if checkedCount-int(confirmedCount.Load()) >= maxAbsentRecords {
			break
		}
	}
	if confirmedCount.Load() == 0 {
		return err
	}
	return errors.Join(err, e.Repository.refreshLiveIndex(ctx))
}

// confirmIfExported lets the response to a request show the operation's record. ConfirmOperations retries after a failure.
func (e *Executor) confirmIfExported(ctx context.Context, operation *projection.Operation) {
	ctx, cancel := e.withSourceTimeout(ctx)
	defer cancel()
	_ = e.confirmInOrder(ctx, []*projection.Operation{operation})
}

func (e *Executor) confirmOperation(ctx context.Context, operation *projection.Operation) (bool, error) {
	command, err := e.loadCommand(ctx, operation)
	if err != nil {
		return false, err
	}
	if command != nil {
		if isConfirmed, err := command.confirm(ctx); !isConfirmed && time.Since(operation.EndDate.Time()) < confirmTimeout {
			return false, err
		}
	}
	operation.AwaitsRecord = false
	err = e.Repository.putDocuments(ctx, []projection.Document{operation})
	return err == nil, err
}

func (c *taskCommand) confirm(ctx context.Context) (bool, error) {
	isLost, err := c.isRecordOverdue(ctx)
	if err == nil {
		err = c.readEvents(ctx, 0)
	}
	if err != nil {
		return false, err
	}
	own, err := c.findOwnTransitions(ctx)
	if err != nil || len(own) == 0 {
		return err == nil && isLost, err
	}
	transition := own[0]
	if transition.isApplied() {
		documents := []projection.Document{c.task}
		if c.isCompletion() {
			values, err := c.readVariablesBefore(ctx, transition.last.Position)
			if err != nil {
				return false, err
			}
			documents = append(documents, c.newSnapshotDocuments(values, c.operation.Positions.Baseline, revisionConfirmed)...)
		}
		if err := c.executor.Repository.putDocuments(ctx, documents); err != nil {
			return false, err
		}
		applyCorrections(c.operation, transition)
	}
	c.operation.Positions.Record = transition.first.Position
	return true, nil
}

// isRecordOverdue reports whether the partition has exported records that are much newer than the operation.
func (c *taskCommand) isRecordOverdue(ctx context.Context) (bool, error) {
	deadline := c.operation.EndDate.Time().Add(zeebe.LateRecordTimeout)
	if time.Now().Before(deadline) {
		return false, nil
	}
	newest, err := c.executor.Source.FindNewestTaskEvent(ctx, c.getValueType(), c.task.PartitionID)
	return newest.Timestamp > deadline.UnixMilli(), err
}

// correctionPrefix starts the Detail of a corrected operation. The attributes follow in alphabetical order.
const correctionPrefix = "A task listener corrected: "

// HasCorrectedAssignee reports whether a task listener replaced the assignee that operation requested.
func HasCorrectedAssignee(operation *projection.Operation) bool {
	return strings.HasPrefix(operation.Detail, correctionPrefix+"assignee ")
}

// applyCorrections makes operation show the values that an applied transition ended with.
func applyCorrections(operation *projection.Operation, applied transition) {
	var corrections []string
	for _, attribute := range slices.Compact(slices.Sorted(slices.Values(applied.corrected))) {
		switch attribute {
		case "assignee":
			corrections = append(corrections, fmt.Sprintf("assignee from %q to %q", applied.first.Value.Assignee, applied.last.Value.Assignee))
			operation.Assignee = applied.last.Value.Assignee
		case "priority":
			corrections = append(corrections, fmt.Sprintf("priority from %d to %d", applied.first.Value.Priority, applied.last.Value.Priority))
		default:
			corrections = append(corrections, strings.TrimSuffix(attribute, "List"))
		}
	}
	if len(corrections) > 0 {
		operation.Detail = correctionPrefix + strings.Join(corrections, ", ")
	}
}
