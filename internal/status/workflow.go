package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	workflowapi "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// stallFailureCount is the number of consecutive failures of a step that counts as a stall.
	stallFailureCount = 3
	// scheduleTimeout is how long a task may wait for a worker. It exceeds the failover time.
	scheduleTimeout = 10 * time.Second
	// signalWindow is how many of a history's last events are searched for a signal.
	signalWindow = 100
	// fetchActivity is the only step that stays pending while the job is idle.
	fetchActivity = "FetchBatch"
)

// workflowState is derived from the Temporal server's description of a workflow, because a query would need a worker.
type workflowState struct {
	// JobState is running, paused, stalled or stopped: only the backlog distinguishes idle from running.
	JobState
	id                                  string
	startTime, closeTime                time.Time
	children                            []string
	hasRunningActivity, hasFetchedBatch bool
	// hasOverdueTask is set once a task has waited too long for a worker.
	hasOverdueTask bool
}

// describeWorkflow ignores the state of the workflow's children.
func (b *reportBuilder) describeWorkflow(ctx context.Context, id string) workflowState {
	state := workflowState{id: id, JobState: JobState{State: model.StateStopped}}
	if b.reader.Jobs.Temporal == nil && b.reader.Temporal.Error == "" {
		return state
	}
	succeeded := b.queryService(ctx, &b.report.Temporal, func(ctx context.Context) error {
		described, err := b.reader.Jobs.Temporal.DescribeWorkflow(ctx, id, "")
		if jobs.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		description := described.RawResponse
		switch info := description.GetWorkflowExecutionInfo(); {
		case info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING:
			return b.classifyOpenWorkflow(ctx, &state, description)
		case info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_FAILED:
			if failure := b.reader.Jobs.Temporal.GetWorkflow(ctx, id, info.GetExecution().GetRunId()).Get(ctx, nil); failure != nil {
				state.LastError = jobs.DescribeFailure(failure)
			}
		}
		state.closeTime = description.GetWorkflowExecutionInfo().GetCloseTime().AsTime()
		return nil
	})
	if !succeeded {
		state.JobState = JobState{State: StateUnknown}
	}
	return state
}

func (b *reportBuilder) classifyOpenWorkflow(ctx context.Context, state *workflowState, description *workflowservice.DescribeWorkflowExecutionResponse) error {
	state.State, state.startTime = model.StateRunning, description.GetWorkflowExecutionInfo().GetStartTime().AsTime()
	for _, child := range description.GetPendingChildren() {
		state.children = append(state.children, child.GetWorkflowId())
	}
	// An abandoned fetch stays listed until its next heartbeat.
	states := slices.DeleteFunc(description.GetPendingActivities(), func(activity *workflowapi.PendingActivityInfo) bool {
		return activity.GetState() == enums.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED && activity.GetActivityType().GetName() == fetchActivity
	})
	task := description.GetPendingWorkflowTask()
	if task == nil && len(states)+len(state.children) == 0 {
		return b.classifyWaitingWorkflow(ctx, state, description.GetWorkflowExecutionInfo().GetHistoryLength())
	}
	for _, activity := range states {
		b.classifyActivity(state, activity)
	}
	if task == nil {
		return nil
	}
	if task.GetAttempt() > stallFailureCount {
		state.markStalled(fmt.Sprintf("the workflow %s fails repeatedly: Temporal's UI shows the cause", state.id))
	} else if task.GetState() == enums.PENDING_WORKFLOW_TASK_STATE_SCHEDULED && b.exceedsScheduleTimeout(task.GetScheduledTime().AsTime()) {
		state.hasOverdueTask = true
		state.markStalled("no worker is running: start `tidemark run` or `tidemark worker`")
	}
	if len(states) > 0 && !state.hasOverdueTask {
		return nil
	}
	signal, _, err := b.findLastSignal(ctx, state.id)
	if signal == model.SignalPause {
		state.JobState = JobState{State: model.StatePaused} // The next worker handles the signal first.
	}
	return err
}

// classifyWaitingWorkflow is for a workflow with nothing pending. It is paused, unless it waits for something that the description omits:
// a timer, or its first task, which a child gets only once its parent has recorded the start.
func (b *reportBuilder) classifyWaitingWorkflow(ctx context.Context, state *workflowState, lastEventID int64) error {
	events, err := b.readLastEvents(ctx, state.id)
	if slices.ContainsFunc(events, func(event *history.HistoryEvent) bool {
		return event.GetEventId() == lastEventID &&
			event.GetEventType() != enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED && event.GetEventType() != enums.EVENT_TYPE_TIMER_STARTED
	}) {
		state.State = model.StatePaused
	}
	return err
}

