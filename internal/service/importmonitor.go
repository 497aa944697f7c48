package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const importPollInterval = 250 * time.Millisecond

// ImportMonitor observes the import of some partitions from outside its workflows.
type ImportMonitor struct {
	Source     *zeebe.Source
	Store      *store.Store
	Jobs       jobs.Client
	Log        *slog.Logger
	Partitions []int
}

// Backlog is a snapshot of the records that are not imported yet.
type Backlog struct {
	RecordCount int64
	// targets holds, for each stream, the position at which its backlog is imported.
	targets []int64
}

// MeasureBacklog compares the cursors with the source.
func (m ImportMonitor) MeasureBacklog(ctx context.Context) (backlog Backlog, err error) {
	cursors, err := m.loadCursors(ctx)
	if err != nil {
		return backlog, err
	}
	lags, err := m.Source.CountLags(ctx, cursors)
	for i, lag := range lags {
		backlog.RecordCount += lag.Records
		backlog.targets = append(backlog.targets, max(lag.Head, cursors[i].Position))
	}
	return backlog, err
}

// WaitUntilImported waits until the running import has imported backlog. It reports false if the import closes first.
func (m ImportMonitor) WaitUntilImported(ctx context.Context, backlog Backlog) (imported bool, err error) {
	importID := m.Jobs.Prefix.JobID(model.JobImport)
	err = concurrency.Poll(ctx, importPollInterval, func() (bool, error) {
		partition, err := m.findLaggingPartition(ctx, backlog.targets)
		if err == nil && partition == 0 {
			imported = true
			return true, m.Store.Refresh(ctx)
		}
		var parent, child model.JobStatus
		if err == nil {
			parent, err = m.Jobs.QueryStatus(ctx, importID)
		}
		if err == nil {
			child, err = m.Jobs.QueryStatus(ctx, m.Jobs.Prefix.PartitionID(model.JobImport, partition))
		}
		switch {
		case errors.As(err, new(*zeebe.BrokerConflict)):
			return true, err
		case err != nil:
			m.Log.Warn("cannot read the running import's progress", "error", err)
		case parent.State == model.StateStopped:
			return true, nil
		case child.State == model.StatePaused:
			return true, errors.New("the running import is paused: run `tidemark resume import`")
		case child.State == model.StateStopped && excludesPartition(m.Jobs.GetLatestImportInput(ctx), partition):
			return true, fmt.Errorf("the running import excludes partition %d: cancel workflow %s first", partition, importID)
		}
		return false, nil
	})
	return imported, err
}

// excludesPartition reports whether an import with this input neither reads partition nor completes.
func excludesPartition(input model.ImportInput, partition int) bool {
	return !input.UntilCaughtUp && len(input.Partitions) > 0 && !slices.Contains(input.Partitions, partition)
}

// findLaggingPartition returns a partition with a stream that has not reached its target position, or 0.
func (m ImportMonitor) findLaggingPartition(ctx context.Context, targets []int64) (int, error) {
	cursors, err := m.loadCursors(ctx)
	if err != nil {
		return 0, err
	}
	for i, cursor := range cursors {
		if cursor.Position < targets[i] {
			return cursor.Partition, nil
		}
	}
	inventory, err := m.Source.TakeInventory(ctx, cursors)
	if err != nil {
		return 0, err
	}
	for streams := range slices.Chunk(cursors, len(record.ValueTypes)) {
		if err := m.Source.Reconcile(ctx, streams, inventory); err != nil {
			return 0, err
		}
	}
	for i, cursor := range cursors {
		if cursor.CompleteThrough() < targets[i] {
			return cursor.Partition, nil
		}
	}
	return 0, nil
}

// DataIssues are the reasons why an import that has caught up is incomplete.
type DataIssues struct {
	RejectedCount int64
	// Losses describe the missing records, and UnavailableIndices are the source indices that could not be read.
	Losses, UnavailableIndices []string
}

// FindDataIssues returns the records that were rejected or found missing at or after since, and the closed indices.
func (m ImportMonitor) FindDataIssues(ctx context.Context, since time.Time) (issues DataIssues, err error) {
	cursors, err := m.loadCursors(ctx)
	if err != nil {
		return issues, err
	}
	for _, cursor := range cursors {
		issues.Losses = append(issues.Losses, cursor.DescribeLosses(since, m.Source.Now())...)
	}
	inventory, err := m.Source.TakeInventory(ctx, cursors)
	if err != nil {
		return issues, err
	}
	for _, index := range inventory.All() {
		if index.Closed {
			issues.UnavailableIndices = append(issues.UnavailableIndices, index.Name)
		}
	}
	issues.RejectedCount, err = m.Store.Rejections.CountSince(ctx, m.Partitions, since)
	return issues, err
}

// loadCursors returns the cursor of every stream. Before the first migration, all are at the initial position.
func (m ImportMonitor) loadCursors(ctx context.Context) (cursors []zeebe.Cursor, err error) {
	stored, err := m.Store.Cursors.LoadAll(ctx, m.Partitions)
	if store.IsIndexMissing(err) {
		stored = make([]store.PartitionCursors, len(m.Partitions))
	} else if err != nil {
		return nil, err
	}
	for i, partition := range m.Partitions {
		cursors = append(cursors, zeebe.NewProgress(partition, stored[i].Streams).Cursors...)
	}
	return cursors, nil
}
