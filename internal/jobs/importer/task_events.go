package importer

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// applyTaskEvents joins tasks with the records of other streams that change their state. Streams are read independently,
// so whichever side is in set looks up the other.
func (r *recordSet) applyTaskEvents(ctx context.Context, set *projection.DocumentSet) error {
	tasks := set.ListTasks()
	unmatched := projection.ApplyTaskEvents(set.ListTaskEvents(), tasks)
	if !r.isReplay {
		if err := r.applySourceEvents(ctx, tasks); err != nil {
			return err
		}
	}
	if len(unmatched) == 0 {
		return nil
	}
	found, err := r.findTasks(ctx, unmatched)
	projection.ApplyTaskEvents(unmatched, found)
	for _, task := range found {
		set.Add(task, false)
	}
	return err
}

// applySourceEvents applies the source's events to the unfinished tasks. This covers a task whose record became
// searchable, or was repaired, after its event had been imported.
func (r *recordSet) applySourceEvents(ctx context.Context, tasks []*projection.Task) error {
	unfinished := slices.DeleteFunc(slices.Clone(tasks), func(task *projection.Task) bool { return task.FlowNodeInstanceID == "" || task.IsFinished() })
	failed := slices.DeleteFunc(slices.Clone(unfinished), func(task *projection.Task) bool { return task.State != projection.StateFailed })
	var found projection.DocumentSet
	if err := r.addEventRecords(ctx, &found, record.ProcessInstance, "ELEMENT_TERMINATED", unfinished); err != nil {
		return err
	}
	if err := r.addEventRecords(ctx, &found, record.Incident, "RESOLVED", failed); err != nil {
		return err
	}
	projection.ApplyTaskEvents(found.ListTaskEvents(), tasks)
	return nil
}

// addEventRecords adds the documents of the records of valueType and intent that belong to the elements of tasks. With
// cursors, it searches only the indices that have been read, because the import of a later event looks up its task.
func (r *recordSet) addEventRecords(ctx context.Context, set *projection.DocumentSet, valueType record.ValueType, intent string, tasks []*projection.Task) (err error) {
	elementIDs, firstPosition := make([]string, len(tasks)), int64(math.MaxInt64)
	for i, task := range tasks {
		elementIDs[i], firstPosition = task.FlowNodeInstanceID, min(firstPosition, cmp.Or(task.FieldVersions.Lifecycle.Position, task.FieldVersions.Definition.Position))
	}
	var hits []zeebe.Hit
	if r.cursors == nil {
		hits, err = r.importer.Source.FindElementRecords(ctx, valueType, elementIDs, intent)
	} else {
		hits, err = r.importer.Source.FindReadElementRecords(ctx, r.cursors[slices.Index(record.ValueTypes, valueType)], firstPosition, elementIDs, intent)
	}
	r.projectValidRecords(valueType, hits, set.Add)
	return err
}

// projectValidRecords passes the documents of hits to emit. The import of an invalid record's own stream rejects it.
func (r *recordSet) projectValidRecords(valueType record.ValueType, hits []zeebe.Hit, emit func(projection.Document, bool)) {
	for _, hit := range hits {
		_ = r.importer.Projector.Project(valueType, hit.Source, emit)
	}
}

// findTasks returns the tasks of events. It prefers the source, which also has the tasks that are not imported yet, and
// reads the store for the elements whose records the source no longer has.
func (r *recordSet) findTasks(ctx context.Context, events []projection.TaskEvent) ([]*projection.Task, error) {
	lastEvents := map[string]projection.TaskEvent{}
	for _, event := range events {
		if event.Position >= lastEvents[event.FlowNodeInstanceID].Position {
			lastEvents[event.FlowNodeInstanceID] = event
		}
	}
	var found projection.DocumentSet
	addEarlierTask := func(document projection.Document, _ bool) {
		// A verification must not expect a later record, which the import may not have read.
		if task, isTask := document.(*projection.Task); isTask && task.FieldVersions.Definition.Position < lastEvents[task.FlowNodeInstanceID].Position {
			found.Add(task, false)
		}
	}
	absent := maps.Clone(lastEvents)
	for _, valueType := range []record.ValueType{record.Job, record.UserTask} {
		hits, err := r.importer.Source.FindElementRecords(ctx, valueType, slices.Collect(maps.Keys(lastEvents)))
		if err != nil {
			return nil, err
		}
		for id, position := range r.projectElementRecords(valueType, hits, addEarlierTask) {
			if position < lastEvents[id].Position {
				delete(absent, id)
			}
		}
	}
	if len(absent) == 0 {
		return found.ListTasks(), nil
	}
	var instanceIDs []string
	for _, event := range absent {
		instanceIDs = append(instanceIDs, event.ProcessInstanceID)
	}
	stored, err := r.importer.Store.Documents.FindElementTasks(ctx, instanceIDs, slices.Collect(maps.Keys(absent)))
	return append(found.ListTasks(), stored...), err
}

// projectElementRecords is projectValidRecords for hits that are in position order. It returns, by
// elementInstanceKey, the position of the first applied record, even if that produces no document.
func (r *recordSet) projectElementRecords(valueType record.ValueType, hits []zeebe.Hit, emit func(projection.Document, bool)) map[string]int64 {
	firstPositions := map[string]int64{}
	for _, hit := range slices.Backward(hits) {
		envelope, value, decodeErr := record.DecodeWithValue[struct {
			ElementInstanceKey int64 `json:"elementInstanceKey"`
		}](hit.Source)
		if decodeErr == nil && value != nil && valueType.IsApplied(envelope) && r.importer.Projector.Project(valueType, hit.Source, emit) == nil {
			firstPositions[strconv.FormatInt(value.ElementInstanceKey, 10)] = envelope.Position
		}
	}
	return firstPositions
}
