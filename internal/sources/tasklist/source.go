// Package tasklist reads the indices of a Camunda Tasklist installation. It never modifies their documents.
package tasklist

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// AnyDay selects the main indices and all dated indices of a table.
	AnyDay = "*"
	// InitialPageSize is small because a table's documents may be large. The page size grows if they are not.
	InitialPageSize = 150

	maxPageBytes      = 16 << 20
	maxCountsPerQuery = 100
)

// Hit is one of Tasklist's documents, with its index and ID.
type Hit = elastic.Hit

// Source reads the indices under one prefix. It is safe for concurrent use.
type Source struct {
	client *elastic.Client
	prefix string
}

// NewSource returns a Source for a cluster. Select the installation with WithPrefix.
func NewSource(client *elastic.Client) Source { return Source{client: client} }

// WithPrefix returns a Source for the installation with the index prefix.
func (s Source) WithPrefix(prefix string) Source { return Source{client: s.client, prefix: prefix} }

// ListIndices returns the current indices in copy order.
func (s Source) ListIndices(ctx context.Context) ([]Index, error) {
	var response struct {
		Indices []struct {
			Name       string   `json:"name"`
			Attributes []string `json:"attributes"`
		} `json:"indices"`
	}
	request := esapi.IndicesResolveIndexRequest{Name: []string{s.prefix + "-*"}, ExpandWildcards: []string{"open", "closed"}}
	if err := s.client.Do(ctx, request, &response); err != nil {
		return nil, fmt.Errorf("list Tasklist's indices: %w", err)
	}
	var indices []Index
	newestVersions := map[Table][]int{}
	for _, entry := range response.Indices {
		if index, ok := ParseIndex(s.prefix, entry.Name); ok {
			index.closed = slices.Contains(entry.Attributes, "closed")
			indices = append(indices, index)
			if slices.Compare(index.version[:], newestVersions[index.Table]) > 0 {
				newestVersions[index.Table] = index.version[:]
			}
		}
	}
	for i, index := range indices {
		indices[i].Superseded = !slices.Equal(index.version[:], newestVersions[index.Table])
	}
	slices.SortFunc(indices, Index.Compare)
	return indices, nil
}

// buildPatterns returns patterns for a table's indices of one day, or for its main indices if day is empty.
// They spell out the major version, so that the patterns of "task" do not match "task-variable".
func (s Source) buildPatterns(table Table, day string) (patterns []string) {
	for major := 1; major <= 9; major++ {
		patterns = append(patterns, fmt.Sprintf("%s-%s-%d.*_%s", s.prefix, table, major, day))
	}
	return patterns
}

// CountDocuments counts the documents of each index. It returns a model.NonRetryableError if the prefix is
// invalid, has no index, or has a closed one.
func (s Source) CountDocuments(ctx context.Context) (counts []model.CopiedIndex, err error) {
	if err := ValidatePrefix(s.prefix); err != nil {
		return nil, err
	}
	indices, err := s.ListIndices(ctx)
	if err != nil {
		return nil, err
	}
	if len(indices) == 0 {
		return nil, model.NonRetryableError(fmt.Sprintf("%s has no Tasklist index such as %s-task-8.5.0_: "+
			"pass Tasklist's index prefix, and check elasticsearch.url", s.client.URL(), s.prefix))
	}
	for chunk := range slices.Chunk(indices, maxCountsPerQuery) {
		var searches []elastic.Search
		for _, index := range chunk {
			if err := index.CheckOpen(); err != nil {
				return nil, err
			}
			searches = append(searches, elastic.Search{Indices: []string{index.Name}, IgnoreMissing: true, TrackTotalHits: true})
		}
		results, err := s.client.MultiSearch(ctx, searches)
		if err != nil {
			return nil, fmt.Errorf("count Tasklist's documents: %w", err)
		}
		for i, index := range chunk {
			counts = append(counts, model.CopiedIndex{Name: index.Name, Documents: results[i].Hits.Total.Value})
		}
	}
	return counts, nil
}

// ReadCursors returns the import positions of all schema versions, including those that were just written.
func (s Source) ReadCursors(ctx context.Context) ([]Hit, error) {
	if err := s.Refresh(ctx, Positions); err != nil {
		return nil, err
	}
	result, err := s.client.Search(ctx, elastic.Search{Indices: s.buildPatterns(Positions, AnyDay), Size: elastic.DefaultResultWindow})
	if err != nil {
		return nil, fmt.Errorf("read Tasklist's cursors: %w", err)
	}
	return result.Hits.Hits, nil
}

// Page is a result of ReadPage.
type Page struct {
	Hits                    []Hit
	SizeBytes, NextPageSize int
	// After is the JSON sort value that the next page follows. It is empty on the last page.
	After        string
	IndexDeleted bool
}

