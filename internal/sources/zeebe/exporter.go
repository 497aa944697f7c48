package zeebe

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// The exporter's settings cannot be queried, and a missing index proves nothing: a broker may have no forms.
// Each check therefore looks for an existing record that implies another record which is absent.
const (
	// evidenceAge gives the implied record time to become searchable.
	evidenceAge = time.Minute
	// evidenceWindow limits the checks to recent records, so that a problem clears once the settings are corrected.
	evidenceWindow = time.Hour
	evidenceCount  = 20
	// payloadCount is lower than evidenceCount, because the variables of one record may be megabytes long.
	payloadCount = 5

	// The minor versions of Zeebe 8 from which the exporter omits these records by default.
	formsDroppedFrom = 8
	optimizeModeFrom = 9
)

// evidence is the part of a record that the checks read.
type evidence struct {
	Key           int64  `json:"key"`
	Timestamp     int64  `json:"timestamp"`
	BrokerVersion string `json:"brokerVersion"`
	Value         struct {
		FormKey            int64                     `json:"formKey"`
		ProcessInstanceKey int64                     `json:"processInstanceKey"`
		Variables          map[string]jsontext.Value `json:"variables"`
	} `json:"value"`
}

func (e evidence) isWrittenSince(release int) bool {
	var major, minor int
	_, err := fmt.Sscanf(e.BrokerVersion, "%d.%d", &major, &minor)
	return err == nil && (major > 8 || major == 8 && minor >= release)
}

// CheckExporter returns a message for each exporter setting that excludes records which the read model needs.
// isFormImported reports whether the form with that key is already stored.
func (s *Source) CheckExporter(ctx context.Context, isFormImported func(key int64) (bool, error)) []string {
	newest, err := s.findNewest(ctx, record.ProcessInstance, 1, elastic.MatchAll())
	if err != nil {
		return nil // Other checks report an unreachable source, and an unexpected mapping is not an outage.
	}
	if len(newest) == 0 {
		return s.checkInstances(ctx)
	}
	last := newest[0]
	window := elastic.Range("timestamp", elastic.Bounds{
		GTE: last.Timestamp - evidenceWindow.Milliseconds(), LTE: s.Now().Add(-evidenceAge).UnixMilli(),
	})
	messages := []string{s.checkOptimizeMode(ctx, last), s.checkForms(ctx, last, window, isFormImported), s.checkTasks(ctx, window),
		s.checkIncidents(ctx, window), s.checkVariables(ctx, window)}
	return slices.DeleteFunc(messages, func(message string) bool { return message == "" })
}

// checkInstances looks for a job or user task in a source that has no record of a process instance.
func (s *Source) checkInstances(ctx context.Context) []string {
	isCreation := elastic.And(elastic.Term("intent", "CREATED"), elastic.Range("timestamp", elastic.Bounds{LTE: s.Now().Add(-evidenceAge).UnixMilli()}))
	if found, err := s.findAny(ctx, s.newExistenceSearch(isCreation, record.Job, record.UserTask)); err != nil || !found[0] {
		return nil
	}
	return []string{"the source has jobs or user tasks, but no record of a process instance: set index.processInstance to true in Zeebe's exporter"}
}

// checkIncidents looks for a job that failed without retries, which always raises an incident.
func (s *Source) checkIncidents(ctx context.Context, window elastic.Query) string {
	jobs, err := s.findNewest(ctx, record.Job, 1, elastic.And(window, elastic.Term("intent", "FAILED"),
		elastic.Range("value.retries", elastic.Bounds{LTE: 0})))
	if err != nil || len(jobs) == 0 {
		return ""
	}
	found, err := s.findAny(ctx, s.newExistenceSearch(elastic.Range("timestamp", elastic.Bounds{GTE: jobs[0].Timestamp - evidenceAge.Milliseconds()}), record.Incident))
	if err != nil || found[0] {
		return ""
	}
	return fmt.Sprintf("job %d failed without retries, but the source has no record of its incident: set index.incident to true in Zeebe's exporter", jobs[0].Key)
}

// checkVariables looks for a task that was completed with variables, in an instance that has no variable record although
// the source holds its start.
func (s *Source) checkVariables(ctx context.Context, window elastic.Query) string {
	if found, err := s.findAny(ctx, s.newExistenceSearch(window, record.Variable)); err != nil || found[0] {
		return ""
	}
	for _, valueType := range []record.ValueType{record.UserTask, record.Job} {
		completions, err := s.findNewest(ctx, valueType, payloadCount, elastic.And(window, elastic.Term("intent", "COMPLETED"), elastic.Term("recordType", "EVENT")),
			"value.processInstanceKey", "value.variables")
		index := slices.IndexFunc(completions, func(completion evidence) bool { return len(completion.Value.Variables) > 0 })
		if err != nil || index < 0 {
			continue
		}
		key := completions[index].Value.ProcessInstanceKey
		found, err := s.findAny(ctx,
			s.newExistenceSearch(elastic.And(elastic.Term("key", key), elastic.Term("intent", "ELEMENT_ACTIVATING")), record.ProcessInstance),
			s.newExistenceSearch(elastic.Term("value.processInstanceKey", key), record.Variable))
		if err == nil && found[0] && !found[1] {
			return fmt.Sprintf("process instance %d has variables of which the source has no record: set index.variable to true in Zeebe's exporter", key)
		}
	}
	return ""
}

