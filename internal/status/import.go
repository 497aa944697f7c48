package status

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// inventoryTimeoutFactor extends the timeout for the inventory, which counts unread indices by partition.
const inventoryTimeoutFactor = 4

// readImport omits the import of an installation that only syncs OSDU.
func (b *reportBuilder) readImport(ctx context.Context) {
	var parent workflowState
	var stored map[int][]zeebe.Cursor
	var inventory *zeebe.Inventory
	runConcurrently(ctx,
		func(ctx context.Context) {
			parent = b.describeWorkflow(ctx, b.reader.Jobs.Prefix.JobID(model.JobImport))
		},
		func(ctx context.Context) {
			stored = b.loadSettledCursors(ctx)
			if b.usesZeebe() || len(stored) > 0 {
				inventory = b.readInventory(ctx, slices.Concat(slices.Collect(maps.Values(stored))...))
			}
		})
	if b.report.Source.Address == "" {
		return
	}
	ids := slices.AppendSeq(b.listChildPartitions(parent), maps.Keys(stored))
	if inventory != nil {
		ids = append(ids, inventory.Partitions()...)
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))

	partitions := make([]partitionState, len(ids))
	runConcurrently(ctx, b.checkExporter, func(ctx context.Context) {
		runForEach(len(ids), func(i int) {
			partitions[i] = partitionState{Partition: Partition{ID: ids[i], Streams: []Stream{}}}
			if stored != nil {
				partitions[i].stored = zeebe.NewProgress(ids[i], stored[ids[i]]).Cursors
			}
			b.readPartition(ctx, &partitions[i], inventory)
		})
	})
	b.detectSilentStalls(ctx, partitions)
	b.report.Import = b.summarizeImport(ctx, parent, partitions)
	b.addCompletenessProblems(partitions, inventory)
}

// loadSettledCursors is loadCursors, but first waits until each new gap is either filled or old enough to be reported.
func (b *reportBuilder) loadSettledCursors(ctx context.Context) map[int][]zeebe.Cursor {
	stored := b.loadCursors(ctx)
	hasNewGap := func(cursor zeebe.Cursor) bool {
		return cursor.HasGapYoungerThan(zeebe.GapGracePeriod, b.reader.Source.Now())
	}
	for _, cursors := range stored {
		if slices.ContainsFunc(cursors, hasNewGap) && concurrency.Sleep(ctx, zeebe.GapGracePeriod) == nil {
			return b.loadCursors(ctx)
		}
	}
	return stored
}

// loadCursors returns the stored cursors by partition, or nil if the target cannot be read.
func (b *reportBuilder) loadCursors(ctx context.Context) (stored map[int][]zeebe.Cursor) {
	b.queryService(ctx, &b.report.Target, func(ctx context.Context) error {
		ids, err := b.reader.Store.Cursors.RefreshAndListPartitions(ctx)
		if err != nil {
			return err
		}
		loaded, err := b.reader.Store.Cursors.LoadAll(ctx, ids)
		if err != nil {
			return err
		}
		stored = map[int][]zeebe.Cursor{}
		for i, id := range ids {
			stored[id] = loaded[i].Streams
		}
		return nil
	})
	return stored
}

// readInventory returns nil if the source cannot be read.
func (b *reportBuilder) readInventory(ctx context.Context, cursors []zeebe.Cursor) *zeebe.Inventory {
	b.report.Source.Address = b.reader.Source.URL()
	if !b.queryService(ctx, &b.report.Source, b.reader.Source.Ping) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, inventoryTimeoutFactor*cmp.Or(b.reader.Timeout, DefaultTimeout))
	defer cancel()
	inventory, err := b.reader.Source.TakeInventory(ctx, cursors)
	// The shards of an index that the exporter has just created need a moment to start.
	if err == nil && inventory.CheckSearchable() != nil && concurrency.Sleep(ctx, zeebe.GapGracePeriod) == nil {
		inventory, err = b.reader.Source.TakeInventory(ctx, cursors)
	}
	if err != nil {
		b.recordFailure(&b.report.Source, err)
		return nil
	}
	return inventory
}

func (b *reportBuilder) checkExporter(ctx context.Context) {
	ctx, cancel := b.withTimeout(ctx)
	defer cancel()
	isFormImported := func(key int64) (bool, error) {
		id := projection.StoredID(projection.KindForm, strconv.FormatInt(key, 10))
		existing, err := b.reader.Store.Writer.FindExisting(ctx, b.reader.Store.Aliases.Definitions(), []string{id})
		if store.IsIndexMissing(err) {
			return false, nil
		}
		return existing[id], err
	}
	for _, message := range b.reader.Source.CheckExporter(ctx, isFormImported) {
		b.addProblem(ProblemExporter, "%s", message)
	}
}

