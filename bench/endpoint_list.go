package main

import "strings"

// endpoint is one row of the scenario "endpoints". line is a method and a path. line and body may contain placeholders:
// see targetSearches and resolvePlaceholder.
type endpoint struct{ line, variant, body string }

func (e endpoint) formatTitle() string {
	path, _, _ := strings.Cut(e.line, "?")
	return strings.TrimSpace("`" + placeholderPattern.ReplaceAllString(path, "{key}") + "` " + e.variant)
}

// nativeElements is a condition on the ids of the simulator's Zeebe user tasks.
const nativeElements = `{"$in":["decide","approve","sign","score","read"]}`

// targetSearches has the API v2 search that finds the values of each placeholder. A command's targets belong to process
// instances that no other command ends.
var targetSearches = map[string]struct{ resource, filter, field string }{
	"{openTask}":        {"user-tasks", `"state":"CREATED","elementId":"pack"`, "userTaskKey"},
	"{formTask}":        {"user-tasks", `"elementId":"score"`, "userTaskKey"},
	"{jobTask}":         {"user-tasks", `"state":"CREATED","elementId":{"$in":["review","audit"]}`, "userTaskKey"},
	"{nativeTask}":      {"user-tasks", `"state":"CREATED","elementId":{"$in":["sign","score"]}`, "userTaskKey"},
	"{assignedTask}":    {"user-tasks", `"state":"CREATED","elementId":{"$in":["decide","approve"]},"assignee":{"$exists":true}`, "userTaskKey"},
	"{activeInstance}":  {"process-instances", `"state":"ACTIVE","processDefinitionId":"order-fulfilment"`, "processInstanceKey"},
	"{reviewInstance}":  {"process-instances", `"state":"ACTIVE","processDefinitionId":"contract-review"`, "processInstanceKey"},
	"{endedInstance}":   {"process-instances", `"state":"COMPLETED"`, "processInstanceKey"},
	"{calledInstance}":  {"process-instances", `"processDefinitionId":"sanctions-screening"`, "processInstanceKey"},
	"{failedInstance}":  {"process-instances", `"hasIncident":true,"processDefinitionId":"account-opening"`, "processInstanceKey"},
	"{callActivity}":    {"element-instances", `"elementId":"identify"`, "elementInstanceKey"},
	"{variable}":        {"variables", `"name":"amount"`, "variableKey"},
	"{incident}":        {"incidents", `"state":"ACTIVE"`, "incidentKey"},
	"{gatewayIncident}": {"incidents", `"state":"ACTIVE","jobKey":{"$exists":false}`, "incidentKey"},
	"{failedJob}":       {"incidents", `"state":"ACTIVE","jobKey":{"$exists":true},"processDefinitionId":{"$neq":"contract-review"}`, "jobKey"},
	"{definition}":      {"process-definitions", `"processDefinitionId":"loan-application"`, "processDefinitionKey"},
}

// endpointGroups has the reads, and then groups of commands. It covers API v2, and the other endpoints that the first
// release lacks.
var endpointGroups = [][]endpoint{readEndpoints, commandEndpoints, listBulkEndpoints("supervisor", `"assignee":"deputy-{sample}","targets":[{bulkTasks}]`), listBulkEndpoints("operator", `"targets":[{bulkIncidents}]`)}

const (
	largeAmounts   = `[{"name":"amount","value":{"$gt":"50{sample}"}}]`
	newestPage     = `"sort":[{"field":"startDate","order":"DESC"}],"page":{"limit":50}`
	firstPageQuery = "?from=0&limit=50"
)

