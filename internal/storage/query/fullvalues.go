package query

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// The cluster builds a whole response before its size is known, and one value may have megabytes, so pages are short.
const initialFullValuePageSize, maxFullValuePageSize = 2, 32

// loadFullValues replaces each preview in sets for which isNeeded returns true by the whole document. A variable that
// several sets share is loaded once. One that has been deleted since its preview was read is removed.
func (r *Reader) loadFullValues(ctx context.Context, sets []Variables, isNeeded func(*projection.Variable) bool) error {
	isPending := func(variable *projection.Variable) bool {
		return variable.IsPreview && variable.FullValue == "" && isNeeded(variable)
	}
	loaded := map[string]*projection.Variable{}
	for _, variables := range sets {
		for _, variable := range variables {
			if isPending(variable) {
				loaded[variable.StoredID()] = nil
			}
		}
	}
	if len(loaded) == 0 {
		return nil
	}
	if err := r.readFullValues(ctx, loaded); err != nil {
		return err
	}
	for _, variables := range sets {
		for name, variable := range variables {
			if isPending(variable) {
				variables[name] = loaded[variable.StoredID()]
			}
		}
		maps.DeleteFunc(variables, func(_ string, variable *projection.Variable) bool { return variable == nil })
	}
	return nil
}

// readFullValues sets each entry of byStoredID whose variable exists.
func (r *Reader) readFullValues(ctx context.Context, byStoredID map[string]*projection.Variable) error {
	pager, byteCount, isMeasured := elastic.NewPager(initialFullValuePageSize, maxFullValuePageSize, maxPageBytes), 0, false
	for ids := slices.Sorted(maps.Keys(byStoredID)); len(ids) > 0; {
		var pageIDs []string
		var result *elastic.SearchResult
		err := pager.Fetch(func(size, maxBytes int) (_ int, err error) {
			pageIDs = ids[:min(size, len(ids))]
			// A document that is being archived has two copies.
			search := r.newSearch(true, 2*len(pageIDs), elastic.IDs(pageIDs...), elastic.Not(isTombstone))
			search.MaxBytes = maxBytes
			if result, err = r.client.Search(ctx, search); err != nil {
				return 0, err
			}
			return result.ResponseBytes, nil
		})
		if err != nil {
			return fmt.Errorf("read full values: %w", err)
		}
		variables, err := decodeHits[projection.Variable](result.Hits.Hits)
		if err != nil {
			return err
		}
		for _, variable := range variables {
			byStoredID[variable.StoredID()] = variable
			memory.Release(ctx, len(variable.Value)) // The preview that it replaces.
		}
		ids, byteCount = ids[len(pageIDs):], byteCount+result.ResponseBytes
		if byteCount > r.maxBytes {
			return ErrTooLarge
		}
		if expectedBytes := byteCount * len(byStoredID) / (len(byStoredID) - len(ids)); expectedBytes > r.maxBytes && !isMeasured {
			isMeasured = true
			if err := r.checkFullValueLengths(ctx, ids, r.maxBytes-byteCount); err != nil {
				return err
			}
		}
	}
	return nil
}

// sumAggregation adds up the results of a script.
type sumAggregation struct {
	Sum struct {
		Script elastic.Script `json:"script"`
	} `json:"sum"`
}

// newLengthSum returns the aggregation of the total length of the full values.
func newLengthSum() (lengths sumAggregation) {
	lengths.Sum.Script.Source = "def text = params._source.fullValue; return text == null ? 0 : text.length();"
	return lengths
}

// checkFullValueLengths returns ErrTooLarge if the variables storedIDs have more than maxBytes characters. The cluster
// measures them, which is several times faster than reading them and needs no memory on this node. It returns nil if
// the cluster rejects the script.
func (r *Reader) checkFullValueLengths(ctx context.Context, storedIDs []string, maxBytes int) error {
	for ids := range slices.Chunk(storedIDs, maxFullValuePageSize) {
		length, err := r.computeMetric[float64](ctx, r.newSearch(true, 0, elastic.IDs(ids...), elastic.Not(isTombstone)), newLengthSum())
		if mayBeScriptRejection(err) {
			return nil // readFullValues still enforces the limit while it reads.
		}
		if err != nil {
			return fmt.Errorf("measure full values: %w", err)
		}
		maxBytes -= int(length)
		if maxBytes < 0 {
			return ErrTooLarge
		}
	}
	return nil
}
