package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// StateStore holds the state documents of jobs, which are updated by compare-and-set.
type StateStore struct {
	client *elastic.Client
	writer *Writer
	alias  string
	// checkRead converts the error of a read, if any. It returns nil if the installation does not exist yet.
	checkRead func(context.Context, error) error
}

// ErrVersionConflict means that another writer saved a document after it was loaded.
var ErrVersionConflict = errors.New("the document was modified concurrently")

type stateDocument struct {
	ID    string `json:"id"`
	State any    `json:"state"`
}

// Load decodes the state document id into out. If it does not exist, out is unchanged and the version is zero.
// It returns a MissingIndex if the installation has lost its meta index, because every state would appear to be absent.
func (s *StateStore) Load(ctx context.Context, id string, out any) (elastic.Version, error) {
	hits, err := s.client.MultiGet(ctx, s.alias, []string{id}, 0)
	err = s.checkRead(ctx, err)
	if err == nil && (len(hits) == 0 || !hits[0].Exists()) {
		return elastic.Version{}, nil
	}
	if err == nil {
		err = jsoncodec.Unmarshal(hits[0].Source, &stateDocument{State: out})
	}
	if err != nil {
		return elastic.Version{}, fmt.Errorf("load state %s: %w", id, err)
	}
	return hits[0].Version, nil
}

// Save replaces the state document id if it has expectedVersion, and returns ErrVersionConflict otherwise.
// It is idempotent.
func (s *StateStore) Save(ctx context.Context, id string, state any, expectedVersion elastic.Version) (elastic.Version, error) {
	source, err := jsoncodec.Marshal(stateDocument{id, state})
	if err != nil {
		return expectedVersion, err
	}
	versions, err := s.writer.compareAndSet(ctx, s.alias, []elastic.Operation{newConditionalWrite(id, source, expectedVersion)})
	if err != nil {
		return expectedVersion, fmt.Errorf("save state %s: %w", id, err)
	}
	return versions[0], nil
}

// Update loads the state document id, applies change and saves the result, and starts again after a version conflict.
// If change returns an error, nothing is saved.
func (s *StateStore) Update[State any](ctx context.Context, id string, change func(*State) error) error {
	for {
		var state State
		version, err := s.Load(ctx, id, &state)
		if err == nil {
			err = change(&state)
		}
		if err == nil {
			_, err = s.Save(ctx, id, state, version)
		}
		if !errors.Is(err, ErrVersionConflict) {
			return err
		}
	}
}

// newConditionalWrite returns a write that succeeds only if the document has expectedVersion, which is zero if it is absent.
func newConditionalWrite(id string, source []byte, expectedVersion elastic.Version) elastic.Operation {
	if expectedVersion.Exists() {
		return elastic.Operation{Action: elastic.Index, ID: id, IfVersion: expectedVersion, Document: source}
	}
	return elastic.Operation{Action: elastic.Create, ID: id, Document: source}
}

// compareAndSet sends conditional writes and returns the new versions. A conflict with an identical stored document
// counts as success, because it results from a retry after a lost response.
func (w *Writer) compareAndSet(ctx context.Context, alias string, operations []elastic.Operation) ([]elastic.Version, error) {
	results, err := w.client.Bulk(ctx, elastic.BulkOptions{Index: alias, RequireAlias: true}, operations)
	if err != nil {
		return nil, err
	}
	versions := make([]elastic.Version, len(results))
	for i, result := range results {
		versions[i] = result.Version
		if !result.IsConflict() {
			if err := result.Err(); err != nil {
				return nil, err
			}
			continue
		}
		stored, err := w.client.MultiGet(ctx, alias, []string{operations[i].ID}, 0)
		if err != nil {
			return nil, err
		}
		if string(stored[0].Source) != string(operations[i].Document) {
			return nil, ErrVersionConflict
		}
		versions[i] = stored[0].Version
	}
	return versions, nil
}
