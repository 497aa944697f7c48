package main

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

const (
	openTaskCount  = 100_000
	apiClientCount = 20
	// meanThinkTime is a client's mean pause between requests, in the runs with pauses.
	meanThinkTime    = 500 * time.Millisecond
	apiRoundDuration = 2 * time.Second
)

// filterVariables are added to every instance. valueCount is the number of distinct values; 0 means one per instance.
var filterVariables = []struct {
	name, title string
	valueCount  int
}{
	{"tier", "a value that half of the tasks have", 2},
	{"region", "a value of 1 task in 50", 50},
	{"customer", "a value of 1 task in 1,000", 1000},
	{"order", "a value of a single task", 0},
}

func benchAPI(h *harness) {
	tidemark := h.newInstallation(h.newIndexPrefix(), "CAMUNDA_TASKLIST_IMPORTERENABLED=false", "CAMUNDA_TASKLIST_ARCHIVERENABLED=false")
	instanceCount := tidemark.storeOpenTasks(h.scaleSize(openTaskCount))
	tasksURL := tidemark.startService("run").findURL() + "/v1/tasks/"
	tidemark.measureSearches(tasksURL+"search", instanceCount)
}

// storeOpenTasks projects simulated records directly into the store, and returns the number of instances.
func (i installation) storeOpenTasks(count int) (instanceCount int) {
	h := i.harness
	target := store.New(h.client, store.Options{Prefix: i.prefix})
	checkError(target.Schema.Migrate(h.ctx))
	broker := must(zeebesim.NewBroker(zeebesim.Options{Seed: 1, Partitions: listPartitions(3), NoHistory: true}))
	var writers errgroup.Group
	writers.SetLimit(2)
	for taskCount := 0; taskCount < count; {
		var documentSet projection.DocumentSet
		projectRecords(&documentSet, broker.StartInstances(min(count-taskCount, 2000)))
		for _, entry := range slices.Clone(documentSet.Entries) {
			if task, ok := entry.Document.(*projection.Task); ok && task.State == projection.StateCreated {
				taskCount++
			} else if entry.Head().Kind == projection.KindProcessInstance {
				addFilterVariables(&documentSet, *entry.Head(), instanceCount)
				instanceCount++
			}
		}
		documents := must(store.EncodeDocuments(&documentSet))
		writers.Go(func() error {
			_, err := target.Documents.Put(h.ctx, documents)
			return err
		})
	}
	checkError(writers.Wait())
	checkError(target.Refresh(h.ctx))
	h.waitForMerges(i.prefix)
	return instanceCount
}

func addFilterVariables(documentSet *projection.DocumentSet, instance projection.Header, instanceIndex int) {
	for _, filter := range filterVariables {
		variable := &projection.Variable{Header: instance, ScopeFlowNodeID: instance.ID, Name: filter.name}
		variable.Kind, variable.ID, variable.Value = projection.KindVariable, instance.ID+"-"+filter.name, strconv.Itoa(instanceIndex)
		if filter.valueCount > 0 {
			variable.Value = strconv.Itoa(rand.IntN(filter.valueCount))
		}
		documentSet.Add(variable, true)
	}
}

