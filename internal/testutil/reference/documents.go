package reference

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

const (
	scrollPageSize  = 2000
	scrollKeepAlive = time.Minute
)

// Kinds are the document kinds that Expected covers, as they appear in alias names.
var Kinds = []string{"task", "variable", "task-variable", "process-instance", "flownode-instance", "incident", "process", "form"}

// Documents holds the _source of documents by kind.
type Documents map[string][]jsontext.Value

// ReadDocuments refreshes the aliases <indexPrefix>-<kind> and returns all of their documents.
// A missing alias is treated as empty.
func ReadDocuments(ctx context.Context, client *elastic.Client, indexPrefix string) (Documents, error) {
	documents := Documents{}
	for _, kind := range Kinds {
		alias := indexPrefix + "-" + kind
		sources, err := readAlias(ctx, client, alias)
		if err != nil && !elastic.IsIndexMissing(err) {
			return nil, fmt.Errorf("read %s: %w", alias, err)
		}
		documents[kind] = sources
	}
	return documents, nil
}

// readAlias uses a scroll, because search_after on the id would skip a duplicate at a page boundary.
func readAlias(ctx context.Context, client *elastic.Client, alias string) ([]jsontext.Value, error) {
	if err := client.Refresh(ctx, alias); err != nil {
		return nil, err
	}
	var sources []jsontext.Value
	var request esapi.Request = esapi.SearchRequest{
		Index: []string{alias}, Size: new(scrollPageSize), Sort: []string{"_doc"}, Scroll: scrollKeepAlive, AllowPartialSearchResults: new(false),
	}
	for {
		var page struct {
			ScrollID string       `json:"_scroll_id"`
			Hits     elastic.Hits `json:"hits"`
		}
		if err := client.Do(ctx, request, &page); err != nil {
			return nil, err
		}
		for _, hit := range page.Hits.Hits {
			sources = append(sources, hit.Source)
		}
		scroll := elastic.EncodeBody(map[string]string{"scroll_id": page.ScrollID})
		if len(page.Hits.Hits) < scrollPageSize {
			return sources, client.Do(ctx, esapi.ClearScrollRequest{Body: scroll}, nil)
		}
		request = esapi.ScrollRequest{Body: scroll, Scroll: scrollKeepAlive}
	}
}
