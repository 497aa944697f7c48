package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// This file finds the dated indices that hold process instances.

const (
	// maxUnfilteredArchives is the number of dated indices up to which a lookup searches all of them.
	maxUnfilteredArchives = 8
	// archiveCountMaxAge is how long the inventory is not read again after it had no more than maxUnfilteredArchives.
	archiveCountMaxAge = time.Minute
	// maxRecordDelay is how much later than the end of its instance a record's timestamp may be. After a longer delay the
	// record's document can reach the live index, from which the sweep moves it.
	maxRecordDelay = 24 * time.Hour
	// maxActiveChecks is the number of instances up to which reading them costs less than searching every dated index.
	maxActiveChecks = 1000
)

type searchFunc func(context.Context, elastic.Search) (*elastic.SearchResult, error)

// FindArchivedInstances maps each of instanceIDs that is in a readable dated index to the alias of that index.
func (s *DocumentStore) FindArchivedInstances(ctx context.Context, instanceIDs []string) (map[string]string, error) {
	return s.FindArchivedSince(ctx, instanceIDs, time.Time{})
}

// FindArchivedSince is FindArchivedInstances for instances that did not end before endedSince. Its cost does not depend on
// the number of older dated indices.
func (s *DocumentStore) FindArchivedSince(ctx context.Context, instanceIDs []string, endedSince time.Time) (map[string]string, error) {
	aliases, _, err := s.searchArchivedInstances(ctx, instanceIDs, endedSince, s.client.Search)
	return aliases, err
}

// searchArchivedInstances implements FindArchivedSince. availability is zero unless a search failed because of an unreadable index.
func (s *DocumentStore) searchArchivedInstances(ctx context.Context, instanceIDs []string, endedSince time.Time, send searchFunc) (
	aliases map[string]string, availability archiveAvailability, err error,
) {
	aliases = map[string]string{}
	wholeArchive := []string{s.aliases.Archive()}
	search := elastic.Search{Indices: wholeArchive, Source: false, Sort: elastic.IndexOrder()}
	if !endedSince.IsZero() && len(instanceIDs) > 0 {
		if search.Indices, err = s.indices.selectArchives(ctx, endedSince); err != nil {
			return nil, availability, err
		}
	}
	// An instance can be in two dated indices after a change of the rollover interval.
	for chunk := range slices.Chunk(instanceIDs, elastic.DefaultResultWindow/2) {
		search.Query, search.Size = matchInstanceDocuments(chunk), 2*len(chunk)
		result, err := send(ctx, search)
		if elastic.IsIndexMissing(err) && !slices.Equal(search.Indices, wholeArchive) {
			search.Indices = wholeArchive // One of the selected indices was deleted.
			result, err = send(ctx, search)
		}
		if IsUnreadable(err) {
			if availability, err = s.indices.checkArchiveAvailability(ctx); err == nil {
				search.Indices = availability.readablePatterns
				result, err = send(ctx, search)
			}
		}
		if elastic.IsIndexMissing(err) {
			break // No dated index exists.
		}
		if err != nil {
			return nil, availability, fmt.Errorf("search for archived instances: %w", err)
		}
		s.addArchiveAliases(aliases, result.Hits.Hits)
	}
	return aliases, availability, nil
}

// findEndBound returns the argument endedSince of searchArchivedInstances for the instanceIDs of documents. A local change
// has no timestamp, but an instance that is active in the live index has not ended before now.
func (s *DocumentStore) findEndBound(ctx context.Context, documents *EncodedDocuments, instanceIDs []string) (time.Time, error) {
	if !documents.OldestTimestamp.IsZero() || len(instanceIDs) > maxActiveChecks {
		return documents.OldestTimestamp, nil
	}
	if archives, err := s.indices.listManyArchives(ctx); archives == nil {
		return time.Time{}, err
	}
	endedSince := time.Now()
	err := s.writer.Read(ctx, s.aliases.Live(), toStoredIDs(projection.KindProcessInstance, instanceIDs), func(_ int, hits []elastic.Hit) error {
		for _, hit := range hits {
			var lifecycle projection.InstanceLifecycle
			if !hit.Exists() || jsoncodec.Unmarshal(hit.Source, &lifecycle) != nil || lifecycle.State != projection.StateActive {
				endedSince = time.Time{}
			}
		}
		return nil
	})
	return endedSince, err
}

// addArchiveAliases maps the instance of each of hits to the alias of its latest dated index.
func (s *DocumentStore) addArchiveAliases(aliases map[string]string, hits []elastic.Hit) {
	for _, hit := range hits {
		if day, ok := ParseArchiveDay(hit.Index); ok {
			id := parseInstanceID(hit.ID)
			aliases[id] = max(aliases[id], s.aliases.ForArchiveDay(day))
		}
	}
}

// listManyArchives returns the recorded dated indices, or nil if there are few of them or the inventory is lost.
func (m *IndexManager) listManyArchives(ctx context.Context) (map[string]inventoryEntry, error) {
	if checkedAt := m.fewArchivesAt.Load(); checkedAt != nil && time.Since(*checkedAt) < archiveCountMaxAge {
		return nil, nil
	}
	stored, err := m.loadInventory(ctx)
	if err != nil && !IsDataMissing(err) { // The import does not depend on the meta index.
		return nil, err
	}
	maps.DeleteFunc(stored.Indices, func(_ string, entry inventoryEntry) bool { return entry.Role != RoleArchive })
	if len(stored.Indices) <= maxUnfilteredArchives {
		m.fewArchivesAt.Store(new(time.Now()))
		return nil, nil
	}
	return stored.Indices, nil
}

// selectArchives returns one or more aliases that cover the instances which did not end before endedSince.
func (m *IndexManager) selectArchives(ctx context.Context, endedSince time.Time) (aliases []string, err error) {
	archives, err := m.listManyArchives(ctx)
	if archives == nil {
		return []string{m.aliases.Archive()}, err
	}
	earliestEnd := endedSince.Add(-maxRecordDelay)
	// The newest index is always included, because a search without indices covers the whole cluster.
	for i, name := range slices.Backward(slices.Sorted(maps.Keys(archives))) {
		if i == len(archives)-1 || !archives[name].LatestEnd.Before(earliestEnd) {
			day, _ := ParseArchiveDay(name)
			aliases = append(aliases, m.aliases.ForArchiveDay(day))
		}
	}
	return aliases, nil
}