func (i installation) measureSearches(searchURL string, instanceCount int) {
	h := i.harness
	directURL := h.clusterURL + "/" + i.prefix + "-live/_search"
	printHeader("Request", "Tasks per page", "p95, no pauses", "Requests per second", "Direct query's p95, no pauses", "p95, pauses of 0.5 s", "Direct query's p95, pauses of 0.5 s")
	printComparison := func(title string, buildAPIBody, buildDirectBody func() string) {
		if !h.includesRow(title) {
			return
		}
		h.measurePosts(searchURL, buildAPIBody, 0, h.warmUpCount)
		apiLatencies, directLatencies := h.measurePosts(searchURL, buildAPIBody, 0, h.runCount), h.measurePosts(directURL, buildDirectBody, 0, h.runCount)
		printRow(title, len(fetchTaskPage(searchURL, buildAPIBody())), computePercentile(apiLatencies, 95),
			len(apiLatencies)/(h.runCount*int(apiRoundDuration.Seconds())), computePercentile(directLatencies, 95),
			computePercentile(h.measurePosts(searchURL, buildAPIBody, meanThinkTime, h.runCount), 95),
			computePercentile(h.measurePosts(directURL, buildDirectBody, meanThinkTime, h.runCount), 95))
	}
	printQueueComparison := func(title, apiSort, directSort string) {
		printComparison(title, func() string { return `{"state":"CREATED","sort":[` + apiSort + `]}` }, func() string {
			return `{"size":50,"track_total_hits":false,"sort":[` + directSort + `,{"key":"asc"}],
				"query":{"bool":{"filter":[{"term":{"kind":"task"}},{"term":{"state":"CREATED"}}]}}}`
		})
	}
	printQueueComparison("A queue's first page", "", `{"creationTime":"desc"}`)
	printQueueComparison("Sorted by priority, then oldest first",
		`{"field":"priority","order":"DESC"},{"field":"creationTime","order":"ASC"}`, `{"priority":"desc"},{"creationTime":"asc"}`)
	// No single query filters tasks by a variable, so the direct query only finds 50 variables with the value.
	for _, filter := range filterVariables {
		valueCount := cmp.Or(filter.valueCount, instanceCount)
		printComparison("Filtered by "+filter.title, func() string {
			return fmt.Sprintf(`{"state":"CREATED","taskVariables":[{"name":%q,"value":"%d","operator":"eq"}]}`, filter.name, rand.IntN(valueCount))
		}, func() string {
			return fmt.Sprintf(`{"size":50,"track_total_hits":false,"query":{"bool":{"filter":[{"term":{"name":%q}},{"term":{"value":"%d"}}]}}}`,
				filter.name, rand.IntN(valueCount))
		})
	}
}

type taskSummary struct {
	ID string `json:"id"`
}

func fetchTaskPage(url, body string) (page []taskSummary) {
	checkError(jsoncodec.Unmarshal(fetchBody(http.DefaultClient, http.MethodPost, url, body), &page))
	return page
}

// measurePosts calls measureRequests with apiClientCount clients that post body() to url.
func (h *harness) measurePosts(url string, body func() string, thinkTime time.Duration, roundCount int) []time.Duration {
	return h.measureRequests(apiClientCount, func(client *http.Client, _ int) error {
		return sendRequest(client, http.MethodPost, url, body(), io.Discard)
	}, thinkTime, roundCount)
}

// measureRequests calls request in a loop from clientCount goroutines for roundCount rounds, and returns all latencies.
func (h *harness) measureRequests(clientCount int, request func(client *http.Client, clientIndex int) error, thinkTime time.Duration, roundCount int) []time.Duration {
	client := newHTTPClient(clientCount)
	defer client.CloseIdleConnections()
	latencies, isDone := make([][]time.Duration, clientCount), newDeadlineCheck(time.Duration(roundCount)*apiRoundDuration)
	checkError(concurrency.ForEach(clientCount, clientCount, func(clientIndex int) error {
		delay := rand.N(thinkTime + 1)
		for concurrency.Sleep(h.ctx, delay) == nil && !isDone() {
			start := time.Now()
			if err := request(client, clientIndex); err != nil {
				return err
			}
			latencies[clientIndex] = append(latencies[clientIndex], time.Since(start))
			delay = rand.N(2*thinkTime + 1)
		}
		return h.ctx.Err()
	}))
	return slices.Concat(latencies...)
}

// projectRecords adds the documents of the simulator's records to documentSet.
func projectRecords(documentSet *projection.DocumentSet, records []zeebesim.Record) {
	for _, exported := range records {
		valueType := record.ValueType(strings.ToLower(strings.ReplaceAll(exported.ValueType, "_", "-")))
		checkError(projection.Projector{}.Project(valueType, must(jsoncodec.Marshal(exported)), documentSet.Add))
	}
}
