package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/types/known/emptypb"
)

// Topology is the cluster's state, as the gateway reports it. ClusterID is empty unless Zeebe is recent.
type Topology struct {
	Brokers                                        []Broker
	ClusterSize, PartitionCount, ReplicationFactor int32
	GatewayVersion, ClusterID                      string
}

// Broker is one node of the cluster.
type Broker struct {
	NodeID, Port  int32
	Host, Version string
	Partitions    []Partition
}

// Partition is a broker's replica of a partition. Role is leader, follower or inactive, and Health is healthy, unhealthy or dead.
type Partition struct {
	ID           int32
	Role, Health string
}

// The values of the protocol's enums, by number.
var (
	partitionRoles   = map[int64]string{0: "leader", 1: "follower", 2: "inactive"}
	partitionHealths = map[int64]string{0: "healthy", 1: "unhealthy", 2: "dead"}
)

var errInvalidMessage = errors.New("the response is not a valid protobuf message")

// GetTopology requests the cluster's current state.
func (c *Client) GetTopology(ctx context.Context) (Topology, error) {
	var response emptypb.Empty
	if err := c.sendGRPC(ctx, "Topology", nil, &response); err != nil {
		return Topology{}, fmt.Errorf("get the topology: %w", err)
	}
	return decodeTopology(Message(response.ProtoReflect().GetUnknown()))
}

// decodeTopology reports an unknown role as inactive and an unknown health as unhealthy.
func decodeTopology(message Message) (Topology, error) {
	topology := Topology{
		ClusterSize: message.GetInt32(2), PartitionCount: message.GetInt32(3), ReplicationFactor: message.GetInt32(4),
		GatewayVersion: message.GetString(5), ClusterID: message.GetString(6),
	}
	isValid := message.IsValid()
	for _, brokerInfo := range message.ListMessages(1) {
		broker := Broker{NodeID: brokerInfo.GetInt32(1), Host: brokerInfo.GetString(2), Port: brokerInfo.GetInt32(3), Version: brokerInfo.GetString(5)}
		for _, partition := range brokerInfo.ListMessages(4) {
			broker.Partitions = append(broker.Partitions, Partition{
				ID:     partition.GetInt32(1),
				Role:   cmp.Or(partitionRoles[partition.GetInt(2)], "inactive"),
				Health: cmp.Or(partitionHealths[partition.GetInt(3)], "unhealthy"),
			})
			isValid = isValid && partition.IsValid()
		}
		topology.Brokers, isValid = append(topology.Brokers, broker), isValid && brokerInfo.IsValid()
	}
	if !isValid {
		return Topology{}, errInvalidMessage
	}
	return topology, nil
}
