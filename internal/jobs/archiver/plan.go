package archiver

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// Backlog describes the instances that are due for archiving and still in the live index.
type Backlog struct {
	InstanceCount int64
	// Age is the time since the earliest end of these instances, or 0 if there is none.
	Age time.Duration
}

// GetBacklog returns the total backlog of partitions, without refreshing the live index.
func (a *Archiver) GetBacklog(ctx context.Context, partitions ...int) (Backlog, error) {
	count, earliestEnd, err := a.Store.Archive.CountDue(ctx, store.DueFilter{Partitions: partitions, EndedBy: a.formatNowMinus(a.WaitPeriod)})
	if err != nil || count == 0 {
		return Backlog{}, err
	}
	return Backlog{InstanceCount: count, Age: a.Now().Sub(earliestEnd)}, nil
}

// PlanRun returns what a run on partitions would move and delete. It modifies nothing.
func (a *Archiver) PlanRun(ctx context.Context, partitions []int) (result model.ArchiveResult, err error) {
	filter := store.DueFilter{Partitions: partitions, EndedBy: a.formatNowMinus(a.WaitPeriod), Refresh: true}
	periods, err := a.Store.Archive.CountDueByPeriod(ctx, filter, string(a.Rollover))
	if err != nil {
		return result, err
	}
	var plannedIndices []string
	for _, period := range periods {
		index := a.Store.Indices.DefineArchive(time.UnixMilli(period.StartMillis)).Name
		plannedIndices = append(plannedIndices, index)
		result.Planned = append(result.Planned, model.PlannedMove{Index: index, Instances: period.Count})
	}
	expired, err := a.findExpiredIndices(ctx, plannedIndices)
	if err != nil {
		return result, err
	}
	result.ExpiredIndices = slices.Sorted(maps.Keys(expired))
	result.LockOwners, err = ListLocks(ctx, a.Store)
	return result, err
}
