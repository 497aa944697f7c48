package service

import (
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/model"
)

// SelectOwnedPartitions returns the partitions that node owns.
func SelectOwnedPartitions(node config.Node, partitions []int) []int {
	count := slices.Max(append([]int{0}, partitions...))
	return slices.DeleteFunc(slices.Clone(partitions), func(partition int) bool { return !node.OwnsPartition(partition, count) })
}

// AddImportedPartitions returns the sorted union of partitions and those that have a cursor,
// so that all nodes agree on the partition count after the source has expired a partition's records.
func AddImportedPartitions(ctx context.Context, deps *Dependencies, partitions []int) ([]int, error) {
	imported, err := deps.Store.Cursors.ListPartitions(ctx)
	return model.MergePartitions(imported, partitions), err
}
