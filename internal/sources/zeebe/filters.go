package zeebe

import (
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// newPrefilter excludes most records that produce no document. It is a deny list, so that a record with an
// unexpected shape or mapping still reaches the projection.
func newPrefilter(valueType record.ValueType) *elastic.Query {
	irrelevant := []elastic.Query{elastic.Terms("recordType", "COMMAND", "COMMAND_REJECTION")}
	switch valueType {
	case record.ProcessInstance:
		irrelevant = append(irrelevant, elastic.Terms("intent", "ELEMENT_ACTIVATED", "ELEMENT_COMPLETING", "ELEMENT_TERMINATING"))
	case record.Job:
		irrelevant = append(irrelevant, elastic.And(elastic.Exists("value.type"), elastic.Not(elastic.Phrase("value.type", record.UserTaskJobType))))
	case record.UserTask:
		irrelevant = append(irrelevant, elastic.Terms("intent", "CREATING", "ASSIGNING", "CLAIMING", "UPDATING", "COMPLETING", "CANCELING"))
	}
	return new(elastic.Not(irrelevant...))
}

// newLargeRecordQuery matches the records that may be megabytes long, or is nil if the mapping cannot identify them.
func newLargeRecordQuery(valueType record.ValueType) *elastic.Query {
	switch valueType {
	case record.Process, record.Form:
		return new(elastic.MatchAll())
	case record.Variable:
		// The exporter's mapping does not index values longer than 8,191 characters.
		return new(elastic.Not(elastic.Exists("value.value")))
	}
	return nil
}
