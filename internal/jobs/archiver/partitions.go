package archiver

import (
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/model"
)

const (
	sweepRotationStateID = "archive-sweep-rotation"
	// sweptPartitionsPerRun is the number of partitions that a run visits only to sweep them.
	sweptPartitionsPerRun = 8
)

// SelectPartitions returns those of the sorted partitions that a run must visit: the ones with an instance that ended
// before the wait period, and a few others in rotation, so that every partition is eventually swept.
func (a *Archiver) SelectPartitions(ctx context.Context, partitions []int) ([]int, error) {
	if len(partitions) <= sweptPartitionsPerRun {
		return partitions, nil
	}
	if err := a.Store.Archive.Refresh(ctx, a.Store.Aliases.Live()); err != nil {
		return nil, err
	}
	due, err := a.Store.Archive.FilterEndedPartitions(ctx, partitions, a.formatNowMinus(a.WaitPeriod))
	if err != nil {
		return nil, err
	}
	type sweepRotation struct {
		NextPartition int `json:"nextPartition"`
	}
	var swept []int
	err = a.Store.State.Update(ctx, sweepRotationStateID, func(rotation *sweepRotation) error {
		start, _ := slices.BinarySearch(partitions, rotation.NextPartition)
		swept = slices.Concat(partitions[start:], partitions[:start])[:sweptPartitionsPerRun]
		rotation.NextPartition = swept[len(swept)-1] + 1
		return nil
	})
	return model.MergePartitions(slices.Concat(due, swept)), err
}