// ReadPage returns the documents of an index that follow the sort value after, ordered by the field id.
// after is empty for the first page, and pageSize may be 0 for InitialPageSize.
func (s Source) ReadPage(ctx context.Context, indexName, after string, pageSize int) (Page, error) {
	search := elastic.Search{Indices: []string{indexName}, Sort: []elastic.Sort{{"id": {Order: "asc", UnmappedType: "keyword"}}}}
	if after != "" {
		search.SearchAfter = []jsontext.Value{jsontext.Value(after)}
	}
	pager := elastic.NewPager(cmp.Or(pageSize, InitialPageSize), elastic.DefaultResultWindow, maxPageBytes)
	result, isFull, err := pager.Search(ctx, s.client, func(size int) elastic.Search {
		search.Size = size
		return search
	})
	switch {
	case elastic.IsIndexMissing(err):
		return Page{NextPageSize: pageSize, IndexDeleted: true}, nil
	case elastic.HasType(err, "index_closed_exception"):
		return Page{}, newClosedIndexError(indexName)
	case err != nil:
		return Page{}, fmt.Errorf("read %s: %w", indexName, err)
	}
	page := Page{Hits: result.Hits.Hits, SizeBytes: result.ResponseBytes, NextPageSize: pager.Size()}
	if isFull {
		page.After = string(page.Hits[len(page.Hits)-1].Sort[0])
	}
	if page.After == "null" {
		return Page{}, model.NonRetryableError("read " + indexName + ": documents without the field id cannot be paged: add it, and run the copy again")
	}
	return page, nil
}

// FindDocument returns at most one hit with the document ID. It searches all indices of index's table and schema
// version, because Tasklist's archiver may have moved the document between them.
func (s Source) FindDocument(ctx context.Context, index Index, id string) ([]Hit, error) {
	pattern := strings.TrimSuffix(index.Name, index.Day) + AnyDay
	result, err := s.client.Search(ctx, elastic.Search{Indices: []string{pattern}, Query: elastic.IDs(id), Size: 1})
	if err != nil {
		return nil, err
	}
	return result.Hits.Hits, nil
}

// Header holds the fields that all of Tasklist's documents share.
type Header struct {
	ID          string `json:"id"`
	PartitionID int    `json:"partitionId"`
	TenantID    string `json:"tenantId"`
}

// TaskRef identifies a task and its process instance.
type TaskRef struct {
	Header
	ProcessInstanceID string `json:"processInstanceId"`
}

// DraftRef identifies a draft variable.
type DraftRef struct {
	TaskID string `json:"taskId"`
	Name   string `json:"name"`
}

// FindTasks returns the tasks with the ids in the indices of day, or in the main indices if day is empty.
func (s Source) FindTasks(ctx context.Context, day string, ids []string) ([]TaskRef, error) {
	return s.findByField[TaskRef](ctx, s.buildPatterns(Tasks, day), "id", ids, "id", "partitionId", "tenantId", "processInstanceId")
}

// FindDrafts returns the draft variables of the tasks.
func (s Source) FindDrafts(ctx context.Context, taskIDs []string) ([]DraftRef, error) {
	return s.findByField[DraftRef](ctx, s.buildPatterns(Drafts, AnyDay), "taskId", taskIDs, "taskId", "name")
}

// FindFlowNodes returns the flow node instances with the ids. Only their ID is set.
func (s Source) FindFlowNodes(ctx context.Context, ids []string) ([]Header, error) {
	return s.findByField[Header](ctx, s.buildPatterns(FlowNodes, AnyDay), "id", ids, "id")
}

// findByField decodes sourceFields of the documents whose field has one of the values. It may return only one of
// two documents with the same id. It skips undecodable documents, which the copy of their own table rejects.
func (s Source) findByField[Document any](ctx context.Context, indices []string, field string, values []string, sourceFields ...string) ([]Document, error) {
	if len(values) == 0 {
		return nil, nil
	}
	search := elastic.Search{
		Indices: indices, IgnoreMissing: true, Query: elastic.Terms(field, values...), Source: sourceFields,
		Size: elastic.DefaultResultWindow, Sort: []elastic.Sort{elastic.Ascending("id")},
	}
	var documents []Document
	for hits, err := range s.client.SearchPages(ctx, search) {
		if err != nil {
			return nil, fmt.Errorf("find Tasklist's documents by %s: %w", field, err)
		}
		for _, hit := range hits {
			var document Document
			if jsoncodec.Unmarshal(hit.Source, &document) == nil {
				documents = append(documents, document)
			}
		}
	}
	return documents, nil
}
