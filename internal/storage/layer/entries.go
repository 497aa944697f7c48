package layer

import (
	"context"
	"iter"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

const entriesPerPage = 5000

// Entry identifies the stored revision of a record.
type Entry struct {
	ID       string `json:"id"`
	Revision string `json:"revision"`
}

// Entries yields the searchable features with after < ID <= upTo in ID order, even if the layer is not published.
// An empty upTo means no upper bound.
func (l Layer) Entries(ctx context.Context, after, upTo string) iter.Seq2[Entry, error] {
	bounds := elastic.Bounds{GT: after}
	if upTo != "" {
		bounds.LTE = upTo
	}
	return decodePages[Entry](l.client.SearchPages(ctx, elastic.Search{
		Indices: []string{l.writeAlias()}, Query: elastic.And(elastic.Range(fieldID, bounds)),
		Size: entriesPerPage, Sort: []elastic.Sort{elastic.Ascending(fieldID)}, Source: []string{fieldID, "revision"},
	}))
}

// CountStored returns the number of searchable features, even if the layer is not published.
func (l Layer) CountStored(ctx context.Context) (int64, error) {
	return l.client.Count(ctx, l.writeAlias(), elastic.MatchAll())
}

// decodePages yields the decoded source of each hit, and stops after the first error.
func decodePages[T any](pages iter.Seq2[[]elastic.Hit, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for hits, err := range pages {
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, hit := range hits {
				decoded, err := decodeSource[T](hit)
				if !yield(decoded, err) || err != nil {
					return
				}
			}
		}
	}
}
