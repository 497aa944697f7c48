package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// This file creates process instances in a dated index, so that their documents are never written to the live index.

const directPositionsStateID = "archive-direct"

// ErrArchiveUnwritable means that a dated index cannot be created or refuses writes, and that no write is in flight.
var ErrArchiveUnwritable = errors.New("the dated index is not writable")

// ImportBatch describes the documents that the import of a partition is about to put.
type ImportBatch struct {
	Partition int
	// Documents must have OldestTimestamp.
	Documents *EncodedDocuments
	// FindEnded returns a document for each end record of instanceIDs in the source, whether or not it is imported.
	FindEnded func(ctx context.Context, instanceIDs []string) ([]*projection.ProcessInstance, error)
}

// directPositions has, by partition and by the name of a dated index, the highest end position of the instances that were
// created there. The index receives documents of these instances until the import reaches that position.
type directPositions struct {
	ByPartition map[int]map[string]int64 `json:"partitions"`
}

// selectUnreached returns the positions of partition that its cursors have not reached.
func (p directPositions) selectUnreached(partition int, cursors PartitionCursors) map[string]int64 {
	positions := maps.Collect(maps.All(p.ByPartition[partition]))
	maps.DeleteFunc(positions, func(_ string, position int64) bool { return position <= cursors.ImportedThrough() })
	return positions
}

// ListInstanceIDs returns the distinct process instances of the documents.
func (d *EncodedDocuments) ListInstanceIDs() []string {
	instanceIDs := map[string]bool{}
	for _, header := range d.Headers {
		instanceIDs[header.ProcessInstanceID] = true
	}
	delete(instanceIDs, "")
	return slices.Collect(maps.Keys(instanceIDs))
}

// DecodeInstances returns copies of the process-instance documents, by ID.
func (d *EncodedDocuments) DecodeInstances() (map[string]*projection.ProcessInstance, error) {
	instances := map[string]*projection.ProcessInstance{}
	for i, header := range d.Headers {
		if header.Kind != projection.KindProcessInstance {
			continue
		}
		instance := &projection.ProcessInstance{}
		if err := jsoncodec.Unmarshal(d.writes[i].Source, instance); err != nil {
			return nil, fmt.Errorf("decode process instance %s: %w", header.ID, err)
		}
		instances[header.ID] = instance
	}
	return instances, nil
}

// CreateArchivedInstances stores finished instances of one partition in the dated index of day, and returns the number of
// changed documents. The request that stores an instance also makes it searchable, so from then on Put routes its documents
// there, even after a crash. batch has the documents that the caller puts next. The instances must have no live document.
func (s *Store) CreateArchivedInstances(ctx context.Context, day time.Time, instances []*projection.ProcessInstance, batch *EncodedDocuments) (int64, error) {
	index, alias := s.Indices.DefineArchive(day), s.Aliases.ForArchiveDay(day)
	set, endPosition := projection.NewDocumentSet(len(instances)), int64(0)
	for _, instance := range instances {
		set.Add(instance, true)
		endPosition = max(endPosition, instance.EndPosition)
		if end := instance.EndDate.Time(); end.After(index.LatestEnd) {
			index.LatestEnd = end
		}
	}
	if err := s.Indices.ensureIfWritable(ctx, index, alias); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrArchiveUnwritable, err)
	}
	if err := s.Archive.raiseDirectPosition(ctx, instances[0].PartitionID, index.Name, endPosition); err != nil {
		return 0, err
	}
	documents, err := EncodeDocuments(set)
	if err != nil {
		return 0, err
	}
	documents.OldestTimestamp, documents.ArchiveAlias, documents.writableAliases = batch.OldestTimestamp, alias, []string{alias}
	refreshing := *s.Documents
	refreshing.writer = &Writer{client: s.client, refreshesIndices: true}
	result, err := refreshing.Put(ctx, documents)
	if response, isResponse := errors.AsType[*elastic.Error](err); IsDataMissing(err) || isResponse && response.Status < http.StatusInternalServerError {
		return result.ChangedCount, fmt.Errorf("%w: %w", ErrArchiveUnwritable, err)
	}
	if err == nil && result.ChangedCount > 0 {
		batch.writableAliases = append(batch.writableAliases, alias)
	}
	return result.ChangedCount, err
}

