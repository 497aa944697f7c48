package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

const (
	processInstanceCount = 1_000_000
	// One active instance in incidentRatio has an incident.
	incidentRatio = 100
	// Only the first definition's instances have elements, because only its statistics are measured.
	definitionCount, elementsPerInstance = 10, 8
	archiveDayCount                      = 9
	// An order's amount is uniform below maxOrderAmount.
	maxOrderAmount      = 100_000
	instancesPerWrite   = 2000
	firstInstanceKey    = 1<<51 + 100
	keysPerInstance     = elementsPerInstance + 4
	liveRefreshInterval = 500 * time.Millisecond
)

func benchProcesses(h *harness) {
	tidemark := h.newInstallation(h.newIndexPrefix(), "CAMUNDA_TASKLIST_IMPORTERENABLED=false", "CAMUNDA_TASKLIST_ARCHIVERENABLED=false")
	instanceCount := h.scaleSize(processInstanceCount)
	if h.keepBacklogs {
		tidemark.prefix = fmt.Sprintf("benchkeptinstances%d", instanceCount)
		tidemark.env = append(tidemark.env, "TIDEMARK_INDEXPREFIX="+tidemark.prefix)
	}
	if h.countDocuments(tidemark.prefix+"-process-instance") != int64(instanceCount) {
		tidemark.storeProcessInstances(instanceCount)
	}
	serviceURL := tidemark.startService("run").findURL()
	apiURL, directURL := serviceURL+"/v2/", fmt.Sprintf("%s/%s-live,%[2]s-archive/_search", h.clusterURL, tidemark.prefix)
	tidemark.startLiveRefreshes()
	h.measurePages(serviceURL, instanceCount)
	fmt.Println()

	printHeader("Request", "Matches", "p95, no pauses", "Requests per second", "Direct query's p95, no pauses", "p95, pauses of 0.5 s", "Direct query's p95, pauses of 0.5 s")
	printComparison := func(title, path string, buildAPIBody, buildDirectBody func() string) {
		if !h.includesRow(title) {
			return
		}
		var response struct {
			Items []struct{} `json:"items"`
			Page  struct {
				TotalItems int `json:"totalItems"`
			} `json:"page"`
		}
		checkError(jsoncodec.Unmarshal(fetchBody(http.DefaultClient, http.MethodPost, apiURL+path, buildAPIBody()), &response))
		h.measurePosts(apiURL+path, buildAPIBody, 0, h.warmUpCount)
		latencies := h.measurePosts(apiURL+path, buildAPIBody, 0, h.runCount)
		measureP95 := func(url string, buildBody func() string, thinkTime time.Duration) time.Duration {
			return computePercentile(h.measurePosts(url, buildBody, thinkTime, h.runCount), 95)
		}
		printRow(title, max(response.Page.TotalItems, len(response.Items)), computePercentile(latencies, 95), len(latencies)/(h.runCount*int(apiRoundDuration.Seconds())),
			measureP95(directURL, buildDirectBody, 0), measureP95(apiURL+path, buildAPIBody, meanThinkTime), measureP95(directURL, buildDirectBody, meanThinkTime))
	}
	printInstanceComparison := func(title, directSort string, buildFilter, buildDirectClauses func() string) {
		printComparison(title, "process-instances/search", func() string {
			return `{"filter":{` + buildFilter() + `},"sort":[{"field":"startDate","order":"DESC"}],"page":{"limit":50}}`
		}, func() string {
			return `{"size":50,"track_total_hits":true,"sort":[` + directSort + `],"query":{"bool":{"filter":[` + buildDirectClauses() + `]}}}`
		})
	}
	const newestFirst, isInstance = `{"startDate":"desc"},{"key":"asc"}`, `{"term":{"kind":"process-instance"}}`
	printInstanceComparison("Active instances, newest first", newestFirst, newConstant(`"state":"ACTIVE"`), newConstant(isInstance+`,{"term":{"state":"ACTIVE"}}`))
	printInstanceComparison("All instances, newest first", newestFirst, newConstant(""), newConstant(isInstance))

	// No single query filters instances by a variable, so the direct query only finds 50 matching variables.
	printInstanceComparison("By the path order.id, one instance", `"_doc"`, func() string {
		return fmt.Sprintf(`"variables":[{"name":"order.id","value":"%d"}]`, rand.IntN(instanceCount))
	}, func() string {
		term, _ := projection.NewLeafPath("id").FormatEqualityTerm(strconv.Itoa(rand.IntN(instanceCount)))
		return fmt.Sprintf(`{"term":{"name":"order"}},{"term":{"leaves":%q}}`, term)
	})
	for _, ratio := range []int{10_000, 1000, 100, 10} {
		width, path := maxOrderAmount/ratio, projection.NewLeafPath("amount")
		printInstanceComparison(fmt.Sprintf("By a range of order.amount, 1 instance in %d", ratio), `"_doc"`, func() string {
			lower := rand.IntN(maxOrderAmount - width)
			return fmt.Sprintf(`"variables":[{"name":"order.amount","value":{"$gte":"%d","$lt":"%d"}}]`, lower, lower+width)
		}, func() string {
			lower := rand.IntN(maxOrderAmount - width)
			lowerTerm, _, _ := path.FormatNumberBounds(strconv.Itoa(lower))
			upperTerm, _, _ := path.FormatNumberBounds(strconv.Itoa(lower + width))
			return fmt.Sprintf(`{"term":{"name":"order"}},{"range":{"leaves":{"gte":%q,"lt":%q}}}`, lowerTerm, upperTerm)
		})
	}
	printComparison("A definition's statistics", "process-definitions/1/statistics/element-instances", newConstant(`{}`), newConstant(`{"size":0,
		"query":{"bool":{"filter":[{"term":{"kind":"flownode-instance"}},{"term":{"processDefinitionId":"1"}}]}},
		"aggs":{"elements":{"terms":{"field":"flowNodeId","size":100},"aggs":{"states":{"terms":{"field":"state"}}}}}}`))
}

