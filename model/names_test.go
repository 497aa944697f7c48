package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/model"
)

func TestSourceQueue_BoundsTheQueuesOfAllPartitions(t *testing.T) {
	prefix, queues := model.Prefix("p"), map[string]bool{}
	for partition := 1; partition <= model.MaxPartitions; partition++ {
		queue := prefix.SourceQueue(model.SourceID{Job: model.JobImport, Partition: partition})
		queues[queue] = true
		if partition <= model.MaxPartitionQueues {
			assert.Equal(t, prefix.PartitionID(model.JobImport, partition), queue)
		}
	}
	assert.Len(t, queues, model.MaxPartitionQueues)
}
