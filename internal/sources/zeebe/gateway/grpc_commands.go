package gateway

import (
	"context"
	"errors"

	"google.golang.org/protobuf/types/known/emptypb"
)

// The field numbers in this file are those of Zeebe's gateway.proto. They are unchanged since 8.2, which ignores tenantId.

// latestVersion selects the latest version of a process.
const latestVersion = -1

// CompleteJob completes a job-based task.
func (c *Client) CompleteJob(ctx context.Context, key int64, variables Variables) error {
	document, err := encodeVariables(variables)
	if err != nil {
		return err
	}
	return c.sendGRPC(ctx, "CompleteJob", Message{}.AppendInt(1, key).AppendString(2, document), &emptypb.Empty{})
}

// Definition selects a process definition of TenantID by Key or, if that is 0, by BpmnProcessID and Version.
type Definition struct {
	Key           int64
	BpmnProcessID string
	// Version selects the latest version unless it is positive.
	Version  int32
	TenantID string
}

// CreateInstance starts a process instance, and returns its key and its definition. The command is not idempotent.
func (c *Client) CreateInstance(ctx context.Context, definition Definition, variables Variables) (int64, Definition, error) {
	document, err := encodeVariables(variables)
	if err != nil {
		return 0, Definition{}, err
	}
	request := Message{}.AppendInt(1, definition.Key)
	if definition.Key == 0 {
		if definition.Version <= 0 {
			definition.Version = latestVersion
		}
		request = request.AppendString(2, definition.BpmnProcessID).AppendInt(3, int64(definition.Version))
	}
	var response emptypb.Empty
	if err := c.sendGRPC(ctx, "CreateProcessInstance", request.AppendString(4, document).AppendString(6, definition.TenantID), &response); err != nil {
		return 0, Definition{}, err
	}
	fields := Message(response.ProtoReflect().GetUnknown())
	instanceKey := fields.GetInt(4)
	if instanceKey <= 0 {
		return 0, Definition{}, wrapOutcomeUnknown(errors.New("the response has no processInstanceKey"))
	}
	return instanceKey, Definition{Key: fields.GetInt(1), BpmnProcessID: fields.GetString(2), Version: fields.GetInt32(3), TenantID: fields.GetString(5)}, nil
}

// CancelInstance terminates a root process instance and the instances that it called.
func (c *Client) CancelInstance(ctx context.Context, key int64) error {
	return c.sendGRPC(ctx, "CancelProcessInstance", Message{}.AppendInt(1, key), &emptypb.Empty{})
}

// SetVariables sets variables of an element instance or process instance. Unless isLocal is set, each is written to the
// innermost scope that defines its name, or else to the process instance.
func (c *Client) SetVariables(ctx context.Context, elementKey int64, variables Variables, isLocal bool) error {
	document, err := encodeVariables(variables)
	if err != nil {
		return err
	}
	return c.sendGRPC(ctx, "SetVariables", Message{}.AppendInt(1, elementKey).AppendString(2, document).AppendBool(3, isLocal), &emptypb.Empty{})
}

// UpdateJobRetries sets the remaining retries of a job. It does not resolve the job's incident.
func (c *Client) UpdateJobRetries(ctx context.Context, key int64, retries int32) error {
	return c.sendGRPC(ctx, "UpdateJobRetries", Message{}.AppendInt(1, key).AppendInt(2, int64(retries)), &emptypb.Empty{})
}

// ResolveIncident resolves an incident. It is rejected with ReasonInvalidState while the incident's job has no retries.
func (c *Client) ResolveIncident(ctx context.Context, key int64) error {
	return c.sendGRPC(ctx, "ResolveIncident", Message{}.AppendInt(1, key), &emptypb.Empty{})
}

// encodeVariables returns a JSON object, or an empty string if there are no variables.
func encodeVariables(variables Variables) (string, error) {
	if len(variables) == 0 {
		return "", nil
	}
	document, err := encodePayload(variables)
	return string(document), err
}
