package gateway

import (
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
)

// brokerPort is the default port of a broker's command API.
const brokerPort = 26501

// serveTopology reports one broker that is the healthy leader of every partition. Protobuf omits these enums and its node id, which are 0.
func (g *Gateway) serveTopology(_ any, stream grpc.ServerStream) error {
	if err := stream.RecvMsg(&emptypb.Empty{}); err != nil {
		return err
	}
	g.mu.Lock()
	version, partitionIDs := g.broker.GetTopology()
	g.mu.Unlock()
	appendInteger := func(message []byte, field protowire.Number, value int) []byte {
		return protowire.AppendVarint(protowire.AppendTag(message, field, protowire.VarintType), uint64(value))
	}
	appendBytes := func(message []byte, field protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), value)
	}
	broker := appendInteger(appendBytes(nil, 2, []byte("127.0.0.1")), 3, brokerPort)
	for _, id := range partitionIDs {
		broker = appendBytes(broker, 4, appendInteger(nil, 1, id))
	}
	topology := appendBytes(nil, 1, appendBytes(broker, 5, []byte(version)))
	topology = appendInteger(topology, 2, 1)                 // clusterSize
	topology = appendInteger(topology, 3, len(partitionIDs)) // partitionsCount
	topology = appendInteger(topology, 4, 1)                 // replicationFactor
	response := &emptypb.Empty{}
	response.ProtoReflect().SetUnknown(appendBytes(topology, 5, []byte(version)))
	return stream.SendMsg(response)
}
