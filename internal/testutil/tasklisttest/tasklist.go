// Package tasklisttest writes indices in Tasklist's format, for tests and the benchmark.
package tasklisttest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// The main indices of Tasklist 8.5, without the prefix. A dated index has its day appended.
const (
	Positions    = "import-position-8.2.0_"
	Processes    = "process-8.4.0_"
	Forms        = "form-8.4.0_"
	FlowNodes    = "flownode-instance-8.3.0_"
	Variables    = "variable-8.3.0_"
	Tasks        = "task-8.5.0_"
	Snapshots    = "task-variable-8.3.0_"
	Drafts       = "draft-task-variable-8.3.0_"
	Instances    = "process-instance-8.3.0_"
	OldPositions = "import-position-1.0.0_"
)

// indexBody maps only the fields that the copy searches by, so that a test can store an invalid document.
const indexBody = `{"settings":{"number_of_shards":1,"number_of_replicas":0},"aliases":{%q:{}},
"mappings":{"dynamic":false,"properties":{"id":{"type":"keyword"},"taskId":{"type":"keyword"}}}}`

// Document is a document in Tasklist's format. It is a map so that tests can omit fields or set invalid values.
type Document map[string]any

// Data holds documents by index and id.
type Data map[string]map[string]Document

// Add adds a document to an index, keyed by its id field.
func (d Data) Add(index string, document Document) Data {
	if d[index] == nil {
		d[index] = map[string]Document{}
	}
	d[index][fmt.Sprint(document["id"])] = document
	return d
}

// Installation writes the indices under one prefix. It is not safe for concurrent use.
type Installation struct {
	Client *elastic.Client
	Prefix string

	created map[string]bool
}

func (i *Installation) IndexName(index string) string { return i.Prefix + "-" + index }

// Write stores the documents. Like Tasklist's importer it does not refresh.
func (i *Installation) Write(ctx context.Context, data Data) error {
	var operations []elastic.Operation
	for index, documents := range data {
		if err := i.ensureIndex(ctx, index); err != nil {
			return err
		}
		for _, id := range slices.Sorted(maps.Keys(documents)) {
			source, err := jsoncodec.Marshal(documents[id])
			if err != nil {
				return err
			}
			// The cluster rejects a longer document ID, so Tasklist cannot have one.
			operations = append(operations, elastic.Operation{Action: elastic.Index, Index: i.IndexName(index), ID: id[:min(len(id), maxIDBytes)], Document: source})
		}
	}
	return i.sendBulk(ctx, operations)
}

func (i *Installation) Delete(ctx context.Context, index string, ids ...string) error {
	operations := make([]elastic.Operation, len(ids))
	for n, id := range ids {
		operations[n] = elastic.Operation{Action: elastic.Delete, Index: i.IndexName(index), ID: id}
	}
	return i.sendBulk(ctx, operations)
}

func (i *Installation) ensureIndex(ctx context.Context, index string) error {
	if i.created[index] {
		return nil
	}
	if i.created == nil {
		i.created = map[string]bool{}
	}
	i.created[index] = true
	main, _, _ := strings.Cut(index, "_")
	body := strings.NewReader(fmt.Sprintf(indexBody, i.IndexName(main+"_alias")))
	return i.Client.Do(ctx, esapi.IndicesCreateRequest{Index: i.IndexName(index), Body: body}, nil)
}

func (i *Installation) sendBulk(ctx context.Context, operations []elastic.Operation) error {
	results, err := i.Client.Bulk(ctx, elastic.BulkOptions{}, operations)
	for _, result := range results {
		if !result.Succeeded() {
			return result.Err()
		}
	}
	return err
}

// maxIDBytes is the limit of the cluster on _id.
const maxIDBytes = 512
