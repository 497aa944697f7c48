package main

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// The sizes of the two backlogs, in records. The small one is not scaled down, because each command needs its own target.
const smallRecordCount, largeRecordCount = 10_000, 1_000_000

// One request for each started instance leaves many of them open.
const instancesPerRound, requestsPerRound = 100, 100

// maxSampleCount limits -runs to the number of targets that the small backlog has for each command.
const maxSampleCount = 5

func benchEndpoints(h *harness) {
	temporalEnv := temporalVariable + h.startTemporal(false)
	columns := []any{"Request"}
	var results []map[endpoint][]time.Duration
	for _, recordCount := range []int{smallRecordCount, max(h.scaleSize(largeRecordCount), smallRecordCount)} {
		h.withScope(func() {
			client, actualCount := h.startEndpointService(recordCount, temporalEnv)
			columns = append(columns, fmt.Sprint(actualCount, " records, median"), "Slowest")
			results = append(results, client.measureEndpoints())
		})
	}
	printHeader(columns...)
	for _, row := range slices.Concat(endpointGroups...) {
		cells := []any{row.formatTitle()}
		for _, durations := range results {
			if samples := durations[row]; len(samples) > 0 {
				cells = append(cells, computePercentile(samples, 50), computePercentile(samples, 100))
			} else {
				cells = append(cells, "", "")
			}
		}
		if len(results[0][row])+len(results[1][row]) > 0 {
			printRow(cells...)
		}
	}
}

// startEndpointService exports at least minRecordCount records, imports them, archives the finished instances, and
// leaves a service running with a simulated gateway.
func (h *harness) startEndpointService(minRecordCount int, env ...string) (_ *endpointClient, recordCount int) {
	options := newBrokerOptions()
	options.Incidents, options.NoHistory = true, true
	broker, sourcePrefix := must(zeebesim.NewBroker(options)), h.newIndexPrefix()
	exporter := zeebesim.NewExporter(h.client, sourcePrefix)
	recordCount = must(exportBatches(h.ctx, exporter, func(yield func([]zeebesim.Record) bool) {
		for count := 0; count < minRecordCount; {
			records := slices.Concat(broker.AdvanceInstances(requestsPerRound), broker.StartInstances(instancesPerRound))
			count += len(records)
			if !yield(records) {
				return
			}
		}
		yield(startCommandTargets(broker))
	}))
	gateway := must(gatewaysim.Start(broker, exporter))
	h.addCleanup(func() { _ = gateway.Close() })
	tidemark := h.newInstallation(sourcePrefix, append(env, listGatewayVariables(gateway)...)...)
	client := &endpointClient{harness: h, serviceURL: tidemark.startService("run").findURL()}
	tidemark.runCommand("import")
	tidemark.runCommand("archive")
	h.waitForMerges(tidemark.prefix)
	client.findTargets()
	return client, recordCount
}

// startCommandTargets starts enough instances for every sample of each command. Without variables, a loan application
// has an incident at its gateway.
func startCommandTargets(broker *zeebesim.Broker) (records []zeebesim.Record) {
	for _, processID := range slices.Repeat([]string{"loan-application", "contract-review", "leave-request", "leave-request"}, maxSampleCount) {
		_, created, err := broker.CreateInstance(zeebesim.InstanceRequest{BpmnProcessID: processID})
		checkError(err)
		records = append(records, created...)
	}
	return records
}

func listGatewayVariables(gateway *gatewaysim.Gateway) []string {
	settings := gateway.Settings()
	return []string{"CAMUNDA_TASKLIST_ZEEBE_RESTADDRESS=" + settings.RESTAddress, "CAMUNDA_TASKLIST_ZEEBE_GATEWAYADDRESS=" + settings.GatewayAddress}
}

// endpointClient sends the requests of endpointGroups to one service.
type endpointClient struct {
	harness    *harness
	serviceURL string
	// targets has the remaining values of each placeholder in targetSearches.
	targets map[string][]string
	// previous is the value of the placeholder {previous}: the most recent target, or the id in a response.
	previous    string
	sampleIndex int
}