// startLiveRefreshes changes the live index until the scope ends, which invalidates its caches as an import would.
func (i installation) startLiveRefreshes() {
	h := i.harness
	target := store.New(h.client, store.Options{Prefix: i.prefix})
	variable := appendInstanceDocuments(nil, -1, 0, true)[1]
	write := store.Write{Alias: target.Aliases.Live(), ID: variable.Head().StoredID(), Source: must(projection.Encode(variable))}
	ctx, cancel := context.WithCancel(h.ctx)
	var refreshes errgroup.Group
	refreshes.Go(func() error {
		return concurrency.Poll(ctx, liveRefreshInterval, func() (bool, error) {
			_, err := target.Writer.Write(ctx, []store.Write{write}, nil)
			return false, cmp.Or(err, h.client.Refresh(ctx, write.Alias))
		})
	})
	h.addCleanup(func() {
		cancel()
		if err := refreshes.Wait(); !errors.Is(err, context.Canceled) {
			fmt.Fprintln(os.Stderr, "bench: refresh the live index:", err)
		}
	})
}

func newConstant(text string) func() string { return func() string { return text } }

// storeProcessInstances writes only the documents that the scenario reads, directly to their live or dated index.
func (i installation) storeProcessInstances(count int) {
	h := i.harness
	target := store.New(h.client, store.Options{Prefix: i.prefix})
	checkError(target.Schema.Migrate(h.ctx))
	var writers errgroup.Group
	writers.SetLimit(2)
	writeDocuments := func(alias string, documents []projection.Document) {
		writes := make([]store.Write, len(documents))
		for i, document := range documents {
			writes[i] = store.Write{Alias: alias, ID: document.Head().StoredID(), Source: must(projection.Encode(document))}
		}
		writers.Go(func() error {
			_, err := target.Writer.Write(h.ctx, writes, nil)
			return err
		})
	}
	definitions := make([]projection.Document, definitionCount)
	for i := range definitions {
		id := strconv.Itoa(i + 1)
		definitions[i] = &projection.Process{
			Header:         projection.Header{Kind: projection.KindProcess, ID: id, Key: int64(i + 1), TenantID: projection.DefaultTenant},
			ProcessContent: projection.ProcessContent{BpmnProcessID: "process-" + id, Version: 1, Name: "Process " + id, ResourceName: id + ".bpmn", BpmnXML: "<definitions/>"},
		}
	}
	writeDocuments(target.Aliases.Definitions(), definitions)

	// Each day has the same number of instances, and those of the last are active.
	firstDay := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -archiveDayCount-1)
	for dayIndex := range archiveDayCount + 1 {
		day, alias, isActive := firstDay.AddDate(0, 0, dayIndex), target.Aliases.Live(), dayIndex == archiveDayCount
		if !isActive {
			checkError(target.Indices.Ensure(h.ctx, target.Indices.DefineArchive(day)))
			alias = target.Aliases.ForArchiveDay(day)
		}
		start, end := count*dayIndex/(archiveDayCount+1), count*(dayIndex+1)/(archiveDayCount+1)
		for offset := start; offset < end; offset += instancesPerWrite {
			var documents []projection.Document
			for index := offset; index < min(offset+instancesPerWrite, end); index++ {
				documents = appendInstanceDocuments(documents, index, projection.Instant(day.UnixMilli()+int64(index-start)), isActive)
			}
			writeDocuments(alias, documents)
		}
	}
	checkError(writers.Wait())
	checkError(target.Refresh(h.ctx))
	h.waitForMerges(i.prefix)
	checkCount("stored", h.countDocuments(target.Aliases.ForKind(projection.KindProcessInstance)), int64(count))
}