func (b *reportBuilder) classifyActivity(state *workflowState, activity *workflowapi.PendingActivityInfo) {
	name, scheduled := activity.GetActivityType().GetName(), activity.GetState() == enums.PENDING_ACTIVITY_STATE_SCHEDULED
	state.hasRunningActivity, state.hasFetchedBatch = state.hasRunningActivity || !scheduled, state.hasFetchedBatch || name != fetchActivity
	failure, failures := activity.GetLastFailure(), activity.GetAttempt()-1
	switch {
	case scheduled && b.exceedsScheduleTimeout(activity.GetScheduledTime().AsTime()):
		state.hasOverdueTask = true
		state.markStalled(describeUnservedQueue(activity.GetActivityOptions().GetTaskQueue().GetName()))
	case failure == nil || failure.GetApplicationFailureInfo().GetCategory() == enums.APPLICATION_ERROR_CATEGORY_BENIGN:
	case failures >= stallFailureCount:
		state.markStalled(fmt.Sprintf("%s has failed %d times: %s", name, failures, failure.GetMessage()))
	default:
		state.LastError = cmp.Or(state.LastError, failure.GetMessage())
	}
}

func (b *reportBuilder) exceedsScheduleTimeout(scheduled time.Time) bool {
	return b.report.ReadAt.Sub(scheduled) > scheduleTimeout
}

func describeUnservedQueue(queue string) string {
	return fmt.Sprintf("no live node serves the task queue %s: start one that has this module, and check every node's clusterNode settings", queue)
}

// markStalled keeps the first cause.
func (a *JobState) markStalled(cause string) {
	if a.State != model.StateStalled {
		*a = JobState{State: model.StateStalled, LastError: cause}
	}
}

// selectMostUrgent returns the first of the states with the highest urgency.
func selectMostUrgent(states []JobState) JobState {
	return slices.MinFunc(states, func(a, b JobState) int { return slices.Index(States, a.State) - slices.Index(States, b.State) })
}

// readLastEvents returns the end of a workflow's history, the latest event first.
func (b *reportBuilder) readLastEvents(ctx context.Context, id string) ([]*history.HistoryEvent, error) {
	request := &workflowservice.GetWorkflowExecutionHistoryReverseRequest{Namespace: b.reader.Config.Temporal.Namespace, MaximumPageSize: signalWindow}
	request.Execution = &common.WorkflowExecution{WorkflowId: id}
	page, err := b.reader.Jobs.Temporal.WorkflowService().GetWorkflowExecutionHistoryReverse(ctx, request)
	return page.GetHistory().GetEvents(), err
}

// findLastSignal returns the latest pause or resume among a workflow's last events, if there is one.
func (b *reportBuilder) findLastSignal(ctx context.Context, id string) (name string, at time.Time, err error) {
	events, err := b.readLastEvents(ctx, id)
	for _, event := range events {
		if name := event.GetWorkflowExecutionSignaledEventAttributes().GetSignalName(); name == model.SignalPause || name == model.SignalResume {
			return name, event.GetEventTime().AsTime(), nil
		}
	}
	return "", at, err
}

// listPollers returns the workers that recently polled queue. The result is never nil.
func (b *reportBuilder) listPollers(ctx context.Context, queue string) (workers []string, isKnown bool) {
	isKnown = b.reader.Jobs.Temporal != nil && b.queryService(ctx, &b.report.Temporal, func(ctx context.Context) (err error) {
		workers, err = b.reader.Jobs.ListPollers(ctx, queue, b.report.ReadAt)
		return err
	})
	return append([]string{}, workers...), isKnown
}

// getStateWithChildren returns a workflow's state, which is that of its most urgent descendant while it waits for children.
func (b *reportBuilder) getStateWithChildren(ctx context.Context, parent workflowState) JobState {
	if parent.State != model.StateRunning || len(parent.children) == 0 {
		return parent.JobState
	}
	children := make([]JobState, len(parent.children))
	runForEach(len(children), func(i int) { children[i] = b.getStateWithChildren(ctx, b.describeWorkflow(ctx, parent.children[i])) })
	if urgent := selectMostUrgent(children); urgent.State != model.StateStopped {
		return urgent
	}
	return parent.JobState
}
