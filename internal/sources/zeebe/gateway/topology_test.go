package gateway

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// encodedTopology has one broker with three partitions: with default enums, as a dead follower, and with unknown enums.
const encodedTopology = "\x0a\x22" + "\x08\x02\x12\x01h\x18\x50" +
	"\x22\x02\x08\x01" + "\x22\x06\x08\x02\x10\x01\x18\x02" + "\x22\x06\x08\x03\x10\x09\x18\x09" + "\x2a\x058.7.1" +
	"\x10\x03\x18\x04\x20\x02\x2a\x058.7.0\x32\x02id"

func TestDecodeTopology(t *testing.T) {
	topology, err := decodeTopology([]byte(encodedTopology))
	require.NoError(t, err)
	assert.Equal(t, Topology{
		ClusterSize: 3, PartitionCount: 4, ReplicationFactor: 2, GatewayVersion: "8.7.0", ClusterID: "id",
		Brokers: []Broker{{NodeID: 2, Host: "h", Port: 80, Version: "8.7.1", Partitions: []Partition{
			{1, "leader", "healthy"}, {2, "follower", "dead"}, {3, "inactive", "unhealthy"},
		}}},
	}, topology)
	_, err = decodeTopology([]byte(encodedTopology[:9]))
	assert.ErrorIs(t, err, errInvalidMessage)
}

func FuzzDecodeTopology(f *testing.F) {
	f.Add([]byte(encodedTopology))
	f.Fuzz(func(t *testing.T, message []byte) {
		topology, _ := decodeTopology(message)
		for _, broker := range topology.Brokers {
			for _, partition := range broker.Partitions {
				assert.Contains(t, slices.Collect(maps.Values(partitionRoles)), partition.Role)
				assert.Contains(t, slices.Collect(maps.Values(partitionHealths)), partition.Health)
			}
		}
	})
}