func appendInstanceDocuments(documents []projection.Document, index int, start projection.Instant, isActive bool) []projection.Document {
	key := firstInstanceKey + int64(index)*keysPerInstance
	instanceID, definitionID := strconv.FormatInt(key, 10), strconv.Itoa(index%definitionCount+1)
	newHeader := func(kind projection.Kind) projection.Header {
		key++
		return projection.Header{Kind: kind, ID: strconv.FormatInt(key-1, 10), Key: key - 1, TenantID: projection.DefaultTenant, PartitionID: 1, ProcessInstanceID: instanceID}
	}
	instance := &projection.ProcessInstance{Header: newHeader(projection.KindProcessInstance), StartDate: &start}
	instance.InstanceDefinition = projection.InstanceDefinition{BpmnProcessID: "process-" + definitionID, ProcessDefinitionID: definitionID, ProcessDefinitionVersion: 1}
	instance.State = projection.StateActive
	if !isActive {
		instance.State, instance.EndDate = projection.StateCompleted, &start
	}
	order := &projection.Variable{Header: newHeader(projection.KindVariable), ScopeFlowNodeID: instanceID, Name: "order", UpdateTime: &start}
	order.ID, order.Value = instanceID+"-order", fmt.Sprintf(`{"id":%d,"amount":%d.5,"carrier":"rail"}`, index, rand.IntN(maxOrderAmount))
	order.IndexLeaves()
	documents = append(documents, instance, order)

	var element *projection.FlowNode
	for i := 0; definitionID == "1" && i < elementsPerInstance; i++ {
		element = &projection.FlowNode{Header: newHeader(projection.KindFlowNode), FlowNodeStatus: projection.FlowNodeStatus{
			ParentFlowNodeID: instanceID, Type: "SERVICE_TASK", FlowNodeID: "step-" + strconv.Itoa(i), ProcessDefinitionID: definitionID, State: projection.StateCompleted,
		}}
		element.StartDate, element.EndDate, element.Duration = &start, &start, new(rand.Int64N(maxElementDurationMs))
		documents = append(documents, element)
		if !isActive || i < elementsPerInstance-1 {
			instance.CompletedElements = append(instance.CompletedElements, element.FlowNodeID)
		}
	}
	incident := &projection.Incident{Header: newHeader(projection.KindIncident), CreationTime: &start, IncidentStatus: projection.IncidentStatus{State: projection.StateActive, ProcessDefinitionID: definitionID}}
	if isActive {
		documents = append(documents, newOpenTask(newHeader(projection.KindTask), instance))
	}
	if element != nil {
		element.State, incident.FlowNodeInstanceID = instance.State, element.ID
	}
	if isActive && index/definitionCount%incidentRatio == 0 {
		documents = append(documents, incident)
	}
	return documents
}
