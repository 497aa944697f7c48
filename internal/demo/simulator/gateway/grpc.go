package gateway

import (
	"errors"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
)

func (g *Gateway) serveGRPC(_ any, stream grpc.ServerStream) error {
	var request emptypb.Empty
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	method, _ := grpc.MethodFromServerStream(stream)
	command, err := decodeCommand(method, gateway.Message(request.ProtoReflect().GetUnknown()))
	if err != nil {
		return err
	}
	created, err := g.executeCommand(command)
	switch rejected, isRejected := errors.AsType[*rejection](err); {
	case err == nil:
		// This is a CreateProcessInstanceResponse. It is empty for any other command.
		var response emptypb.Empty
		response.ProtoReflect().SetUnknown([]byte(gateway.Message{}.AppendInt(1, created.DefinitionKey).AppendString(2, created.BpmnProcessID).
			AppendInt(3, int64(created.Version)).AppendInt(4, created.Key).AppendString(5, created.TenantID)))
		return stream.SendMsg(&response)
	case isRejected:
		return status.Error(rejectionStatuses[rejected.rejectionType].grpc, err.Error())
	case errors.Is(err, errOverloaded):
		return status.Error(codes.ResourceExhausted, err.Error())
	case errors.Is(err, errTimeout):
		return status.Error(codes.DeadlineExceeded, err.Error())
	default:
		return status.Error(codes.Aborted, err.Error())
	}
}

// decodeCommand reads the fields that gateway.proto defines for the request of method. Its error is a gRPC status.
func decodeCommand(method string, request gateway.Message) (Command, error) {
	command, document := Command{Key: request.GetInt(1)}, ""
	switch strings.TrimPrefix(method, "/gateway_protocol.Gateway/") {
	case "CompleteJob":
		command.Action, document = CompleteJob, request.GetString(2)
	case "CreateProcessInstance":
		command = Command{Action: CreateInstance, Definition: gateway.Definition{
			Key: request.GetInt(1), BpmnProcessID: request.GetString(2), Version: request.GetInt32(3), TenantID: request.GetString(6),
		}}
		document = request.GetString(4)
	case "CancelProcessInstance":
		command.Action = CancelInstance
	case "SetVariables":
		command.Action, document, command.IsLocal = SetVariables, request.GetString(2), request.GetInt(3) != 0
	case "UpdateJobRetries":
		command.Action, command.Retries = UpdateJobRetries, request.GetInt32(2)
	case "ResolveIncident":
		command.Action = ResolveIncident
	default:
		return command, status.Errorf(codes.Unimplemented, "the simulated gateway does not serve %s", method)
	}
	if document != "" && jsoncodec.Unmarshal([]byte(document), &command.Variables) != nil {
		return command, status.Error(codes.InvalidArgument, "the field variables is not a JSON object")
	}
	return command, nil
}
