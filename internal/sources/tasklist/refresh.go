package tasklist

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/model"
)

const (
	refreshIntervalSetting = "index.refresh_interval"
	defaultRefreshInterval = time.Second
	maxRefreshInterval     = time.Minute
	// refreshMargin allows for the duration of the refresh itself.
	refreshMargin = time.Second
)

// Refresh makes everything that Tasklist has written to a table searchable. If the account lacks the privilege,
// Refresh runs a search, which reactivates idle shards, and waits for the cluster's periodic refresh.
func (s Source) Refresh(ctx context.Context, table Table) error {
	patterns := s.buildPatterns(table, AnyDay)
	shardCount, err := s.client.RefreshShards(ctx, patterns...)
	if shardCount > 0 || err != nil && !elastic.HasStatus(err, http.StatusForbidden) {
		return err
	}
	interval, err := s.readRefreshInterval(ctx, table)
	if err != nil || interval == 0 {
		return err
	}
	if _, err := s.client.Search(ctx, elastic.Search{Indices: patterns}); err != nil {
		return err
	}
	return concurrency.Sleep(ctx, interval+refreshMargin)
}

// readRefreshInterval returns the longest refresh interval of a table's main indices, or 0 if the table has no index.
func (s Source) readRefreshInterval(ctx context.Context, table Table) (longest time.Duration, err error) {
	indices, err := s.ListIndices(ctx)
	var mainNames []string
	for _, index := range indices {
		if index.Table == table {
			longest = defaultRefreshInterval
			if index.Day == "" {
				mainNames = append(mainNames, index.Name)
			}
		}
	}
	if err != nil || len(mainNames) == 0 {
		return longest, err
	}
	var response map[string]struct {
		Settings map[string]string `json:"settings"`
	}
	request := esapi.IndicesGetSettingsRequest{Index: mainNames, Name: []string{refreshIntervalSetting}, FlatSettings: new(true), IgnoreUnavailable: new(true)}
	// OpenSearch's read permission does not cover index settings.
	if err := s.client.Do(ctx, request, &response); err != nil && !elastic.HasStatus(err, http.StatusForbidden) {
		return 0, fmt.Errorf("read the settings of Tasklist's indices: %w", err)
	}
	for name, index := range response {
		text, isSet := index.Settings[refreshIntervalSetting]
		if !isSet {
			continue
		}
		interval, err := time.ParseDuration(text)
		if err != nil || interval < 0 || interval > maxRefreshInterval {
			return 0, model.NonRetryableError(fmt.Sprintf("Tasklist's index %s has refresh_interval %s, so a copy could miss its newest documents: "+
				"grant the account the maintenance privilege on it, or set the interval to %v or less", name, text, maxRefreshInterval))
		}
		longest = max(longest, interval)
	}
	return longest, nil
}