// checkOptimizeMode looks for elements that complete without the events that always precede completion.
func (s *Source) checkOptimizeMode(ctx context.Context, last evidence) string {
	if !last.isWrittenSince(optimizeModeFrom) {
		return ""
	}
	matchRecent := func(intents ...string) elastic.Search {
		return s.newExistenceSearch(elastic.And(elastic.Terms("intent", intents...), elastic.Term("brokerVersion", last.BrokerVersion),
			elastic.Range("timestamp", elastic.Bounds{GTE: last.Timestamp - evidenceWindow.Milliseconds()})), record.ProcessInstance)
	}
	found, err := s.findAny(ctx, matchRecent("ELEMENT_COMPLETED"), matchRecent("ELEMENT_ACTIVATED", "ELEMENT_COMPLETING"))
	if err == nil && found[0] && !found[1] {
		return "Zeebe's exporter is in Optimize mode, which omits sequence flows and the records that create tasks: " +
			"set its index.optimizeModeEnabled to false, and its index.job and includeEnabledRecords to true"
	}
	return ""
}

// checkTasks looks for a user task's element that has neither a job nor a user task.
func (s *Source) checkTasks(ctx context.Context, window elastic.Query) string {
	elements, err := s.findNewest(ctx, record.ProcessInstance, evidenceCount, elastic.And(window,
		elastic.Term("value.bpmnElementType", "USER_TASK"), elastic.Terms("intent", "ELEMENT_ACTIVATED", "ELEMENT_COMPLETED")))
	if err != nil || len(elements) == 0 {
		return ""
	}
	matchRecent := elastic.Range("timestamp", elastic.Bounds{GTE: elements[len(elements)-1].Timestamp - evidenceAge.Milliseconds()})
	searches := []elastic.Search{s.newExistenceSearch(matchRecent, record.Job), s.newExistenceSearch(matchRecent, record.UserTask)}
	for _, element := range elements {
		searches = append(searches, s.newExistenceSearch(elastic.Term("value.elementInstanceKey", element.Key), record.Job, record.UserTask))
	}
	found, err := s.findAny(ctx, searches...)
	if err != nil || !slices.Contains(found[2:], false) {
		return ""
	}
	settings := "index.job and index.userTask"
	switch jobs, userTasks := found[0], found[1]; {
	case jobs && userTasks:
		return ""
	case jobs:
		settings = "index.userTask"
	case userTasks:
		settings = "index.job"
	}
	return fmt.Sprintf("processes reach user tasks of which the source has no record: set %s to true in Zeebe's exporter", settings)
}

// checkForms looks for a task whose linked form is neither in the source nor imported.
func (s *Source) checkForms(ctx context.Context, last evidence, window elastic.Query, isFormImported func(key int64) (bool, error)) string {
	if !last.isWrittenSince(formsDroppedFrom) {
		return ""
	}
	tasks, err := s.findNewest(ctx, record.UserTask, evidenceCount, elastic.And(window, elastic.Range("value.formKey", elastic.Bounds{GT: 0})))
	if err != nil || len(tasks) == 0 {
		return ""
	}
	searches := []elastic.Search{s.newExistenceSearch(elastic.Term("brokerVersion", last.BrokerVersion), record.Form)}
	for _, task := range tasks {
		searches = append(searches, s.newExistenceSearch(elastic.Term("key", task.Value.FormKey), record.Form))
	}
	found, err := s.findAny(ctx, searches...)
	if err != nil || found[0] {
		return ""
	}
	for i, task := range tasks {
		if found[i+1] {
			continue
		}
		if imported, err := isFormImported(task.Value.FormKey); err == nil && !imported {
			return fmt.Sprintf("tasks link to the form %d, which the source lacks. From 8.8 on, Zeebe's exporter omits forms: "+
				"set its includeEnabledRecords to true, then deploy a new version of each form", task.Value.FormKey)
		}
	}
	return ""
}

// newExistenceSearch returns a search that determines whether any record of the types matches query.
func (s *Source) newExistenceSearch(query elastic.Query, types ...record.ValueType) elastic.Search {
	search := elastic.Search{IgnoreMissing: true, Query: s.restrict(query), TrackTotalHits: 1}
	for _, valueType := range types {
		search.Indices = append(search.Indices, s.Alias(valueType))
	}
	return search
}

func (s *Source) findAny(ctx context.Context, searches ...elastic.Search) (found []bool, err error) {
	results, err := s.client.MultiSearch(ctx, searches)
	for _, result := range results {
		found = append(found, result.Hits.Total.Value > 0)
	}
	return found, err
}

func (s *Source) findNewest(ctx context.Context, valueType record.ValueType, count int, query elastic.Query, extraFields ...string) ([]evidence, error) {
	search := s.newExistenceSearch(query, valueType)
	search.Size, search.Sort, search.TrackTotalHits = count, []elastic.Sort{elastic.Descending("timestamp")}, nil
	search.Source = append([]string{"key", "timestamp", "brokerVersion", "value.formKey"}, extraFields...)
	result, err := s.client.Search(ctx, search)
	if err != nil {
		return nil, err
	}
	records := make([]evidence, len(result.Hits.Hits))
	for i, hit := range result.Hits.Hits {
		if err := jsoncodec.Unmarshal(hit.Source, &records[i]); err != nil {
			return nil, err
		}
	}
	return records, nil
}
