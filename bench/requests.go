package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

const (
	concurrentRequestCount = 50
	maxServiceMB           = 512
	// firstTaskKey is the key of the first of 1,000 tasks in process instance 1. Later tasks have their own instances.
	firstTaskKey, firstSingleTaskKey = 1000, 2000
)

// apiCall is a request below /v1/tasks/. A %d in path is replaced by the key of the client's own task.
type apiCall struct{ title, method, path, body string }

func newSearchCall(title string, pageSize int, fullValues bool, names ...string) apiCall {
	for i, name := range names {
		names[i] = fmt.Sprintf(`{"name":%q,"alwaysReturnFullValue":%t}`, name, fullValues)
	}
	return apiCall{title, http.MethodPost, "search", fmt.Sprintf(
		`{"processInstanceKey":"1","sort":[{"field":"creationTime"}],"pageSize":%d,"includeVariables":[%s]}`, pageSize, strings.Join(names, ","))}
}

func newStringValue(byteCount int) string { return `"` + strings.Repeat("v", byteCount) + `"` }

func encodeVariables(count, valueBytes int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"name":"v%d","value":%q}`, i, newStringValue(valueBytes))
	}
	return `{"variables":[` + strings.Join(entries, ",") + `]}`
}

// benchRequests fails if the service's peak memory reaches maxServiceMB. The peak is cumulative over the rows.
func benchRequests(h *harness) {
	sourcePrefix := h.newIndexPrefix()
	gateway := must(gatewaysim.Start(must(zeebesim.NewBroker(zeebesim.Options{Seed: 1, Partitions: listPartitions(1)})), zeebesim.NewExporter(h.client, sourcePrefix)))
	h.addCleanup(func() { _ = gateway.Close() })
	tidemark := h.newInstallation(sourcePrefix, listGatewayVariables(gateway)...)
	tidemark.storeLargeVariables()
	service := tidemark.startService("run")
	tasksURL := service.findURL() + "/v1/tasks/"

	distinctValues := newSearchCall("125 distinct values of 1 MB", 125, true, "large")
	largeCalls := []apiCall{
		newSearchCall("100 tasks that share a value of 1 MB", 100, true, "shared"),
		newSearchCall("Previews of 2,000 long values", 1000, false, "long0", "long1"),
		distinctValues,
		{"Drafts of 8 MiB", http.MethodPost, "%d/variables", encodeVariables(2, 4<<20-100)},
		// The simulated broker does not have the tasks, so it rejects each command after receiving it.
		{"Completions of 8 MiB", http.MethodPatch, "%d/complete", encodeVariables(2, 4<<20-100)},
	}
	printHeader("Request", "Clients", "Count of each status", "Slowest response", "Peak memory so far")
	run := func(title string, clientCount int, calls ...apiCall) {
		if h.includesRow(title) {
			statuses, duration := sendConcurrently(tasksURL, clientCount, calls)
			printRow(title, clientCount, statuses, duration, service.readUsage().formatMemory())
		}
	}
	for _, call := range []apiCall{
		{"Past a limit: a body of 9 MiB", http.MethodPost, "search", strings.Repeat(" ", 9<<20)},
		newSearchCall("Past a limit: a page of 1,001", 1001, false),
		newSearchCall("Past a limit: 200 distinct values of 1 MB", 200, true, "large"),
		distinctValues,
	} {
		run(call.title, 1, call)
	}
	for _, call := range largeCalls {
		run(call.title, concurrentRequestCount, call)
	}
	run("All of these, a 1 GB response and 10,000 drafts", concurrentRequestCount, slices.Concat(slices.Repeat(largeCalls, 9), []apiCall{
		newSearchCall("", 1000, true, "shared"), {"", http.MethodPost, "%d/variables", encodeVariables(10_000, 790)},
	})...)
	if peakMB := service.readUsage().peakMB; peakMB >= maxServiceMB {
		checkError(fmt.Errorf("the service's peak memory is %d MB, expected less than %d MB", peakMB, maxServiceMB))
	}
}

// sendConcurrently sends one request from each client, cycling through calls. It returns the count of each status.
func sendConcurrently(tasksURL string, clientCount int, calls []apiCall) (summary string, duration time.Duration) {
	client, statuses, start := newHTTPClient(clientCount), make([]int, clientCount), time.Now()
	defer client.CloseIdleConnections()
	checkError(concurrency.ForEach(clientCount, clientCount, func(i int) error {
		call := calls[i%len(calls)]
		request, err := http.NewRequest(call.method, tasksURL+strings.Replace(call.path, "%d", strconv.Itoa(firstSingleTaskKey+i), 1), strings.NewReader(call.body))
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		statuses[i] = response.StatusCode
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}))
	counts := map[int]int{}
	for _, status := range statuses {
		counts[status]++
	}
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d: %d", status, counts[status]))
	}
	return strings.Join(parts, ", "), time.Since(start)
}

// storeLargeVariables stores the tasks and variables that benchRequests reads.
func (i installation) storeLargeVariables() {
	h := i.harness
	target := store.New(h.client, store.Options{Prefix: i.prefix})
	checkError(target.Schema.Migrate(h.ctx))
	var documentSet projection.DocumentSet
	addVariable := func(task *projection.Task, scopeID, name string, byteCount int) {
		variable := &projection.Variable{Header: task.Header, ScopeFlowNodeID: scopeID, Name: name}
		variable.Kind, variable.ID, variable.VariableValue = projection.KindVariable, scopeID+"-"+name, projection.Projector{}.NewVariableValue(newStringValue(byteCount))
		documentSet.Add(variable, true)
	}
	for key := firstTaskKey; key < firstSingleTaskKey+concurrentRequestCount; key++ {
		id := strconv.Itoa(key)
		task := &projection.Task{FlowNodeInstanceID: id, Implementation: projection.ImplementationJob, CreationTime: new(projection.Instant(key))}
		task.Header = projection.Header{Kind: projection.KindTask, ID: id, Key: int64(key), TenantID: projection.DefaultTenant, PartitionID: 1, ProcessInstanceID: "1"}
		task.State = projection.StateCreated
		documentSet.Add(task, true)
		switch {
		case key >= firstSingleTaskKey:
			task.ProcessInstanceID = id
			addVariable(task, id, "large", 1e6)
		case key == firstTaskKey:
			addVariable(task, "1", "shared", 1e6)
			fallthrough
		case key < firstTaskKey+200:
			addVariable(task, id, "large", 1e6)
		}
		addVariable(task, id, "long0", 9000)
		addVariable(task, id, "long1", 9000)
		if key%concurrentRequestCount == concurrentRequestCount-1 {
			must(target.Documents.Put(h.ctx, must(store.EncodeDocuments(&documentSet))))
			documentSet = projection.DocumentSet{}
		}
	}
	checkError(target.Refresh(h.ctx))
}
