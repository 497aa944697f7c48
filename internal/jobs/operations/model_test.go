package operations_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/worker"

	"github.com/tidemark-project/tidemark/activities"
	"github.com/tidemark-project/tidemark/internal/concurrency"
	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
	"github.com/tidemark-project/tidemark/workflows"
)

var (
	modelSeed         = flag.Uint64("seed", 1, "seed of the model-based test")
	requestsPerClient = flag.Int("requests", 10, "number of requests per client in the model-based test")
)

const (
	clientCount     = 6
	correctedSuffix = "-corrected"
)

// simulation sends random requests through two nodes while it injects faults. The seed determines the requests and
// the sequence of faults; the scheduler determines how they interleave. Each request's user name is unique, and is
// also its assignee or its variable, so that the broker's state shows what became of it.
type simulation struct {
	*installation
	nodes [2]*node
	// attempts is held for reading by each running attempt, so that the clock advances only while no command is in flight.
	attempts sync.RWMutex
	// listenerRuns holds the decisions for each user name, or for each task's unassignments. The gateway's lock guards it.
	listenerRuns map[string][]zeebesim.ListenerResult

	mu          sync.Mutex
	activeKeys  []int64
	usedKeys    map[int64]bool
	responses   map[string]model.Outcome
	faultRandom *rand.Rand
}

// node is a web app and a worker. A kill cancels its running attempts, which then neither send nor store anything.
type node struct {
	service  *operations.Service
	executor *operations.Executor
	mu       sync.Mutex
	lifetime context.Context
	cancel   context.CancelFunc
}

func (n *node) killAndRestart() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cancel()
	n.lifetime, n.cancel = context.WithCancel(context.Background())
}

func (n *node) getLifetime() context.Context {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.lifetime
}

func TestOperations_MatchBrokerState(t *testing.T) {
	t.Parallel()
	for _, version := range []string{withListeners, withoutListeners} {
		t.Run(version, func(t *testing.T) {
			s := &simulation{
				installation: startInstallation(t, *modelSeed, version), faultRandom: rand.New(rand.NewPCG(*modelSeed, 0)),
				listenerRuns: map[string][]zeebesim.ListenerResult{}, usedKeys: map[int64]bool{}, responses: map[string]model.Outcome{},
			}
			s.run()
			s.checkOutcomes()
		})
	}
}

func (s *simulation) startNode() *node {
	n := &node{executor: s.newExecutor(s.gateway.Settings())}
	n.service = &operations.Service{Repository: n.executor.Repository, Tasks: s.tasks, Jobs: s.Jobs}
	n.lifetime, n.cancel = context.WithCancel(context.Background())
	execute := func(_ context.Context, input model.OperationInput) (model.OperationResult, error) {
		s.attempts.RLock()
		defer s.attempts.RUnlock()
		return n.executor.Execute(n.getLifetime(), input)
	}
	definitions := activities.Definitions{model.ActivityExecuteOperation: {Func: execute, HeartbeatInterval: time.Second}}
	// Every fourth operation starts as it would on a node without the web app.
	var operationCount atomic.Int64
	maps.Copy(definitions, activities.DefineLocalOperations(context.Background(), execute, func() bool { return operationCount.Add(1)%4 != 0 }))
	for _, queue := range []string{string(s.Jobs.Prefix), s.Jobs.Prefix.JobID(model.JobOperations)} {
		options := worker.Options{DisableWorkflowWorker: queue != string(s.Jobs.Prefix)}
		options.Interceptors = append(append(options.Interceptors, workflows.Interceptors...), definitions.NewInterceptor())
		poller := worker.New(s.Jobs.Temporal, queue, options)
		if !options.DisableWorkflowWorker {
			workflows.Register(poller)
		}
		definitions.Register(poller)
		require.NoError(s.T, poller.Start())
		s.T.Cleanup(poller.Stop)
	}
	return n
}

