package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// RoleErasure is the role of the index of tombstones, which the first erasure creates.
const RoleErasure Role = "erasure"

// defaultWriteWindow exceeds the duration of nearly every write, so that the second lookup is rare.
const defaultWriteWindow = 5 * time.Second

// erasurePageSize bounds the instances, tombstones or documents in one request of an erasure.
const erasurePageSize = elastic.DefaultResultWindow / 2

var tombstoneFields = Fields{"id": Keyword, "taskIds": Keyword, "startDate": Date, "erasedAt": Date, "pending": Boolean, "released": Boolean}

var (
	isPendingTombstone   = elastic.Term("pending", true)
	isEffectiveTombstone = elastic.Not(elastic.Term("released", true))
)

// tombstone records that a process instance is erased. It contains no data of the instance other than keys and times.
type tombstone struct {
	// ID is the key of the instance, and the document's _id.
	ID string `json:"id"`
	// TaskIDs identify the instance's snapshots and drafts in Tasklist, which have no instance key.
	TaskIDs []string `json:"taskIds,omitempty"`
	// StartDate distinguishes the instance from one that a restored broker starts with the same key.
	StartDate *projection.Instant `json:"startDate,omitzero"`
	ErasedAt  time.Time           `json:"erasedAt"`
	// IsPending is set while documents or rejections of the instance may be stored.
	IsPending bool `json:"pending"`
	// IsReleased disables the tombstone, because its key was reused. It stays stored, so that no merge adds an older copy.
	IsReleased bool `json:"released,omitzero"`
}

func decodeTombstone(hit elastic.Hit) (decoded tombstone, err error) {
	if err := jsoncodec.Unmarshal(hit.Source, &decoded); err != nil {
		return decoded, fmt.Errorf("decode tombstone %s: %w", hit.ID, err)
	}
	return decoded, nil
}

func decodeTombstonePair(storedSource, incomingSource []byte) (stored, incoming tombstone, err error) {
	if err := errors.Join(jsoncodec.Unmarshal(storedSource, &stored), jsoncodec.Unmarshal(incomingSource, &incoming)); err != nil {
		return stored, incoming, fmt.Errorf("decode a tombstone: %w", err)
	}
	return stored, incoming, nil
}

// mergeTombstones is a MergeFunc. It takes only IsPending and additional tasks from incoming.
// A released tombstone is replaced by a new erasure, and is otherwise unchanged.
func mergeTombstones(storedSource, incomingSource []byte) ([]byte, error) {
	stored, incoming, err := decodeTombstonePair(storedSource, incomingSource)
	switch {
	case err != nil:
		return nil, err
	case incoming.IsReleased, stored.IsReleased && !incoming.ErasedAt.IsZero():
		return incomingSource, nil
	case stored.IsReleased:
		return storedSource, nil
	}
	stored.TaskIDs, stored.IsPending = sortUnique(slices.Concat(stored.TaskIDs, incoming.TaskIDs)), incoming.IsPending
	return jsoncodec.Marshal(stored)
}