// canCreate reports whether Put may send a new document of kind to the dated index of alias without reading it first. The
// process instance of an archived document is stored already.
func (d *EncodedDocuments) canCreate(alias string, kind projection.Kind) bool {
	return slices.Contains(d.writableAliases, alias) && (kind != projection.KindProcessInstance || alias == d.ArchiveAlias)
}

// MarkIncompleteIndices lets Put create the documents of batch, without reading them first, in the dated indices that hold an
// instance whose import is unfinished. Those indices must accept writes in any case.
func (s *Store) MarkIncompleteIndices(ctx context.Context, batch ImportBatch) error {
	var stored directPositions
	if _, err := s.State.Load(ctx, directPositionsStateID, &stored); err != nil || len(stored.ByPartition[batch.Partition]) == 0 {
		return err
	}
	cursors, err := s.Cursors.Load(ctx, batch.Partition)
	if err != nil {
		return err
	}
	for name := range stored.selectUnreached(batch.Partition, cursors) {
		day, _ := ParseArchiveDay(name)
		batch.Documents.writableAliases = append(batch.Documents.writableAliases, s.Aliases.ForArchiveDay(day))
	}
	return nil
}

// ensureIfWritable is Ensure, except that it fails for an unreadable index, whose higher LatestEnd would stall the import.
func (m *IndexManager) ensureIfWritable(ctx context.Context, index Index, alias string) error {
	// The shards of an index are unassigned while it is created for another partition.
	m.directEnsureMu.Lock()
	defer m.directEnsureMu.Unlock()
	isUnwritable, err := m.FindUnwritableArchives(ctx, []string{alias})
	if err != nil {
		return err
	}
	if isUnwritable[alias] {
		return fmt.Errorf("%s is deleted or unreadable", index.Name)
	}
	return m.Ensure(ctx, index)
}

// raiseDirectPosition records endPosition for indexName, and removes the positions that the import of partition has reached.
func (s *ArchiveStore) raiseDirectPosition(ctx context.Context, partition int, indexName string, endPosition int64) error {
	cursors, err := s.cursors.Load(ctx, partition)
	if err != nil {
		return err
	}
	return s.state.Update(ctx, directPositionsStateID, func(stored *directPositions) error {
		positions := stored.selectUnreached(partition, cursors)
		positions[indexName] = max(positions[indexName], endPosition)
		stored.ByPartition = maps.Collect(maps.All(stored.ByPartition))
		stored.ByPartition[partition] = positions
		return nil
	})
}

// loadUnreachedPositions returns the stored positions with their version, and those of them that the import has not reached.
func (s *ArchiveStore) loadUnreachedPositions(ctx context.Context) (stored, unreached directPositions, version elastic.Version, err error) {
	if version, err = s.state.Load(ctx, directPositionsStateID, &stored); err != nil {
		return stored, unreached, version, err
	}
	partitions := slices.Collect(maps.Keys(stored.ByPartition))
	cursors, err := s.cursors.LoadAll(ctx, partitions)
	unreached.ByPartition = map[int]map[string]int64{}
	for i, partitionCursors := range cursors {
		if positions := stored.selectUnreached(partitions[i], partitionCursors); len(positions) > 0 {
			unreached.ByPartition[partitions[i]] = positions
		}
	}
	return stored, unreached, version, err
}

// FindIncompleteIndices returns the names of the dated indices that hold an instance whose import is unfinished.
func (s *ArchiveStore) FindIncompleteIndices(ctx context.Context) (map[string]bool, error) {
	_, unreached, _, err := s.loadUnreachedPositions(ctx)
	isIncomplete := map[string]bool{}
	for _, positions := range unreached.ByPartition {
		for name := range positions {
			isIncomplete[name] = true
		}
	}
	return isIncomplete, err
}

// DeleteReachedPositions forgets the positions that the import has reached, so that they do not block retention again
// after a reset of the cursors.
func (s *ArchiveStore) DeleteReachedPositions(ctx context.Context) error {
	stored, unreached, version, err := s.loadUnreachedPositions(ctx)
	if err != nil || maps.EqualFunc(stored.ByPartition, unreached.ByPartition, maps.Equal) {
		return err
	}
	_, err = s.state.Save(ctx, directPositionsStateID, unreached, version)
	if errors.Is(err, ErrVersionConflict) {
		return nil // The import has added a position, and the next call deletes the others.
	}
	return err
}