func (s *simulation) run() {
	s.nodes = [2]*node{s.startNode(), s.startNode()}
	busyKey := s.reserveTask(true)
	for slot := range clientCount {
		s.activeKeys = append(s.activeKeys, s.reserveTask(slot > 0))
	}
	s.withBroker(func(b *zeebesim.Broker) { b.SetTaskListener(s.newListener()) })
	s.gateway.Intercept(s.chooseFault)

	ctx, stop := context.WithCancel(s.T.Context())
	var background, clients sync.WaitGroup
	defer background.Wait()
	defer stop()
	random := rand.New(rand.NewPCG(*modelSeed, 1))
	repeat := func(interval time.Duration, action func()) {
		background.Go(func() { concurrency.Repeat(ctx, interval, action) })
	}
	repeat(100*time.Millisecond, func() { s.disturbBroker(random, busyKey) })
	repeat(2*time.Second, s.importRecords)
	repeat(time.Second, func() {
		s.attempts.Lock()
		defer s.attempts.Unlock()
		s.clockOffset.Add(int64(2 * time.Minute))
	})
	for _, n := range s.nodes {
		repeat(time.Second, func() { _ = n.executor.ConfirmOperations(n.getLifetime(), false) }) // A kill makes it fail.
	}
	for client := range clientCount {
		clients.Go(func() { s.runClient(client) })
	}
	clients.Wait()
	s.WaitUntil(func(c *assert.CollectT) {
		assert.NoError(c, s.tasks.RefreshLiveIndex(ctx))
		pending, err := s.tasks.FindPendingOperations(ctx, time.Now(), 1)
		assert.NoError(c, err)
		assert.Empty(c, pending)
	})
}

func (s *simulation) runClient(client int) {
	random := rand.New(rand.NewPCG(*modelSeed, uint64(client)+10))
	for index := range *requestsPerClient {
		name := fmt.Sprintf("request-%d-%d", client, index)
		task := s.selectTask(random.IntN(clientCount))
		request := newCompletion(name, map[string]string{"request": strconv.Quote(name)})
		// Zeebe has no part in the assignment of a job.
		switch roll := random.IntN(10); {
		case task.Implementation != projection.ImplementationNative || roll < 2:
		case roll < 4:
			request = operations.Request{Type: projection.OperationUnassign, User: name}
		default:
			request = newAssignment(name, roll > 5)
		}
		outcome := model.OutcomeApplied
		err := s.nodes[client%2].service.Submit(s.T.Context(), task, request)
		if failure, isFailure := errors.AsType[*operations.Failure](err); isFailure {
			outcome = failure.Outcome
		} else {
			assert.NoError(s.T, err)
		}
		s.mu.Lock()
		s.responses[name] = outcome
		s.mu.Unlock()
	}
}

// selectTask returns the stored task in slot, which it first replaces if it is finished.
func (s *simulation) selectTask(slot int) *projection.Task {
	s.mu.Lock()
	defer s.mu.Unlock()
	task := s.getTask(s.activeKeys[slot])
	if task.IsFinished() {
		if key, isReserved := s.tryReserveTask(slot > 0); isReserved {
			s.activeKeys[slot], task = key, s.getTask(key)
		}
	}
	s.usedKeys[task.Key] = true
	return task
}

func (s *simulation) chooseFault(gatewaysim.Command) gatewaysim.Fault {
	s.mu.Lock()
	roll := s.faultRandom.IntN(20)
	s.mu.Unlock()
	if roll < 3 {
		s.nodes[roll%2].killAndRestart()
	}
	return map[int]gatewaysim.Fault{
		0: gatewaysim.DropCommand(), 3: gatewaysim.DropCommand(), 4: gatewaysim.DropResponse(), 5: gatewaysim.DropResponse(),
		6: gatewaysim.TimeOut(), 7: gatewaysim.Overload(),
	}[roll]
}

func (s *simulation) newListener() func(zeebesim.ListenerJob) zeebesim.ListenerResult {
	random := rand.New(rand.NewPCG(*modelSeed, 2))
	return func(job zeebesim.ListenerJob) (result zeebesim.ListenerResult) {
		name := job.Assignee
		switch job.Action {
		case "complete":
			name = strings.Trim(string(job.Variables["request"]), `"`)
		case "unassign":
			name = formatUnassignments(job.TaskKey)
		}
		result.Slow = random.IntN(4) == 0
		switch roll := random.IntN(4); {
		case roll == 0:
			result.DeniedReason = "denied " + name
		case roll == 1 && name == job.Assignee:
			result.Assignee = name + correctedSuffix
		}
		s.listenerRuns[name] = append(s.listenerRuns[name], result)
		return result
	}
}

// formatUnassignments names all unassignments of a task, which the broker cannot distinguish.
func formatUnassignments(key int64) string { return fmt.Sprint("unassign-", key) }

