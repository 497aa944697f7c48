package query

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// ErrorStatistics counts the instances that have an active incident with one error message.
type ErrorStatistics struct {
	ErrorHashCode int32
	ErrorMessage  string
	InstanceCount int64
}

var errorComparators = comparators[ErrorStatistics]{
	"errorHashCode":                 compareBy(func(s ErrorStatistics) int32 { return s.ErrorHashCode }),
	"errorMessage":                  compareBy(func(s ErrorStatistics) string { return s.ErrorMessage }),
	"activeInstancesWithErrorCount": compareBy(func(s ErrorStatistics) int64 { return s.InstanceCount }),
}

// CountIncidentsByError returns the statistics of the active incidents that meet request.Criteria, which has the fields
// of Incidents.
func (r *Reader) CountIncidentsByError(ctx context.Context, caller access.Principal, request Request) (*Result[ErrorStatistics], error) {
	if err := incidentSchema.authorize(caller); err != nil {
		return nil, err
	}
	query, err := r.newPlanner(caller, incidentSchema, request.Criteria).buildQuery(ctx, incidentSchema, request.Criteria, isActive)
	if err != nil {
		return nil, err
	}
	instancesByError, exampleIDs, err := r.groupInstancesByError(ctx, query)
	if err != nil {
		return nil, err
	}
	// Messages can be long, so only one of each is read.
	examples, err := r.searchByIDs[projection.Incident](ctx, false, projection.KindIncident, exampleIDs, nil)
	if err != nil {
		return nil, err
	}
	return errorComparators.selectPage(mapSlice(examples, func(example *projection.Incident) ErrorStatistics {
		return ErrorStatistics{example.ErrorHashCode, example.ErrorMessage, int64(len(newKeySet(instancesByError[example.ErrorHashCode])))}
	}), nil, request, "errorMessage", "errorHashCode")
}

// groupInstancesByError returns the process instances of the live incidents that match query, by errorHashCode, and
// the id of one incident with each hash code. It reads only sort values, which costs no document load.
func (r *Reader) groupInstancesByError(ctx context.Context, query elastic.Query) (_ map[int32][]string, exampleIDs []string, _ error) {
	search := r.newSearch(false, elastic.DefaultResultWindow, query)
	search.Sort, search.StoredFields = []elastic.Sort{elastic.Ascending("id"), elastic.Ascending("errorHashCode"), elastic.Ascending("processInstanceId")}, "_none_"
	instancesByError := map[int32][]string{}
	for hits, err := range r.client.SearchPages(ctx, search) {
		if err != nil {
			return nil, nil, fmt.Errorf("list active incidents: %w", err)
		}
		for _, hit := range hits {
			var id string
			var hashCode int32
			if err := cmp.Or(jsoncodec.Unmarshal(hit.Sort[0], &id), jsoncodec.Unmarshal(hit.Sort[1], &hashCode)); err != nil {
				return nil, nil, fmt.Errorf("decode the sort values of an incident: %w", err)
			}
			if instancesByError[hashCode] == nil {
				exampleIDs = append(exampleIDs, id)
			}
			instancesByError[hashCode] = append(instancesByError[hashCode], parseInstanceID(hit))
		}
	}
	return instancesByError, exampleIDs, nil
}
