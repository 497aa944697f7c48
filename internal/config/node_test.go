package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
)

func listOwnedPartitions(node config.Node, partitionCount int) (partitions []int) {
	for p := 1; p <= partitionCount; p++ {
		if node.OwnsPartition(p, partitionCount) {
			partitions = append(partitions, p)
		}
	}
	return partitions
}

func TestOwnsPartition_EvenContiguousBlocks(t *testing.T) {
	for partitions := 1; partitions <= 64; partitions++ {
		for nodes := 1; nodes <= 32; nodes++ {
			var all []int
			for id := range nodes {
				block := listOwnedPartitions(config.Node{Count: nodes, ID: id}, partitions)
				require.Contains(t, []int{partitions / nodes, partitions/nodes + 1}, len(block))
				all = append(all, block...)
			}
			require.Len(t, all, partitions, "%d nodes", nodes)
			require.IsIncreasing(t, all, "%d nodes", nodes)
		}
	}
}

func TestOwnsPartition_EdgeCases(t *testing.T) {
	assert.Equal(t, []int{1, 2, 3}, listOwnedPartitions(config.Node{}, 3))
	assert.Equal(t, []int{2, 9}, listOwnedPartitions(config.Node{PartitionIDs: []int{2, 9, 11}, Count: 2}, 10))
	assert.True(t, config.Node{Count: 2, ID: 1}.OwnsPartition(11, 10), "a partition that is newer than the count")
}
