package workflows

import (
	"slices"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-project/tidemark/model"
)

// orderedSignalChannel receives the names of all signals. With one channel per signal, a pause and a resume
// that arrive in the same workflow task could be handled in the wrong order.
const orderedSignalChannel = "tidemark-ordered-signals"

// Interceptors must be installed on every worker that runs the workflows. They redirect known signals to
// orderedSignalChannel, and discard all others.
var Interceptors = []interceptor.WorkerInterceptor{&signalInterceptor{}}

type signalInterceptor struct {
	interceptor.WorkerInterceptorBase
}

type signalInbound struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (*signalInterceptor) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &signalInbound{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

func (s *signalInbound) HandleSignal(ctx workflow.Context, input *interceptor.HandleSignalInput) error {
	if !slices.Contains([]string{model.SignalPause, model.SignalResume, model.SignalDrain}, input.SignalName) {
		return nil
	}
	payload, err := converter.GetDefaultDataConverter().ToPayloads(input.SignalName)
	if err != nil {
		return err
	}
	input.SignalName, input.Arg = orderedSignalChannel, payload
	return s.Next.HandleSignal(ctx, input)
}
