package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// This file keeps erased instances and excluded variables out of the writes of DocumentStore.

// callEdge links a process instance to the instance that called it.
type callEdge struct{ childID, parentID string }

func appendCallEdge(edges []callEdge, document projection.Document) []callEdge {
	if instance, ok := document.(*projection.ProcessInstance); ok && instance.ParentProcessInstanceID != "" {
		return append(edges, callEdge{instance.ProcessInstanceID, instance.ParentProcessInstanceID})
	}
	return edges
}

// newLookup returns the lookup for instanceIDs, which are those of documents, and for their callers.
func (s *ErasureStore) newLookup(instanceIDs []string, documents *EncodedDocuments) *tombstoneLookup {
	instanceIDs = slices.Clip(instanceIDs)
	for _, edge := range documents.callEdges {
		instanceIDs = append(instanceIDs, edge.parentID)
	}
	return &tombstoneLookup{erasures: s, instanceIDs: instanceIDs}
}

// erasedSet is the erased instances of one EncodedDocuments.
type erasedSet struct {
	contains map[string]bool
	// discoveredIDs have no tombstone yet, but belong to the call tree of an instance that has.
	discoveredIDs []string
}

// findErasedSet extends the result of the lookup along edges.
func (l *tombstoneLookup) findErasedSet(edges []callEdge) erasedSet {
	set := erasedSet{contains: l.getErasedIDs()}
	if len(set.contains) == 0 {
		return set
	}
	neighbors := map[string][]string{}
	for _, edge := range edges {
		neighbors[edge.childID] = append(neighbors[edge.childID], edge.parentID)
		neighbors[edge.parentID] = append(neighbors[edge.parentID], edge.childID)
	}
	queue := slices.Collect(maps.Keys(set.contains))
	for i := 0; i < len(queue); i++ {
		for _, id := range neighbors[queue[i]] {
			if !set.contains[id] {
				set.contains[id], set.discoveredIDs, queue = true, append(set.discoveredIDs, id), append(queue, id)
			}
		}
	}
	return set
}

// filterWrites skips the documents of erased instances and of excluded variables, and redacts incidents.
func (s *DocumentStore) filterWrites(documents *EncodedDocuments) error {
	exclusion := s.erasures.store.Exclusion
	for i, header := range documents.Headers {
		write := &documents.writes[i]
		write.isSkipped = documents.erased.contains[header.ProcessInstanceID] || exclusion.MatchesDocument(header)
		if header.Kind == projection.KindIncident && !exclusion.IsEmpty() {
			var err error
			if write.Source, _, err = redactIncident(exclusion, write.Source); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeUnlessErased writes documents, whose aliases were assigned after start.
func (s *DocumentStore) writeUnlessErased(ctx context.Context, documents *EncodedDocuments, start time.Time) (WriteResult, error) {
	result, err := s.writer.Write(ctx, documents.writes, projection.MergeSources)
	if err == nil && time.Since(start) > s.erasures.WriteWindow {
		err = s.assignAliases(ctx, documents) // An erasure may have started and deleted since the first lookup.
	}
	if err == nil {
		err = s.erasures.enforceTombstones(ctx, documents)
	}
	return result, err
}

// deleteFromOpenArchives searches for the documents of instanceIDs, because nothing names the dated index of an instance
// after its erasure.
func (s *ErasureStore) deleteFromOpenArchives(ctx context.Context, instanceIDs []string) error {
	pattern := s.store.Aliases.Archive() + "_*" // A pattern matches no closed index.
	err := s.store.Indices.refreshReadable(ctx, s.store.Indices.archivePattern())
	for chunk := range slices.Chunk(instanceIDs, erasurePageSize) {
		if err == nil {
			_, err = s.deleteMatches(ctx, belongsToInstances(chunk), pattern)
		}
	}
	if IsUnreadable(err) {
		return nil // A dated index with unassigned shards must not stall the import.
	}
	return err
}

// enforceTombstones deletes the documents of erased instances, which this or an interrupted attempt may have written, and
// erases the instances that documents add to an erased call tree.
func (s *ErasureStore) enforceTombstones(ctx context.Context, documents *EncodedDocuments) error {
	if len(documents.erased.contains) == 0 {
		return nil
	}
	var writes []Write
	for i, header := range documents.Headers {
		if documents.erased.contains[header.ProcessInstanceID] {
			writes = append(writes, documents.writes[i])
		}
	}
	if err := s.deleteFromLive(ctx, writes); err != nil {
		return err
	}
	if err := s.deleteFromOpenArchives(ctx, slices.Collect(maps.Keys(documents.erased.contains))); err != nil || len(documents.erased.discoveredIDs) == 0 {
		return err
	}
	discovered := make([]InstanceSummary, len(documents.erased.discoveredIDs))
	for i, id := range documents.erased.discoveredIDs {
		discovered[i] = InstanceSummary{ID: id}
	}
	if err := s.AddTombstones(ctx, discovered); err != nil {
		return err
	}
	// Earlier batches may have stored their documents, because the streams are read independently.
	instanceIDs, _, err := s.ExtendToCallTrees(ctx, documents.erased.discoveredIDs)
	if err == nil {
		_, err = s.DeleteInstances(ctx, instanceIDs)
	}
	if IsDataMissing(err) {
		return nil // The import continues, and the status reports the pending tombstones.
	}
	if err != nil {
		return err
	}
	return s.CompleteTombstones(ctx, documents.erased.discoveredIDs)
}