// usesZeebe is true also on a node whose own modules are disabled, since other nodes may have them.
func (b *reportBuilder) usesZeebe() bool {
	return b.reader.Config.ImporterEnabled || b.reader.Config.ArchiverEnabled || !b.reader.Config.OSDU.IsConfigured()
}

func (b *reportBuilder) listChildPartitions(parent workflowState) (partitions []int) {
	for _, child := range parent.children {
		if partition, err := strconv.Atoi(strings.TrimPrefix(child, parent.id+"-")); err == nil {
			partitions = append(partitions, partition)
		}
	}
	return partitions
}

func (b *reportBuilder) summarizeImport(ctx context.Context, parent workflowState, partitions []partitionState) *Import {
	parentState := parent.JobState
	if len(b.listChildPartitions(parent)) == 0 {
		parentState = b.getStateWithoutPartitions(ctx, parent)
	} else if !slices.ContainsFunc(partitions, func(p partitionState) bool { return p.State != model.StatePaused }) {
		parentState = JobState{State: model.StatePaused} // The nodes may be stopped for maintenance.
	}
	summary := &Import{JobState: parentState, Partitions: []Partition{}}
	var states []JobState
	if parentState.State == model.StateStalled {
		states = append(states, parentState)
		b.addProblem(ProblemStalled, "the import is stalled: %s", parentState.LastError)
	}
	for i := range partitions {
		partition := &partitions[i]
		if partition.State == model.StateStopped && len(parent.children) >= model.MaxPartitions {
			partition.markStalled(fmt.Sprintf("the import already runs %d partitions, which is its limit", model.MaxPartitions))
		}
		if partition.State == model.StateStopped && (parentState.State == model.StateStalled || parentState.State == model.StatePaused) {
			partition.JobState = parentState // Its workflow is yet to be started.
		} else if partition.State == model.StateStalled {
			b.addProblem(ProblemStalled, "partition %d is stalled: %s", partition.ID, partition.LastError)
		}
		summary.Partitions, states = append(summary.Partitions, partition.Partition), append(states, partition.JobState)
	}
	if len(states) > 0 && selectMostUrgent(states).State != model.StateStopped {
		summary.JobState = selectMostUrgent(states)
	}
	b.addStoppedProblem(ctx, parentState, partitions)
	return summary
}

// getStateWithoutPartitions returns the state of an import that is migrating, or waiting for the first record.
func (b *reportBuilder) getStateWithoutPartitions(ctx context.Context, parent workflowState) JobState {
	activity := b.getStateWithChildren(ctx, parent)
	if activity.State == model.StateRunning && len(parent.children) == 0 {
		activity.State = model.StateIdle
		b.queryService(ctx, &b.report.Target, func(ctx context.Context) error {
			isPaused, err := b.reader.Store.State.IsPaused(ctx, model.SourceID{Job: model.JobImport})
			if store.IsDataMissing(err) {
				return nil // The problem data-missing reports it.
			}
			if isPaused {
				activity.State = model.StatePaused
			}
			return err
		})
	}
	return activity
}

// addStoppedProblem reports the partitions that no workflow imports. A running Import starts the workflows of the
// partitions that it covers by itself, so their absence is transient.
func (b *reportBuilder) addStoppedProblem(ctx context.Context, parentState JobState, partitions []partitionState) {
	var stopped []int
	for _, partition := range partitions {
		if partition.State == model.StateStopped {
			stopped = append(stopped, partition.ID)
		}
	}
	remedy := "start `tidemark run`, or the workflow Import"
	if len(stopped) > 0 && parentState.State != model.StateStopped {
		ctx, cancel := b.withTimeout(ctx)
		defer cancel()
		covered := b.reader.Jobs.GetLatestImportInput(ctx).Partitions
		stopped = slices.DeleteFunc(stopped, func(id int) bool { return len(covered) == 0 || slices.Contains(covered, id) })
		remedy = "the running workflow Import is limited to other partitions, so cancel it and restart `tidemark run`"
	}
	if len(stopped) > 0 {
		b.addProblem(ProblemImportStopped, "no import is running for %s (%s): %s", humanize.FormatCount(len(stopped), "partition"), humanize.FormatList(stopped), remedy)
	}
}
