// Package backfill adds search terms to the variables that format 1 stored. It derives them from the stored values,
// because the source usually no longer has the records.
package backfill

import (
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// Source reads the live index and then each dated index, which is the direction in which the archiver moves documents.
type Source struct {
	store   *store.Store
	scanner *store.Scanner
}

// NewSource returns the source of the variables of target.
func NewSource(target *store.Store) *Source { return &Source{target, target.NewBackfillScanner()} }

// variableBatch is one page of one index. The last batch has no index, and ends the backfill.
type variableBatch struct {
	store      *store.Store
	start, end store.BackfillState
	indexName  string
	// indices is the latest listing, which is passed on from batch to batch because it reads every index's mapping.
	indices []store.ScannedIndex
	page    store.ScanPage
	// changed has the hits that gain terms, with their new sources.
	changed store.ScanPage
}

// Fetch implements batch.Source.
func (s *Source) Fetch(ctx context.Context, request batch.Request) (_ batch.Batch, err error) {
	b := &variableBatch{store: s.store}
	if previous, ok := request.Previous.(*variableBatch); ok {
		b.start, b.indices = previous.end, previous.indices
	} else if b.start, err = s.store.State.LoadBackfill(ctx); err != nil {
		return nil, err
	}
	if !b.start.IsPending {
		return b, nil
	}
	b.indexName = b.start.Index
	if b.indexName == "" {
		if b.indexName, err = b.findNextIndex(ctx, s.scanner); err != nil || b.indexName == "" {
			return b, err
		}
	}
	return b, request.WithSlot(ctx, func() (err error) {
		b.page, err = s.scanner.ReadPage(ctx, b.indexName, b.start.After)
		b.end = store.BackfillState{IsPending: true, CompletedIndices: b.start.CompletedIndices, Index: b.indexName, After: b.page.After}
		if b.page.After == "" {
			b.end.Index, b.end.CompletedIndices = "", append(slices.Clip(b.start.CompletedIndices), b.indexName)
		}
		return err
	})
}

// findNextIndex returns "" if every index is completed. It fails if only unreadable ones remain.
func (b *variableBatch) findNextIndex(ctx context.Context, scanner *store.Scanner) (name string, err error) {
	isPending := func(name string, role store.Role) bool {
		return (role == store.RoleLive || role == store.RoleArchive) && !slices.Contains(b.start.CompletedIndices, name)
	}
	isListedAsPending := func(index store.ScannedIndex) bool { return isPending(index.Name, index.Role) }
	var missing []store.MissingIndex
	if !slices.ContainsFunc(b.indices, isListedAsPending) {
		b.indices, missing, err = scanner.ListIndices(ctx)
	}
	if i := slices.IndexFunc(b.indices, isListedAsPending); i >= 0 {
		return b.indices[i].Name, nil
	}
	for _, index := range missing {
		if isPending(index.Name, index.Role) && index.Condition != store.ConditionDeleted {
			return "", index
		}
	}
	return "", err
}

func (b *variableBatch) Metadata() model.BatchMetadata {
	return model.BatchMetadata{Range: b.indexName, Records: int64(len(b.page.Hits)), CaughtUp: !b.end.IsPending, Empty: !b.start.IsPending}
}

// SizeBytes covers the hits and their new sources.
func (b *variableBatch) SizeBytes() int { return 3 * b.page.SizeBytes }

func (b *variableBatch) Transform(context.Context) (_ model.Counts, err error) {
	b.changed.Hits = nil
	for _, hit := range b.page.Hits {
		var variable projection.Variable
		if jsoncodec.Unmarshal(hit.Source, &variable) != nil {
			continue // No search can return it, and a verification reports it.
		}
		variable.IndexLeaves()
		if variable.Leaves == nil {
			continue
		}
		if hit.Source, err = projection.Encode(&variable); err != nil {
			return model.Counts{}, err
		}
		b.changed.Hits = append(b.changed.Hits, hit)
	}
	return model.Counts{Documents: int64(len(b.changed.Hits))}, nil
}

func (b *variableBatch) Write(ctx context.Context) (model.Counts, error) {
	if !b.end.IsPending {
		return model.Counts{}, b.store.Refresh(ctx)
	}
	conflictCount, err := b.store.Documents.ReplaceUnmodified(ctx, b.indexName, b.changed.Hits)
	if err == nil && conflictCount > 0 {
		err = batch.ErrLost // The page is read again, without the variables that now have terms.
	}
	return model.Counts{Written: int64(len(b.changed.Hits) - conflictCount)}, err
}

func (b *variableBatch) Save(ctx context.Context) (model.Counts, error) {
	return model.Counts{}, b.store.State.UpdateBackfill(ctx, func(state *store.BackfillState) error {
		if !state.Equal(b.start) && !state.Equal(b.end) {
			return batch.ErrLost
		}
		*state = b.end
		return nil
	})
}
