package operations

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// Limits of all drafts of one task. MaxDraftBytes counts names and values.
const (
	MaxDraftCount = 10_000
	MaxDraftBytes = 8 << 20
)

// ErrDraftsTooLarge means that a change would take a task's drafts past MaxDraftCount or MaxDraftBytes.
var ErrDraftsTooLarge = fmt.Errorf("a task may have at most %d drafts, with %d MiB of names and values", MaxDraftCount, MaxDraftBytes>>20)

// ErrDraftConflict means that a draft no longer has its value in DraftPatch.Expected.
var ErrDraftConflict = errors.New("a draft differs from its value in expected: read it again and repeat the request")

// DraftPatch changes some drafts of a task. Its maps have JSON text by name.
type DraftPatch struct {
	Set    map[string]string
	Remove []string
	// Expected has the values that drafts must have to be changed. An empty value means that there is no draft.
	Expected map[string]string
}

// SaveDrafts replaces all drafts of task, omitting values that equal the task's variables. It sends nothing to Zeebe.
func (s *Service) SaveDrafts(ctx context.Context, task *projection.Task, user string, requireAssignee bool, values map[string]string) error {
	if failure := validateTaskState(task, user, requireAssignee); failure != nil {
		return failure
	}
	return s.updateDrafts(ctx, task, values, nil, func(string) bool { return false })
}

// PatchDrafts is SaveDrafts for only the drafts in patch. Each draft is a separate document, so concurrent calls on
// any node keep each other's changes. After ErrDraftConflict, other drafts in patch may have been changed.
func (s *Service) PatchDrafts(ctx context.Context, task *projection.Task, user string, requireAssignee bool, patch DraftPatch) error {
	if failure := validateTaskState(task, user, requireAssignee); failure != nil {
		return failure
	}
	removedNames := slices.Sorted(slices.Values(patch.Remove))
	return s.updateDrafts(ctx, task, patch.Set, patch.Expected, func(name string) bool {
		_, isRemoved := slices.BinarySearch(removedNames, name)
		return !isRemoved
	})
}

// draftLock serializes the draft writes of one node. generation counts them.
type draftLock struct {
	sync.Mutex
	generation uint64
}

// updateDrafts stores values, and deletes each other draft for whose name isKept returns false. Reads may wait for
// memory that another request holds, so they run outside the lock, and are repeated if another write intervened.
func (s *Service) updateDrafts(ctx context.Context, task *projection.Task, values, expected map[string]string, isKept func(name string) bool) error {
	values = omitExcluded(values, s.Repository.store.Exclusion)
	lock := &s.draftLocks[uint64(task.Key)%uint64(len(s.draftLocks))] //nolint:gosec // Overflow is harmless: any value selects a lock.
	ctx, release := memory.WithScope(ctx)
	defer release()
	for {
		lock.Lock()
		generation := lock.generation
		lock.Unlock()
		changes, err := s.planDraftChanges(ctx, task, values, isKept)
		if err != nil || len(changes) == 0 {
			return err
		}
		lock.Lock()
		if lock.generation == generation {
			defer lock.Unlock()
			lock.generation++
			return s.storeDraftChanges(ctx, changes, expected)
		}
		lock.Unlock()
		release()
	}
}

// planDraftChanges returns the documents that updateDrafts must store.
func (s *Service) planDraftChanges(ctx context.Context, task *projection.Task, values map[string]string, isKept func(name string) bool) ([]projection.Document, error) {
	stored, err := s.Tasks.ListDrafts(ctx, task)
	if err != nil {
		return nil, err
	}
	drafts := maps.Clone(values)
	if len(values) == 0 {
		drafts = map[string]string{}
	} else {
		visible, err := s.Tasks.ListVariables(ctx, task, slices.Collect(maps.Keys(values))...)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(drafts, func(name, value string) bool { return visible[name] != nil && visible[name].FullText() == value })
	}
	hasAdditions := len(drafts) > 0
	for name, draft := range stored {
		if _, isSet := values[name]; !isSet && isKept(name) {
			drafts[name] = draft.FullText()
		}
	}
	byteCount := 0
	for name, value := range drafts {
		byteCount += len(name) + len(value)
	}
	if hasAdditions && (len(drafts) > MaxDraftCount || byteCount > MaxDraftBytes) {
		return nil, ErrDraftsTooLarge
	}
	return diffDrafts(s.Projector, task, stored, drafts), nil
}

// storeDraftChanges finishes even if the request is cancelled, because the next save must find these drafts.
func (s *Service) storeDraftChanges(ctx context.Context, changes []projection.Document, expected map[string]string) error {
	ctx, cancel := context.WithTimeout(memory.Detach(context.WithoutCancel(ctx)), submitTimeout)
	defer cancel()
	err := s.Repository.overwriteDrafts(ctx, changes, expected)
	if err != nil && !errors.Is(err, ErrDraftConflict) {
		return err
	}
	return errors.Join(err, s.Repository.refreshLiveIndex(ctx))
}

// overwriteDrafts stores one or more drafts and tombstones of one task, each with a version above that of the document that it replaces.
func (r Repository) overwriteDrafts(ctx context.Context, drafts []projection.Document, expected map[string]string) error {
	writes := make([]store.Write, len(drafts))
	for i, draft := range drafts {
		source, err := projection.Encode(draft)
		if err != nil {
			return err
		}
		writes[i] = store.Write{Alias: r.store.Aliases.Live(), ID: draft.Head().StoredID(), Source: source}
	}
	written, err := r.store.Writer.Write(ctx, writes, func(storedSource, incomingSource []byte) ([]byte, error) {
		var stored, incoming projection.Variable
		if jsoncodec.Unmarshal(storedSource, &stored) != nil || jsoncodec.Unmarshal(incomingSource, &incoming) != nil {
			return incomingSource, nil //nolint:nilerr // The corrupt document is repaired by replacing it.
		}
		if value, isConditional := expected[stored.Name]; isConditional && stored.FullText() != value && stored.FullText() != incoming.FullText() {
			return nil, ErrDraftConflict
		}
		incoming.FieldVersion = raiseAbove(incoming.FieldVersion, stored.FieldVersion)
		return projection.Encode(&incoming)
	})
	return errors.Join(err, checkWriteResult(written), r.undoIfErased(ctx, drafts[0].Head().ProcessInstanceID, writes...))
}

// raiseAbove returns version if it is higher than stored, and otherwise the next revision of stored.
func raiseAbove(version, stored projection.FieldVersion) projection.FieldVersion {
	if version.Compare(stored) > 0 {
		return version
	}
	return projection.FieldVersion{Position: stored.Position, Revision: stored.Revision + 1}
}

// diffDrafts returns the documents that turn the stored drafts into values.
func diffDrafts(projector projection.Projector, task *projection.Task, stored query.Variables, values map[string]string) (changes []projection.Document) {
	version := task.FieldVersions.NextLocalVersion()
	for _, draft := range stored {
		version = raiseAbove(version, draft.FieldVersion)
	}
	for name, draft := range stored {
		if _, kept := values[name]; !kept {
			changes = append(changes, projection.NewDraftTombstone(draft, version))
		}
	}
	for name, value := range values {
		if draft := stored[name]; draft == nil || draft.FullText() != value {
			changes = append(changes, projector.NewTaskVariable(projection.KindDraftVariable, task, name, value, version))
		}
	}
	return changes
}
