package gateway_test

import (
	"encoding/json/jsontext"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
)

// createdResponse is a CreateProcessInstanceResponse of Zeebe 8.2, which has no tenantId. Like the expected requests,
// it is encoded by hand from gateway.proto.
const createdResponse = "\x08\x05\x12\x01p\x18\x02\x20\x81\x01"

func TestClient_InstanceCommandWireFormat(t *testing.T) {
	t.Parallel()
	received := make(chan string, 1)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		var request, response emptypb.Empty
		assert.NoError(t, stream.RecvMsg(&request))
		method, _ := grpc.MethodFromServerStream(stream)
		received <- method + " " + string(request.ProtoReflect().GetUnknown())
		response.ProtoReflect().SetUnknown([]byte(createdResponse))
		return stream.SendMsg(&response)
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	client, ctx, variables := newClient(t, config.Gateway{GatewayAddress: listener.Addr().String()}), t.Context(), gateway.Variables{"a": jsontext.Value("1")}
	assertRequest := func(err error, expected string) {
		t.Helper()
		require.NoError(t, err)
		assert.Equal(t, "/gateway_protocol.Gateway/"+expected, <-received)
	}

	key, definition, err := client.CreateInstance(ctx, gateway.Definition{BpmnProcessID: "p", TenantID: "t"}, variables)
	assertRequest(err, "CreateProcessInstance \x12\x01p\x18\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x22\x07{\"a\":1}\x32\x01t")
	assert.EqualValues(t, 129, key)
	assert.Equal(t, gateway.Definition{Key: 5, BpmnProcessID: "p", Version: 2}, definition)
	_, _, err = client.CreateInstance(ctx, gateway.Definition{Key: 5}, nil)
	assertRequest(err, "CreateProcessInstance \x08\x05")
	assertRequest(client.CancelInstance(ctx, 7), "CancelProcessInstance \x08\x07")
	assertRequest(client.SetVariables(ctx, 7, variables, true), "SetVariables \x08\x07\x12\x07{\"a\":1}\x18\x01")
	assertRequest(client.UpdateJobRetries(ctx, 7, 3), "UpdateJobRetries \x08\x07\x10\x03")
	assertRequest(client.ResolveIncident(ctx, 7), "ResolveIncident \x08\x07")
}

func FuzzMessage_ReadsAppendedFields(f *testing.F) {
	f.Add(int64(-1), "text", []byte(createdResponse[:4]))
	f.Fuzz(func(t *testing.T, number int64, text string, arbitrary []byte) {
		assert.LessOrEqual(t, len(gateway.Message(arbitrary).GetString(2)), len(arbitrary))
		message := gateway.Message{}.AppendInt(1, number).AppendString(2, text)
		assert.Equal(t, number, message.GetInt(1))
		assert.Equal(t, text, message.GetString(2))
		assert.Zero(t, message.GetInt(2))
	})
}
