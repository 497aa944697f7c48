package baseline

import (
	"context"
	"fmt"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

const archiveBatchSize = 100

// instanceKinds are the kinds that belong to an instance. The instance itself moves last.
var instanceKinds = []string{kindTaskVariable, kindTask, kindVariable, kindFlowNode, kindIncident, kindInstance}

// ArchiveResult counts what Archive moved. DocumentCount includes the instances.
type ArchiveResult struct{ InstanceCount, DocumentCount int64 }

// Archive moves the instances under prefix that ended at or before endedBy, with their documents, to indices named
// after the UTC day of their end. It returns once the moved documents are searchable.
// It must not run concurrently with an import: the delete-by-query would lose changes made after the reindex.
func Archive(ctx context.Context, client *elastic.Client, prefix string, endedBy time.Time) (ArchiveResult, error) {
	t := target{client, prefix}
	var result ArchiveResult
	previousDay := ""
	for {
		day, ids, err := t.findOldestInstances(ctx, endedBy)
		if err != nil {
			return result, fmt.Errorf("find finished instances: %w", err)
		}
		if len(ids) == 0 {
			return result, t.refreshAliases(ctx)
		}
		for _, kind := range instanceKinds {
			if day != previousDay {
				if err := t.createIndex(ctx, kind, day); err != nil {
					return result, err
				}
			}
			movedCount, err := t.moveDocuments(ctx, kind, day, ids)
			if err != nil {
				return result, fmt.Errorf("archive %s: %w", kind, err)
			}
			result.DocumentCount += movedCount
		}
		result.InstanceCount += int64(len(ids))
		previousDay = day
	}
}

// findOldestInstances returns up to one batch of the instances that ended on the earliest day.
func (t target) findOldestInstances(ctx context.Context, endedBy time.Time) (day string, ids []string, err error) {
	result, err := t.client.Search(ctx, elastic.Search{
		Indices: []string{t.indexName(kindInstance, "")}, Size: archiveBatchSize, Source: false,
		Query: elastic.Range("endDate", elastic.Bounds{LTE: endedBy.UTC().Format(time.RFC3339Nano)}),
		Sort:  []elastic.Sort{elastic.Ascending("endDate")},
	})
	if err != nil {
		return "", nil, err
	}
	for _, hit := range result.Hits.Hits {
		var endMillis int64
		if err := jsoncodec.Unmarshal(hit.Sort[0], &endMillis); err != nil {
			return "", nil, err
		}
		endDay := time.UnixMilli(endMillis).UTC().Format(time.DateOnly)
		if day != "" && endDay != day {
			break
		}
		day, ids = endDay, append(ids, hit.ID)
	}
	return day, ids, nil
}

func (t target) moveDocuments(ctx context.Context, kind, day string, instanceIDs []string) (int64, error) {
	type selection struct {
		Index string         `json:"index,omitempty"`
		Query *elastic.Query `json:"query,omitzero"`
	}
	live, query := t.indexName(kind, ""), elastic.Terms("processInstanceId", instanceIDs...)
	if kind == kindInstance {
		query = elastic.Terms("id", instanceIDs...)
	}
	// Both requests report a failure through the HTTP status.
	copyBody := elastic.EncodeBody(struct {
		Source selection `json:"source"`
		Dest   selection `json:"dest"`
	}{selection{live, &query}, selection{Index: t.indexName(kind, day)}})
	if err := t.client.Do(ctx, esapi.ReindexRequest{Body: copyBody}, nil); err != nil {
		return 0, err
	}
	var response struct {
		Deleted int64 `json:"deleted"`
	}
	// Only the next search for instances needs the deletion to be visible immediately.
	err := t.client.Do(ctx, esapi.DeleteByQueryRequest{
		Index: []string{live}, Body: elastic.EncodeBody(selection{Query: &query}), Refresh: new(kind == kindInstance),
	}, &response)
	return response.Deleted, err
}