func sortUnique(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

// Erasure is the alias of the index of tombstones.
func (a Aliases) Erasure() string { return a.prefix + "-erasure" }

// ErasureStore holds the tombstones of erased process instances, and deletes the instances' data.
//
// A writer reads the tombstones before it writes, and again afterwards if that took longer than WriteWindow. A deletion
// that starts WriteWindow after its tombstones became searchable therefore finds every write that has missed them.
type ErasureStore struct {
	WriteWindow time.Duration
	store       *Store
	// absenceCheckedAt is the last time at which the inventory did not have the index of tombstones.
	absenceCheckedAt atomic.Pointer[time.Time]
}

// IndexName returns the name of the index of tombstones.
func (s *ErasureStore) IndexName() string { return s.store.Aliases.Erasure() + "-v1" }

// EnsureIndex creates the index of tombstones unless it exists, and records it in the inventory.
func (s *ErasureStore) EnsureIndex(ctx context.Context) error {
	return s.store.Indices.Ensure(ctx, Index{
		Name: s.IndexName(), Role: RoleErasure, Fields: tombstoneFields, Aliases: map[string]IndexAlias{s.store.Aliases.Erasure(): {}}, SingleShard: true,
	})
}

// AddTombstones stores a pending tombstone for each of instances. From then on, no writer stores their data.
func (s *ErasureStore) AddTombstones(ctx context.Context, instances []InstanceSummary) error {
	if len(instances) == 0 {
		return nil
	}
	if err := s.EnsureIndex(ctx); err != nil {
		return err
	}
	tombstones := make([]tombstone, len(instances))
	for i, instance := range instances {
		tombstones[i] = tombstone{ID: instance.ID, TaskIDs: instance.TaskIDs, StartDate: instance.StartDate, ErasedAt: time.Now().UTC().Truncate(time.Millisecond), IsPending: true}
	}
	return s.writeTombstones(ctx, tombstones, mergeTombstones)
}

// CompleteTombstones records that no data of instanceIDs, which must have tombstones, is stored any longer.
func (s *ErasureStore) CompleteTombstones(ctx context.Context, instanceIDs []string) error {
	return s.setPending(ctx, instanceIDs, false)
}

func (s *ErasureStore) setPending(ctx context.Context, instanceIDs []string, isPending bool) error {
	tombstones := make([]tombstone, len(instanceIDs))
	for i, id := range instanceIDs {
		tombstones[i] = tombstone{ID: id, IsPending: isPending}
	}
	return s.writeTombstones(ctx, tombstones, mergeTombstones)
}

func (s *ErasureStore) writeTombstones(ctx context.Context, tombstones []tombstone, merge MergeFunc) error {
	alias := s.store.Aliases.Erasure()
	for chunk := range slices.Chunk(tombstones, erasurePageSize) {
		writes := make([]Write, len(chunk))
		for i, entry := range chunk {
			source, err := jsoncodec.Marshal(entry)
			if err != nil {
				return err
			}
			writes[i] = Write{Alias: alias, ID: entry.ID, Source: source}
		}
		result, err := s.store.Writer.Write(ctx, writes, merge)
		if err != nil {
			return fmt.Errorf("store tombstones: %w", err)
		}
		if len(result.Invalid) > 0 {
			return model.NonRetryableError(fmt.Sprintf("the cluster rejected %d tombstones: check whether the mapping of %s was modified", len(result.Invalid), alias))
		}
	}
	return s.store.client.Refresh(ctx, alias)
}

// visitTombstones calls visit with each page of the tombstones that match query, in the order of their IDs.
func (s *ErasureStore) visitTombstones(ctx context.Context, query elastic.Query, visit func([]tombstone) error) error {
	return s.visitTombstonesIn(ctx, s.store.Aliases.Erasure(), query, visit)
}

// visitTombstonesIn is visitTombstones for indexName, which is the alias of the tombstones or a copy of their index.
func (s *ErasureStore) visitTombstonesIn(ctx context.Context, indexName string, query elastic.Query, visit func([]tombstone) error) error {
	search := elastic.Search{Indices: []string{indexName}, Query: query, Size: erasurePageSize, Sort: []elastic.Sort{elastic.Ascending("id")}}
	for hits, err := range s.store.client.SearchPages(ctx, search) {
		if elastic.IsIndexMissing(err) && indexName == s.store.Aliases.Erasure() {
			return s.checkIndexNeverExisted(ctx)
		}
		if err != nil {
			return fmt.Errorf("read the tombstones in %s: %w", indexName, err)
		}
		tombstones := make([]tombstone, len(hits))
		for i, hit := range hits {
			if tombstones[i], err = decodeTombstone(hit); err != nil {
				return err
			}
		}
		if err := visit(tombstones); err != nil {
			return err
		}
	}
	return nil
}

// ListPending returns, in order, the first limit instances with a pending tombstone whose ID is greater than after.
func (s *ErasureStore) ListPending(ctx context.Context, after string, limit int) (instanceIDs []string, err error) {
	errLimitReached := errors.New("the limit is reached")
	err = s.visitTombstones(ctx, elastic.And(isPendingTombstone, elastic.Range("id", elastic.Bounds{GT: after})), func(tombstones []tombstone) error {
		instanceIDs = append(instanceIDs, listTombstoneIDs(tombstones)...)
		if len(instanceIDs) >= limit {
			return errLimitReached
		}
		return nil
	})
	if errors.Is(err, errLimitReached) {
		return instanceIDs[:limit], nil
	}
	return instanceIDs, err
}

func listTombstoneIDs(tombstones []tombstone) []string {
	ids := make([]string, len(tombstones))
	for i, entry := range tombstones {
		ids[i] = entry.ID
	}
	return ids
}

// CountPending returns the number of instances whose data may still be stored although they have a tombstone.
func (s *ErasureStore) CountPending(ctx context.Context) (int64, error) {
	return s.store.client.Count(ctx, s.store.Aliases.Erasure(), isPendingTombstone)
}

// ReopenTombstones makes every tombstone pending, so that the next erasure deletes restored data too.
func (s *ErasureStore) ReopenTombstones(ctx context.Context) error {
	return s.visitTombstones(ctx, elastic.And(isEffectiveTombstone, elastic.Not(isPendingTombstone)), func(tombstones []tombstone) error {
		return s.setPending(ctx, listTombstoneIDs(tombstones), true)
	})
}

// ErrErased means that a write was undone, because its process instance is erased.
var ErrErased = errors.New("the process instance was erased")

// UndoIfErased must follow writes to the live index that do not use DocumentStore.Put. If their instance is erased,
// it deletes their documents and returns ErrErased.
func (s *ErasureStore) UndoIfErased(ctx context.Context, instanceID string, writes []Write) error {
	if instanceID == "" {
		return nil
	}
	erased, err := s.FindErased(ctx, []string{instanceID})
	if err != nil || !erased[instanceID] {
		return err
	}
	return cmp.Or(s.deleteFromLive(ctx, writes), ErrErased)
}

// deleteFromLive deletes the documents of writes from the live index, which needs no refresh.
func (s *ErasureStore) deleteFromLive(ctx context.Context, writes []Write) error {
	deletions := make([]Deletion, len(writes))
	for i, write := range writes {
		deletions[i].ID = write.ID
	}
	return s.deleteDocuments(ctx, map[string][]Deletion{s.store.Aliases.Live(): deletions})
}

func (s *ErasureStore) deleteDocuments(ctx context.Context, deletionsByAlias map[string][]Deletion) error {
	for alias, deletions := range deletionsByAlias {
		for chunk := range slices.Chunk(deletions, archiveBulkSize) {
			_, err := s.store.Writer.Delete(ctx, alias, chunk)
			if elastic.HasStatus(err, http.StatusForbidden) {
				return fmt.Errorf("%w: %w", model.NonRetryableError("remove the write block of "+alias+", or grant the privilege to delete from it"), err)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