// disturbBroker acts as Zeebe's other clients, its listeners and its exporter. It ignores rejections.
func (s *simulation) disturbBroker(random *rand.Rand, busyKey int64) {
	s.mu.Lock()
	key := s.activeKeys[random.IntN(clientCount)]
	s.mu.Unlock()
	_ = s.setVariable(key, "amount", strconv.Itoa(random.IntN(1000)))
	switch random.IntN(12) {
	case 0, 1:
		_ = s.assignInBroker(key, "other-client")
	case 2, 3, 4, 5:
		s.completeSlowListeners()
	case 6:
		s.nodes[random.IntN(2)].killAndRestart()
	}
	if random.IntN(3) == 0 {
		_ = s.assignInBroker(busyKey, "other-client")
		s.exportRecords()
	}
}

// countApplied returns the number of applied commands for each name, and checks that no assignment is applied twice.
func (s *simulation) countApplied() map[string]int {
	counts := map[string]int{}
	for _, record := range s.log {
		if value, isTask := record.Value.(zeebesim.UserTaskValue); isTask && record.Intent == "ASSIGNED" {
			name := strings.TrimSuffix(value.Assignee, correctedSuffix)
			assert.False(s.T, strings.HasPrefix(name, "request") && counts[name] > 0, "%s was applied twice", name)
			counts[cmp.Or(name, formatUnassignments(record.Key))]++
		}
	}
	for key := range s.usedKeys {
		counts[strings.Trim(string(s.getBrokerTask(key).Payload["request"]), `"`)]++
	}
	return counts
}

func (s *simulation) checkOutcomes() {
	t := s.T
	s.completeSlowListeners()
	s.exportRecords()
	s.importRecords()
	require.NoError(t, s.executor.ConfirmOperations(t.Context(), true))
	appliedCounts, outcomeCounts := s.countApplied(), map[model.Outcome]int{}
	for key := range s.usedKeys {
		task, expected := s.getTask(key), s.getBrokerTask(key)
		assert.EqualValues(t, expected.State, task.State)
		assert.Equal(t, expected.Assignee, *cmp.Or(task.Assignee, new("")))
		history, err := s.tasks.ListOperations(t.Context(), task)
		require.NoError(t, err)
		unassignments := map[model.Outcome]int{}
		for _, operation := range history {
			outcome := model.Outcome(operation.Outcome)
			outcomeCounts[outcome]++
			assert.False(t, operation.AwaitsRecord, operation.User)
			assert.Contains(t, []model.Outcome{outcome, model.OutcomeUnknown}, s.responses[operation.User], "response to %s", operation.User)
			delete(s.responses, operation.User)
			if operation.Type == projection.OperationUnassign {
				unassignments[outcome]++
			} else {
				s.checkOperation(key, operation, appliedCounts[operation.User] > 0)
			}
		}
		name, unknownCount := formatUnassignments(key), unassignments[model.OutcomeUnknown]
		assert.GreaterOrEqual(t, appliedCounts[name], unassignments[model.OutcomeApplied], name)
		assert.LessOrEqual(t, appliedCounts[name], unassignments[model.OutcomeApplied]+unknownCount, name)
		assert.LessOrEqual(t, len(s.listenerRuns[name]), unassignments[model.OutcomeApplied]+unassignments[model.OutcomeDenied]+unknownCount, name)
	}
	for name, outcome := range s.responses {
		assert.NotEqual(t, model.OutcomeApplied, outcome, "%s has no stored operation", name)
		assert.Zero(t, appliedCounts[name], "%s has no stored operation", name)
	}
	t.Log("outcomes:", outcomeCounts)
	assert.Positive(t, outcomeCounts[model.OutcomeApplied])
}

func (s *simulation) checkOperation(key int64, operation *projection.Operation, isApplied bool) {
	t, name, outcome := s.T, operation.User, model.Outcome(operation.Outcome)
	runs := s.listenerRuns[name]
	require.LessOrEqual(t, len(runs), 1, "listener runs of %s", name)
	decision := append(runs, zeebesim.ListenerResult{})[0]
	if outcome == model.OutcomeUnknown {
		assert.Contains(t, operation.Detail, "another client has changed the assignee", name)
		return
	}
	assert.Equal(t, isApplied, outcome == model.OutcomeApplied, "%s is %s: %s", name, outcome, operation.Detail)
	assert.Equal(t, decision.DeniedReason != "", outcome == model.OutcomeDenied, "%s is %s: %s", name, outcome, operation.Detail)
	assert.Contains(t, operation.Detail, decision.DeniedReason, name)
	switch {
	case isApplied && operation.Type == projection.OperationComplete:
		s.assertSnapshot(key)
	case isApplied:
		assert.Equal(t, cmp.Or(decision.Assignee, name), operation.Assignee)
	}
}
