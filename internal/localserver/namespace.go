package localserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tidemark-project/tidemark/internal/concurrency"
)

const (
	probeTimeout = 5 * time.Second
	// namespaceRetention matches the namespaces that "temporal server start-dev" creates.
	namespaceRetention = 24 * time.Hour
)

// callTemporal uses gRPC directly, because the SDK's retries would slow the polling.
func callTemporal(ctx context.Context, address string, call func(context.Context, workflowservice.WorkflowServiceClient) error) error {
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return call(ctx, workflowservice.NewWorkflowServiceClient(conn))
}

// probeNamespace returns nil once the history service, which is the last to become ready,
// returns NotFound for a nonexistent workflow in namespace.
func probeNamespace(ctx context.Context, address, namespace string) error {
	return callTemporal(ctx, address, func(ctx context.Context, service workflowservice.WorkflowServiceClient) error {
		_, err := service.DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{
			Namespace: cmp.Or(namespace, defaultNamespace),
			Execution: &common.WorkflowExecution{WorkflowId: "readiness-probe"},
		})
		if _, notFound := errors.AsType[*serviceerror.NotFound](serviceerror.FromStatus(status.Convert(err))); notFound {
			return nil
		}
		return err
	})
}

// ensureNamespace registers namespace on a running server if necessary, and waits until it is usable.
func ensureNamespace(ctx context.Context, address, namespace string) error {
	namespace = cmp.Or(namespace, defaultNamespace)
	err := callTemporal(ctx, address, func(ctx context.Context, service workflowservice.WorkflowServiceClient) error {
		_, err := service.RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
			Namespace:                        namespace,
			WorkflowExecutionRetentionPeriod: durationpb.New(namespaceRetention),
		})
		return err
	})
	if err != nil && status.Code(err) != codes.AlreadyExists {
		return fmt.Errorf("create namespace %q: %w", namespace, err)
	}
	ctx, cancel := context.WithTimeout(ctx, temporalStartTimeout)
	defer cancel()
	isReady := func() (bool, error) { return probeNamespace(ctx, address, namespace) == nil, nil }
	if err := concurrency.Poll(ctx, readyPollInterval, isReady); err != nil {
		return fmt.Errorf("wait for namespace %q: %w", namespace, err)
	}
	return nil
}
