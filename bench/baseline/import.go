package baseline

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"golang.org/x/sync/errgroup"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// Tasklist's defaults.
const (
	pageSize    = 200
	queueSize   = 5
	writerCount = 3
)

// maxConflictRetries allows for several partitions upserting the same form at once.
const maxConflictRetries = 10

// Result counts what Import did.
type Result struct {
	// RecordCount is the number of records read, and UpsertCount the number of resulting writes.
	RecordCount, UpsertCount int64
}

type importer struct {
	target                   target
	sourcePrefix             string
	writerSlots              chan struct{}
	recordCount, upsertCount atomic.Int64
}

// Import reads all searchable records from Zeebe's indices, and returns once the documents are searchable.
// Each partition and value type has a reader that prefetches up to queueSize pages, which are written in order.
// It stores no cursor, and stops at the first error.
func Import(ctx context.Context, client *elastic.Client, sourcePrefix, targetPrefix string, partitions []int) (Result, error) {
	im := importer{target: target{client, targetPrefix}, sourcePrefix: sourcePrefix, writerSlots: make(chan struct{}, writerCount)}
	for kind := range fieldsByKind {
		if err := im.target.createIndex(ctx, kind, ""); err != nil {
			return Result{}, err
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for valueType := range newProjections() {
		streamPartitions := partitions
		if valueType == "process" {
			streamPartitions = []int{1}
		}
		for _, partition := range streamPartitions {
			queue, project := make(chan []record, queueSize), newProjections()[valueType]
			group.Go(func() error {
				defer close(queue)
				return im.readStream(groupCtx, valueType, partition, queue)
			})
			group.Go(func() error {
				for page := range queue {
					if err := im.writePage(groupCtx, page, project); err != nil {
						return fmt.Errorf("write %s of partition %d: %w", valueType, partition, err)
					}
				}
				return nil
			})
		}
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	return Result{im.recordCount.Load(), im.upsertCount.Load()}, im.target.refreshAliases(ctx)
}

func (im *importer) readStream(ctx context.Context, valueType string, partition int, queue chan<- []record) error {
	var last record
	for {
		page, err := im.fetchPageAfter(ctx, valueType, partition, last)
		if err != nil && !elastic.IsIndexMissing(err) {
			return fmt.Errorf("read %s of partition %d: %w", valueType, partition, err)
		}
		if len(page) == 0 {
			return nil
		}
		last = page[len(page)-1]
		im.recordCount.Add(int64(len(page)))
		select {
		case queue <- page:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// fetchPageAfter queries by position until last has a sequence, and from then on by a bounded sequence range.
func (im *importer) fetchPageAfter(ctx context.Context, valueType string, partition int, last record) ([]record, error) {
	sortField, query := "position", elastic.And(elastic.Range("position", elastic.Bounds{GT: last.Position}), elastic.Term("partitionId", partition))
	if last.Sequence > 0 {
		sortField, query = "sequence", elastic.Range("sequence", elastic.Bounds{GT: last.Sequence, LTE: last.Sequence + pageSize})
	}
	search := elastic.Search{
		Query: query, Size: pageSize, TrackTotalHits: false,
		Sort: []elastic.Sort{{sortField: {Order: "asc", UnmappedType: "long"}}}, // 8.1 indices have no sequence.
	}
	var response struct {
		Hits struct {
			Hits []struct {
				Source record `json:"_source"`
			} `json:"hits"`
		} `json:"hits"`
	}
	err := im.target.client.Do(ctx, esapi.SearchRequest{
		Index: []string{im.sourcePrefix + "-" + valueType}, Routing: []string{strconv.Itoa(partition)},
		RequestCache: new(false), AllowPartialSearchResults: new(false), Body: elastic.EncodeBody(search),
	}, &response)
	page := make([]record, len(response.Hits.Hits))
	for i, hit := range response.Hits.Hits {
		page[i] = hit.Source
	}
	return page, err
}

func (im *importer) writePage(ctx context.Context, page []record, project projectFunc) error {
	im.writerSlots <- struct{}{}
	defer func() { <-im.writerSlots }()

	var operations []elastic.Operation
	for i := range page {
		if page[i].RecordType != "EVENT" {
			continue
		}
		upserts, err := project(&page[i])
		if err != nil {
			return fmt.Errorf("position %d: %w", page[i].Position, err)
		}
		for _, u := range upserts {
			body, err := jsoncodec.EncodeDocument(struct {
				Doc         any  `json:"doc"`
				DocAsUpsert bool `json:"doc_as_upsert"`
			}{u.fields, true})
			if err != nil {
				return err
			}
			operations = append(operations, elastic.Operation{Action: elastic.Update, Index: im.target.indexName(u.kind, ""), ID: u.id, Document: body})
		}
	}
	im.upsertCount.Add(int64(len(operations)))
	for attempt := 0; ; attempt++ {
		results, err := im.target.client.Bulk(ctx, elastic.BulkOptions{}, operations)
		failedIndex := slices.IndexFunc(results, func(o elastic.ItemResult) bool { return !o.Succeeded() })
		if failedIndex < 0 {
			return err
		}
		if !results[failedIndex].IsConflict() || attempt == maxConflictRetries {
			return fmt.Errorf("document %s: %w", operations[failedIndex].ID, results[failedIndex].Err())
		}
		operations = operations[failedIndex:]
	}
}
