package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

const backfillStateID = "variable-backfill"

// lacksLeaves matches a superset of the variables whose search terms are missing.
var lacksLeaves = elastic.And(elastic.Terms("kind", projection.KindVariable, projection.KindTaskVariable), elastic.Not(elastic.Exists("leaves")))

// BackfillState is the progress of adding search terms to the variables of format 1. The zero value means that no
// variable lacks them.
type BackfillState struct {
	IsPending bool `json:"pending"`
	// CompletedIndices have been read to their end. After is the ScanPage.After of Index.
	CompletedIndices []string `json:"completedIndices,omitempty"`
	Index            string   `json:"index,omitempty"`
	After            string   `json:"after,omitempty"`
}

// Equal reports whether both are the same position.
func (b BackfillState) Equal(other BackfillState) bool {
	return b.IsPending == other.IsPending && b.Index == other.Index && b.After == other.After && slices.Equal(b.CompletedIndices, other.CompletedIndices)
}

// LoadBackfill returns the progress of the backfill.
func (s *StateStore) LoadBackfill(ctx context.Context) (state BackfillState, err error) {
	_, err = s.Load(ctx, backfillStateID, &state)
	return state, err
}

// UpdateBackfill is Update for the progress of the backfill.
func (s *StateStore) UpdateBackfill(ctx context.Context, change func(*BackfillState) error) error {
	return s.Update(ctx, backfillStateID, change)
}

// IsBackfillPending reports whether some variables may lack their search terms.
func (s *Searcher) IsBackfillPending(ctx context.Context) (bool, error) {
	state, err := s.state.LoadBackfill(ctx)
	return state.IsPending, err
}

// requestBackfill marks the backfill as pending, unless the installation has never stored a variable.
func (s *Schema) requestBackfill(ctx context.Context) error {
	client := s.indices.client
	existing, err := s.listOwnedIndices(ctx)
	if err != nil {
		return err
	}
	hasArchive := false
	for _, index := range existing {
		hasArchive = hasArchive || index.Role == RoleArchive
	}
	if !hasArchive {
		if err := client.Refresh(ctx, s.aliases.Live()); err != nil {
			return err
		}
		if count, err := client.Count(ctx, s.aliases.Live(), lacksLeaves); count == 0 {
			return err
		}
	}
	return s.state.UpdateBackfill(ctx, func(state *BackfillState) error {
		*state = BackfillState{IsPending: true}
		return nil
	})
}

// NewBackfillScanner returns a Scanner of this installation's variables that may lack their search terms.
func (s *Store) NewBackfillScanner() *Scanner {
	scanner := s.NewScanner(s.Prefix)
	scanner.filter = lacksLeaves
	return scanner
}

// ReplaceUnmodified replaces each of hits, which are from the live or dated index name, by its Source, unless it has
// been modified or deleted since it was read. It never creates a document. After a conflict it refreshes the index.
func (s *DocumentStore) ReplaceUnmodified(ctx context.Context, name string, hits []elastic.Hit) (conflictCount int, err error) {
	alias := s.aliases.Live()
	if day, isDated := ParseArchiveDay(name); isDated {
		alias = s.aliases.ForArchiveDay(day)
	}
	for chunk := range slices.Chunk(hits, archiveBulkSize) {
		operations := make([]elastic.Operation, len(chunk))
		for i, hit := range chunk {
			operations[i] = newConditionalWrite(hit.ID, hit.Source, hit.Version)
		}
		items, err := s.client.Bulk(ctx, elastic.BulkOptions{Index: alias, RequireAlias: true}, operations)
		for _, item := range items {
			if item.IsConflict() || IsIndexMissing(item.Err()) {
				conflictCount++
			} else if !item.Succeeded() {
				err = item.Err()
			}
		}
		if err != nil {
			return 0, fmt.Errorf("replace documents in %s: %w", name, err)
		}
	}
	if conflictCount > 0 {
		err = s.client.Refresh(ctx, alias)
	}
	return conflictCount, err
}