// searchItems returns the items of an API v2 search.
func (c *endpointClient) searchItems(resource, filter string, limit int) []map[string]jsontext.Value {
	var response struct {
		Items []map[string]jsontext.Value `json:"items"`
	}
	body := fmt.Sprintf(`{"filter":{%s},"page":{"limit":%d}}`, filter, limit)
	checkError(jsoncodec.Unmarshal(fetchBody(http.DefaultClient, http.MethodPost, c.serviceURL+"/v2/"+resource+"/search", body), &response))
	return response.Items
}

func (c *endpointClient) findTargets() {
	const maxTargetCount = 1000
	c.targets = map[string][]string{}
	for placeholder, search := range targetSearches {
		for _, item := range c.searchItems(search.resource, search.filter, maxTargetCount) {
			c.targets[placeholder] = append(c.targets[placeholder], strings.Trim(string(item[search.field]), `"`))
		}
	}
}

var placeholderPattern = regexp.MustCompile(`\{[a-zA-Z]+\}`)

// resolvePlaceholder returns the next value of placeholder. Targets repeat once all have been used.
func (c *endpointClient) resolvePlaceholder(placeholder string) string {
	switch placeholder {
	case "{previous}":
		return c.previous
	case "{sample}":
		return strconv.Itoa(c.sampleIndex)
	case "{errorHashCode}":
		return fmt.Sprint(projection.HashErrorMessage(c.readErrorMessage()))
	case "{bulkTasks}":
		return c.formatBulkTargets("user-tasks", `"state":"CREATED","elementId":`+nativeElements, "userTaskKey")
	case "{bulkIncidents}":
		return c.formatBulkTargets("incidents", `"state":"ACTIVE"`, "incidentKey")
	}
	values := c.targets[placeholder]
	if len(values) == 0 {
		checkError(fmt.Errorf("the backlog has no target for %s", placeholder))
	}
	c.previous, c.targets[placeholder] = values[0], append(values[1:], values[0])
	return c.previous
}

func (c *endpointClient) readErrorMessage() (message string) {
	checkError(jsoncodec.Unmarshal(c.searchItems("incidents", `"state":"ACTIVE"`, 1)[0]["errorMessage"], &message))
	return message
}

func (c *endpointClient) formatBulkTargets(resource, filter, keyField string) string {
	var targets []string
	for _, item := range c.searchItems(resource, filter, bulkTaskCount) {
		assignee := cmp.Or(string(item["assignee"]), "null")
		targets = append(targets, fmt.Sprintf(`{"key":%s,"expectedAssignee":%s}`, item[keyField], assignee))
	}
	return strings.Join(targets, ",")
}

// measureEndpoints runs each group once for every sample. -only selects whole groups of commands, which depend on each other.
func (c *endpointClient) measureEndpoints() map[endpoint][]time.Duration {
	h, durations := c.harness, map[endpoint][]time.Duration{}
	isIncluded := func(row endpoint) bool { return h.includesRow(row.formatTitle()) }
	for groupIndex, group := range endpointGroups {
		for c.sampleIndex = range min(h.runCount, maxSampleCount) {
			for _, row := range group {
				if !isIncluded(row) && (groupIndex == 0 || !slices.ContainsFunc(group, isIncluded)) {
					continue
				}
				duration, err := c.measureRequest(row)
				if errors.Is(err, statusError(http.StatusConflict)) && strings.Contains(row.line, "/bulk-actions/") {
					continue // The action has ended before the command arrived.
				}
				checkError(err)
				durations[row] = append(durations[row], duration)
			}
		}
	}
	return durations
}

func (c *endpointClient) measureRequest(row endpoint) (_ time.Duration, err error) {
	method, path, _ := strings.Cut(placeholderPattern.ReplaceAllStringFunc(row.line, c.resolvePlaceholder), " ")
	body := placeholderPattern.ReplaceAllStringFunc(row.body, c.resolvePlaceholder)
	var response bytes.Buffer
	run := measureTime(func() { err = sendRequest(http.DefaultClient, method, c.serviceURL+path, body, &response) })
	var created struct {
		ID string `json:"id"`
	}
	if jsoncodec.Unmarshal(response.Bytes(), &created) == nil && created.ID != "" {
		c.previous = created.ID
	}
	return run.duration, err
}
