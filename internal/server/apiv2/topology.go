package apiv2

import (
	"net/http"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
)

type topology struct {
	Brokers           httpjson.Array[broker] `json:"brokers"`
	ClusterID         nullString             `json:"clusterId"`
	ClusterSize       int32                  `json:"clusterSize"`
	PartitionsCount   int32                  `json:"partitionsCount"`
	ReplicationFactor int32                  `json:"replicationFactor"`
	GatewayVersion    string                 `json:"gatewayVersion"`
	// LastCompletedChangeID is always empty, because the gRPC protocol does not report it.
	LastCompletedChangeID string `json:"lastCompletedChangeId"`
}

type broker struct {
	NodeID     int32                     `json:"nodeId"`
	Host       string                    `json:"host"`
	Port       int32                     `json:"port"`
	Version    string                    `json:"version"`
	Partitions httpjson.Array[partition] `json:"partitions"`
}

type partition struct {
	ID     int32  `json:"partitionId"`
	Role   string `json:"role"`
	Health string `json:"health"`
}

func newBroker(b gateway.Broker) broker {
	return broker{b.NodeID, b.Host, b.Port, b.Version, convertItems(b.Partitions, func(p gateway.Partition) partition { return partition(p) })}
}

func (a API) getTopology(r apiRequest) (any, error) {
	current, err := a.Gateway.GetTopology(r.Context())
	if err != nil {
		message := "Zeebe's gateway did not return its topology: check camunda.tasklist.zeebe.gatewayAddress and the server's log"
		return nil, &httpjson.Error{Status: http.StatusServiceUnavailable, Message: message, Cause: err}
	}
	return topology{
		Brokers: convertItems(current.Brokers, newBroker), ClusterID: nullString(current.ClusterID), ClusterSize: current.ClusterSize,
		PartitionsCount: current.PartitionCount, ReplicationFactor: current.ReplicationFactor, GatewayVersion: current.GatewayVersion,
	}, nil
}
