package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// The searches in this file read only doc values, which costs the cluster a fraction of loading the documents.

// ListUnfinishedInstances scans the next InstanceIDPageSize instances that have a live document and an ID greater than
// after. It returns those whose process-instance document is absent or active. next is empty on the last page.
func (s *ArchiveStore) ListUnfinishedInstances(ctx context.Context, after string) (instanceIDs []string, next string, err error) {
	if instanceIDs, err = s.aggregateInstanceIDs(ctx, elastic.MatchAll(), after); err != nil {
		return nil, "", err
	}
	if len(instanceIDs) == InstanceIDPageSize {
		next = instanceIDs[len(instanceIDs)-1]
	}
	isFinished := elastic.Terms("state", projection.StateCompleted, projection.StateCanceled)
	finishedIDs, err := s.aggregateInstanceIDs(ctx, elastic.And(belongsToInstances(instanceIDs), isInstance, isFinished), "")
	return slices.DeleteFunc(instanceIDs, func(id string) bool {
		_, isFound := slices.BinarySearch(finishedIDs, id)
		return isFound
	}), next, err
}

// InstanceMember has the fields of a document from which its process instance can be derived.
type InstanceMember struct {
	ProcessInstanceID, TenantID string
	PartitionID                 int
	Key                         int64
	Definition                  projection.InstanceDefinition
	State                       projection.State
	// CompletionTime is 0 if the document has none.
	CompletionTime projection.Instant
}

// memberOrder has the fields of InstanceMember, in the order that decodeMember expects.
var memberOrder = []elastic.Sort{
	elastic.Ascending("processInstanceId"), elastic.Ascending("tenantId"),
	{"partitionId": {Order: "asc", Missing: 0}}, {"key": {Order: "asc", Missing: 0}},
	elastic.Ascending("bpmnProcessId"), elastic.Ascending("processDefinitionId"), {"processDefinitionVersion": {Order: "asc", Missing: 0}},
	elastic.Ascending("state"), {"completionTime": {Order: "asc", Missing: 0}},
}

func decodeMember(hit elastic.Hit) (member InstanceMember, err error) {
	fields := [...]any{
		&member.ProcessInstanceID, &member.TenantID, &member.PartitionID, &member.Key,
		&member.Definition.BpmnProcessID, &member.Definition.ProcessDefinitionID, &member.Definition.ProcessDefinitionVersion,
		&member.State, (*int64)(&member.CompletionTime),
	}
	if len(hit.Sort) != len(fields) {
		return member, fmt.Errorf("a hit has %d sort values, expected %d", len(hit.Sort), len(fields))
	}
	for i, field := range fields {
		if err := jsoncodec.Unmarshal(hit.Sort[i], field); err != nil {
			return member, fmt.Errorf("decode sort value %d: %w", i, err)
		}
	}
	return member, nil
}

// VisitInstanceMembers calls visit for each searchable live document of instanceIDs that has one of kinds. It may omit
// a document whose InstanceMember equals that of another.
func (s *DocumentStore) VisitInstanceMembers(ctx context.Context, instanceIDs []string, kinds []projection.Kind, visit func(InstanceMember)) error {
	for chunk := range slices.Chunk(instanceIDs, documentPageSize) {
		for hits, err := range s.client.SearchPages(ctx, elastic.Search{
			Indices: []string{s.aliases.Live()}, Query: elastic.And(elastic.Terms("kind", kinds...), belongsToInstances(chunk)),
			Size: elastic.DefaultResultWindow, Sort: memberOrder, StoredFields: "_none_",
		}) {
			if err != nil {
				return fmt.Errorf("search for the documents of process instances: %w", err)
			}
			for _, hit := range hits {
				member, err := decodeMember(hit)
				if err != nil {
					return err
				}
				visit(member)
			}
		}
	}
	return nil
}
