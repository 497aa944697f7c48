package store

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// documentPageSize can be constant because readPage omits the only unbounded fields.
const documentPageSize = 5000

// elementPageSize is lower, because FindElementTasks reads complete documents.
const elementPageSize = 500

// DocumentPage is a page of documents in id order, without variable values, custom headers and undecodable documents.
type DocumentPage[Document any] struct {
	Documents []Document
	// Deletions[i] deletes Documents[i] unless it has changed since it was read.
	Deletions []Deletion
	// After is the JSON sort value that the next page follows. It is empty on the last page.
	After     string
	SizeBytes int
}

// ListDrafts returns the live draft variables that follow the sort value after, which is empty for the first page.
func (s *DocumentStore) ListDrafts(ctx context.Context, after string) (DocumentPage[projection.Variable], error) {
	query := elastic.And(elastic.Term("kind", projection.KindDraftVariable), elastic.Exists("id"))
	return s.readPage[projection.Variable](ctx, s.aliases.Live(), query, after)
}

// LoadLiveInstances returns the live process instances with the ids in real time, by ID. It omits absent and undecodable ones.
func (s *DocumentStore) LoadLiveInstances(ctx context.Context, ids []string) (map[string]*projection.ProcessInstance, error) {
	instances := map[string]*projection.ProcessInstance{}
	return instances, s.writer.Read(ctx, s.aliases.Live(), toStoredIDs(projection.KindProcessInstance, ids), func(offset int, hits []elastic.Hit) error {
		for i, hit := range hits {
			if instance := new(projection.ProcessInstance); hit.Exists() && jsoncodec.Unmarshal(hit.Source, instance) == nil {
				instances[ids[offset+i]] = instance
			}
		}
		return nil
	})
}

// FindTasks returns the live and archived tasks with the ids, without their custom headers.
func (s *DocumentStore) FindTasks(ctx context.Context, ids []string) (tasks []projection.Task, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var page DocumentPage[projection.Task]
	for {
		page, err = s.readPage[projection.Task](ctx, s.aliases.ForKind(projection.KindTask), elastic.Terms("id", ids...), page.After)
		tasks = append(tasks, page.Documents...)
		if err != nil || page.After == "" {
			return tasks, err
		}
	}
}

func (s *DocumentStore) readPage[Document any](ctx context.Context, alias string, query elastic.Query, after string) (page DocumentPage[Document], err error) {
	search := elastic.Search{
		Indices: []string{alias}, Query: query, Size: documentPageSize, Sort: []elastic.Sort{elastic.Ascending("id")},
		IncludeVersions: true, Source: map[string][]string{"excludes": {"value", "fullValue", "customHeaders"}},
	}
	if after != "" {
		search.SearchAfter = []jsontext.Value{jsontext.Value(after)}
	}
	result, err := s.client.Search(ctx, search)
	if err != nil {
		return page, fmt.Errorf("read %s: %w", alias, err)
	}
	hits := result.Hits.Hits
	for _, hit := range hits {
		var document Document
		if jsoncodec.Unmarshal(hit.Source, &document) == nil {
			page.Documents = append(page.Documents, document)
			page.Deletions = append(page.Deletions, Deletion{ID: hit.ID, IfVersion: hit.Version})
		}
	}
	if len(hits) == documentPageSize {
		page.After = string(hits[len(hits)-1].Sort[0])
	}
	page.SizeBytes = result.ResponseBytes
	return page, nil
}

// LoadDefinitions returns processes and forms by stored ID. It omits absent and undecodable ones.
func (s *DocumentStore) LoadDefinitions(ctx context.Context, storedIDs []string) (map[string]projection.Document, error) {
	definitions := map[string]projection.Document{}
	return definitions, s.writer.Read(ctx, s.aliases.Definitions(), storedIDs, func(_ int, hits []elastic.Hit) error {
		for _, hit := range hits {
			if document, err := projection.Decode(hit.Source); err == nil {
				definitions[hit.ID] = document
			}
		}
		return nil
	})
}

// FindElementTasks returns the complete tasks of the element instances elementIDs, which belong to instanceIDs.
// It refreshes and reads the live index and the dated indices that hold one of the instances.
func (s *DocumentStore) FindElementTasks(ctx context.Context, instanceIDs, elementIDs []string) (tasks []*projection.Task, err error) {
	archived, err := s.FindArchivedInstances(ctx, instanceIDs)
	if err != nil {
		return nil, err
	}
	aliases := append(slices.Compact(slices.Sorted(maps.Values(archived))), s.aliases.Live())
	if err := s.client.Refresh(ctx, aliases...); err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(elementIDs, elementPageSize) {
		for hits, err := range s.client.SearchPages(ctx, elastic.Search{
			Indices: aliases, Size: elementPageSize, Sort: []elastic.Sort{elastic.Ascending("id")},
			Query: elastic.And(elastic.Term("kind", projection.KindTask), elastic.Terms("flowNodeInstanceId", chunk...)),
		}) {
			if err != nil {
				return nil, fmt.Errorf("search for the tasks of element instances: %w", addMigrateHint(err))
			}
			for _, hit := range hits {
				if task := new(projection.Task); jsoncodec.Unmarshal(hit.Source, task) == nil {
					tasks = append(tasks, task)
				}
			}
		}
	}
	return tasks, nil
}