var readEndpoints = []endpoint{
	{"POST /v2/user-tasks/search", "", `{}`},
	{"POST /v2/user-tasks/search", "by a range, sorted by name", `{"filter":{"processInstanceVariables":` + largeAmounts + `},"sort":[{"field":"name"}]}`},
	{"GET /v2/user-tasks/{openTask}", "", ""},
	{"GET /v2/user-tasks/{formTask}/form", "", ""},
	{"POST /v2/user-tasks/{openTask}/variables/search", "", `{}`},
	{"POST /v2/user-tasks/{openTask}/effective-variables/search", "", `{}`},

	{"POST /v2/process-instances/search", "", `{` + newestPage + `}`},
	{"POST /v2/process-instances/search", "by a range", `{"filter":{"variables":` + largeAmounts + `},` + newestPage + `}`},
	{"POST /v2/process-instances/search?exactTotal=false", "by a range, inexact total", `{"filter":{"variables":` + largeAmounts + `},` + newestPage + `}`},
	{"POST /v2/process-instances/search", "by a path", `{"filter":{"variables":[{"name":"request.reference","value":"\"R-000{sample}01\""}]}}`},
	{"POST /v2/process-instances/search", "by an element's state", `{"filter":{"elementInstanceState":"COMPLETED"}}`},
	{"POST /v2/process-instances/search", "sorted by hasIncident", `{"sort":[{"field":"hasIncident","order":"DESC"}]}`},
	{"POST /v2/process-instances/search", "10,000 items", `{"page":{"limit":10000}}`},
	{"GET /v2/process-instances/{failedInstance}", "", ""},
	{"GET /v2/process-instances/{calledInstance}/call-hierarchy", "", ""},
	{"GET /v2/process-instances/{endedInstance}/sequence-flows", "", ""},
	{"GET /v2/process-instances/{failedInstance}/statistics/element-instances", "", ""},
	{"POST /v2/process-instances/{failedInstance}/incidents/search", "", `{}`},

	{"POST /v2/element-instances/search", "", `{}`},
	{"POST /v2/element-instances/search", "by name", `{"filter":{"elementName":{"$like":"Check*"}}}`},
	{"POST /v2/element-instances/search", "sorted by instance", `{"sort":[{"field":"processInstanceKey","order":"DESC"}]}`},
	{"POST /v2/element-instances/search", "from 100,000", `{"page":{"from":10000{sample}}}`},
	{"GET /v2/element-instances/{callActivity}", "", ""},
	{"POST /v2/element-instances/{callActivity}/incidents/search", "", `{}`},
	{"POST /v2/variables/search", "by a pattern", `{"filter":{"value":{"$like":"*{sample}*"}}}`},
	{"GET /v2/variables/{variable}", "", ""},

	{"POST /v2/incidents/search", "", `{"filter":{"state":"ACTIVE"}}`},
	{"GET /v2/incidents/{incident}", "", ""},
	{"POST /v2/incidents/statistics/process-instances-by-error", "", `{}`},
	{"POST /v2/incidents/statistics/process-instances-by-definition", "", `{"filter":{"errorHashCode":{errorHashCode}}}`},

	{"POST /v2/process-definitions/search", "", `{"filter":{"isLatestVersion":true}}`},
	{"GET /v2/process-definitions/{definition}", "", ""},
	{"GET /v2/process-definitions/{definition}/form", "", ""},
	{"GET /v2/process-definitions/{definition}/xml", "", ""},
	{"POST /v2/process-definitions/{definition}/statistics/element-instances", "", `{}`},
	{"POST /v2/process-definitions/{definition}/statistics/element-instances", "by an element", `{"filter":{"elementId":{"$neq":"sign"}}}`},
	{"POST /v2/process-definitions/{definition}/statistics/element-instances", "by a range", `{"filter":{"variables":` + largeAmounts + `}}`},
	{"POST /v2/process-definitions/statistics/process-instances", "", `{}`},
	{"POST /v2/process-definitions/statistics/process-instances-by-version", "", `{}`},
	{"GET /v2/topology", "", ""},

	{"GET /v1/internal/users?prefix=c", "", ""},
	{"GET /v1/internal/processes", "", ""},
	{"GET /v1/internal/processes/{definition}", "", ""},
	{"GET /v1/internal/task-names?state=COMPLETED", "", ""},
	{"POST /v1/internal/tasks/find", "by words", `{"words":["claim"],"search":{"state":"CREATED"}}`},
	{"POST /v1/internal/tasks/find", "by a key", `{"key":"{activeInstance}"}`},
	{"POST /v1/internal/tasks/find", "by a range", `{"conditions":[{"name":"amount","operator":"$gt","values":["50{sample}"]}],"search":{"state":"CREATED"}}`},
	{"POST /v1/internal/tasks/find", "by a local variable, completed", `{"conditions":[{"name":"carrier","operator":"$eq","values":["\"rail\""]}],"search":{"state":"COMPLETED"}}`},

	{"GET /api/operator/process-definitions/{definition}/active-elements", "", ""},
	{"GET /api/operator/process-definitions/{definition}/durations?since=2024-01-01T00:00:00.{sample}Z", "", ""},
	{"GET /api/operator/process-instances/{activeInstance}/operations" + firstPageQuery, "", ""},
	{"GET /api/operator/incidents", "", ""},
	{"GET /api/operator/incidents/{incident}/scopes", "", ""},
	{"GET /api/supervisor/workload", "", ""},
	{"GET /processes", "", ""},
	{"GET /team", "", ""},
	{"GET /start", "", ""},
}

var commandEndpoints = []endpoint{
	{"POST /v2/user-tasks/{nativeTask}/assignment", "", `{"assignee":"clerk-{sample}"}`},
	{"PATCH /v2/user-tasks/{nativeTask}", "", `{"changeset":{"priority":1{sample}}}`},
	{"DELETE /v2/user-tasks/{assignedTask}/assignee", "", ""},
	{"POST /v2/user-tasks/{assignedTask}/completion", "", `{"variables":{"approved":true}}`},
	{"PATCH /v1/internal/tasks/{jobTask}/hand-over", "", `{"assignee":"deputy-{sample}"}`},
	{"PATCH /v1/internal/tasks/{previous}/take-back", "", ""},
	{"PATCH /v1/internal/tasks/{previous}/drafts", "", `{"set":[{"name":"approved","value":"true"}]}`},
	{"POST /v2/process-instances", "", `{"processDefinitionId":"leave-request"}`},
	{"PATCH /v1/internal/processes/leave-request/start", "", `{}`},
	{"PUT /v2/element-instances/{activeInstance}/variables", "", `{"variables":{"amount":{sample}}}`},
	{"PATCH /v2/jobs/{failedJob}", "", `{"changeset":{"retries":1}}`},
	{"POST /v2/incidents/{gatewayIncident}/resolution", "", ""},
	{"POST /v2/process-instances/{reviewInstance}/cancellation", "", ""},
}

// listBulkEndpoints returns the requests that start, control and cancel one bulk action of role, whose body has fields.
func listBulkEndpoints(role, fields string) []endpoint {
	path := " /api/" + role + "/bulk-actions"
	return []endpoint{
		{"POST" + path, "", "{" + fields + "}"},
		{"POST" + path + "/{previous}/pause", "", ""},
		{"GET" + path + firstPageQuery, "", ""},
		{"GET" + path + "/{previous}", "", ""},
		{"GET" + path + "/{previous}/failures" + firstPageQuery, "", ""},
		{"POST" + path + "/{previous}/resume", "", ""},
		{"POST" + path + "/{previous}/cancel", "", ""},
	}
}
