package zeebe

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// Exporter writes records with the index names, ids, routing and mappings of Zeebe's Elasticsearch exporter.
// Exporting a record again overwrites it. An Exporter is safe for concurrent use once its fields are set.
// It creates each index only once, so use a new Exporter after deleting an index.
type Exporter struct {
	// SingleShard gives every index one shard instead of up to three, which speeds up tests.
	SingleShard bool
	// Lenient leaves values unmapped and allows unknown envelope fields, so that tests can export malformed records.
	Lenient bool

	client *elastic.Client
	prefix string

	mutex          sync.Mutex
	createdIndices map[string]bool
}

// NewExporter returns an exporter for an index prefix such as "zeebe-record".
func NewExporter(client *elastic.Client, prefix string) *Exporter {
	return &Exporter{client: client, prefix: prefix, createdIndices: map[string]bool{}}
}

// AliasName returns the alias of a value type, such as zeebe-record-user-task for USER_TASK.
func (e *Exporter) AliasName(valueType string) string {
	return e.prefix + "-" + formatValueType(valueType)
}

func (e *Exporter) IndexName(r Record) string {
	day := time.UnixMilli(r.Timestamp).UTC().Format(time.DateOnly)
	return e.prefix + "_" + formatValueType(r.ValueType) + "_" + r.indexVersion() + "_" + day
}

func formatValueType(valueType string) string {
	return strings.ReplaceAll(strings.ToLower(valueType), "_", "-")
}

func (r Record) indexVersion() string {
	return strings.ToLower(cmp.Or(r.IndexVersion, r.BrokerVersion))
}

// Export writes the records in order. Like Zeebe it does not refresh.
func (e *Exporter) Export(ctx context.Context, records []Record) error {
	documents := make([][]byte, len(records))
	for i := range records {
		document, err := jsoncodec.Marshal(&records[i])
		if err != nil {
			return fmt.Errorf("record %d-%d: %w", records[i].PartitionID, records[i].Position, err)
		}
		documents[i] = document
	}
	return e.ExportEncoded(ctx, records, documents)
}

// Refresh makes everything exported under the prefix searchable.
func (e *Exporter) Refresh(ctx context.Context) error { return e.client.Refresh(ctx, e.prefix+"_*") }

// ExportEncoded writes each document to the index and _id of the corresponding record.
func (e *Exporter) ExportEncoded(ctx context.Context, records []Record, documents [][]byte) error {
	operations := make([]elastic.Operation, len(records))
	for i, record := range records {
		index, err := e.ensureIndex(ctx, record)
		if err != nil {
			return err
		}
		partition := strconv.Itoa(record.PartitionID)
		operations[i] = elastic.Operation{
			Action: elastic.Index, Index: index, ID: partition + "-" + formatKey(record.Position), Routing: partition, Document: documents[i],
		}
	}
	results, err := e.client.Bulk(ctx, elastic.BulkOptions{}, operations)
	if err != nil {
		return fmt.Errorf("export: %w", err)
	}
	for i, result := range results {
		if !result.Succeeded() {
			return fmt.Errorf("export record %s to %s: %w", operations[i].ID, operations[i].Index, result.Err())
		}
	}
	return nil
}

func (e *Exporter) ensureIndex(ctx context.Context, record Record) (string, error) {
	index := e.IndexName(record)
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.createdIndices[index] {
		return index, nil
	}
	if e.prefix == "" || strings.Contains(e.prefix, "_") {
		return "", fmt.Errorf("exporter prefix %q must not be empty or contain an underscore", e.prefix)
	}
	request := esapi.IndicesCreateRequest{Index: index, Body: elastic.EncodeBody(e.buildIndexDefinition(record.ValueType, record.indexVersion()))}
	if err := e.client.Do(ctx, request, nil); err != nil && !elastic.HasType(err, "resource_already_exists_exception") {
		return "", fmt.Errorf("create %s: %w", index, err)
	}
	e.createdIndices[index] = true
	return index, nil
}
