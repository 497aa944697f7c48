package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// DocumentStore routes projected documents to the live, archive and definitions indices.
type DocumentStore struct {
	client   *elastic.Client
	writer   *Writer
	indices  *IndexManager
	aliases  Aliases
	erasures *ErasureStore
}

// EncodedDocuments are the documents of a projection.DocumentSet, encoded for Put and FindMismatches.
type EncodedDocuments struct {
	// Headers is in the order of the set. The indexes in WriteResult and Mismatch refer to it.
	Headers []projection.Header
	// OldestTimestamp is the time of the oldest record that produced a document, or zero if that is unknown. A dated index
	// whose instances all ended before that time need not be searched, and does not block the write if it is unreadable.
	OldestTimestamp time.Time
	// ArchiveAlias, if set, names the dated index for the instances that are not stored yet, in place of the live index.
	ArchiveAlias string
	// writableAliases name the dated indices that are known to accept writes.
	writableAliases []string
	writes          []Write
	callEdges       []callEdge
	starts          []instanceStart
	// erased is set with the aliases of writes.
	erased erasedSet
}

// EncodeDocuments encodes every document of set.
func EncodeDocuments(set *projection.DocumentSet) (*EncodedDocuments, error) {
	documents := &EncodedDocuments{Headers: make([]projection.Header, len(set.Entries)), writes: make([]Write, len(set.Entries))}
	for i, entry := range set.Entries {
		source, err := projection.Encode(entry.Document)
		if err != nil {
			return nil, fmt.Errorf("encode %s document: %w", entry.Head().Kind, err)
		}
		documents.Headers[i] = *entry.Head()
		documents.callEdges = appendCallEdge(documents.callEdges, entry.Document)
		documents.starts = appendInstanceStart(documents.starts, entry.Document)
		documents.writes[i] = Write{ID: entry.Head().StoredID(), Source: source, IsNew: entry.IsNew}
	}
	return documents, nil
}

// Select returns the documents at the given indexes of Headers.
func (d *EncodedDocuments) Select(indexes []int) *EncodedDocuments {
	selected := &EncodedDocuments{OldestTimestamp: d.OldestTimestamp, ArchiveAlias: d.ArchiveAlias, callEdges: d.callEdges, starts: d.starts}
	for _, index := range indexes {
		selected.Headers, selected.writes = append(selected.Headers, d.Headers[index]), append(selected.writes, d.writes[index])
	}
	return selected
}

// Put merges documents with their stored versions. Those of an archived instance are written to its dated index.
// It skips the documents of erased instances and of excluded variables.
func (s *DocumentStore) Put(ctx context.Context, documents *EncodedDocuments) (WriteResult, error) {
	start := time.Now()
	if err := s.assignAliases(ctx, documents); err != nil {
		return WriteResult{}, err
	}
	return s.writeUnlessErased(ctx, documents, start)
}

// FindMismatches returns the documents that Put would change.
func (s *DocumentStore) FindMismatches(ctx context.Context, documents *EncodedDocuments) ([]Mismatch, error) {
	if err := s.assignAliases(ctx, documents); err != nil {
		return nil, err
	}
	return s.writer.Compare(ctx, documents.writes, projection.MergeSources)
}

// RefreshWrittenIndices makes documents searchable after Put.
func (s *DocumentStore) RefreshWrittenIndices(ctx context.Context, documents *EncodedDocuments) error {
	aliases := map[string]bool{s.aliases.Live(): true}
	for _, write := range documents.writes {
		aliases[write.Alias] = true
	}
	return s.client.Refresh(ctx, slices.Collect(maps.Keys(aliases))...)
}

func (s *DocumentStore) assignAliases(ctx context.Context, documents *EncodedDocuments) error {
	instanceIDs := documents.ListInstanceIDs()
	lookup := s.erasures.newLookup(instanceIDs, documents)
	endedSince, err := s.findEndBound(ctx, documents, instanceIDs)
	if err != nil {
		return err
	}
	archived, availability, err := s.searchArchivedInstances(ctx, instanceIDs, endedSince, lookup.searchAndLookUp)
	if err != nil {
		return err
	}
	if err := lookup.checkKeyReuse(documents.starts); err != nil {
		return err
	}
	documents.erased = lookup.findErasedSet(documents.callEdges)
	required := availability.listRequired(documents.OldestTimestamp)
	if len(required) > 0 || documents.ArchiveAlias != "" {
		unarchivedIDs := slices.DeleteFunc(slices.Clone(instanceIDs), func(id string) bool { return archived[id] != "" || documents.erased.contains[id] })
		absentIDs, err := s.excludeLiveInstances(ctx, unarchivedIDs)
		if err != nil {
			return err
		}
		if len(required) > 0 && len(absentIDs) > 0 {
			// An absent instance may be in the unreadable index. Its replayed records would reopen it in the live index.
			return required[0]
		}
		for _, id := range absentIDs {
			archived[id] = documents.ArchiveAlias
		}
	}
	live, definitions := s.aliases.Live(), s.aliases.Definitions()
	for i, header := range documents.Headers {
		switch alias, isArchived := archived[header.ProcessInstanceID]; {
		case isArchived:
			// Reading first skips an unchanged document, so that a replay does not write to a read-only index.
			documents.writes[i].Alias, documents.writes[i].IsNew = alias, documents.writes[i].IsNew && documents.canCreate(alias, header.Kind)
		case slices.Contains(projection.DefinitionKinds, header.Kind):
			documents.writes[i].Alias = definitions
		default:
			documents.writes[i].Alias = live
		}
	}
	return s.filterWrites(documents)
}

// excludeLiveInstances returns those of instanceIDs whose process-instance document is not in the live index.
func (s *DocumentStore) excludeLiveInstances(ctx context.Context, instanceIDs []string) ([]string, error) {
	isLive, err := s.writer.FindExisting(ctx, s.aliases.Live(), toStoredIDs(projection.KindProcessInstance, instanceIDs))
	return slices.DeleteFunc(instanceIDs, func(id string) bool { return isLive[projection.StoredID(projection.KindProcessInstance, id)] }), err
}

// matchInstanceDocuments matches the process-instance documents of instanceIDs by _id.
func matchInstanceDocuments(instanceIDs []string) elastic.Query {
	return elastic.IDs(toStoredIDs(projection.KindProcessInstance, instanceIDs)...)
}

func toStoredIDs(kind projection.Kind, ids []string) []string {
	storedIDs := make([]string, len(ids))
	for i, id := range ids {
		storedIDs[i] = projection.StoredID(kind, id)
	}
	return storedIDs
}

func parseInstanceID(storedID string) string {
	return strings.TrimPrefix(storedID, projection.StoredID(projection.KindProcessInstance, ""))
}
