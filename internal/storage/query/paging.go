package query

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json/jsontext"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// sortScript has Painless statements that set the variable value to a document's sort value, a string or null.
// Sources are constants, so that the cluster compiles each once. All data is in parameters.
type sortScript struct {
	statements string
	parameters scriptParameters
}

type scriptParameters struct {
	Field string `json:"field"`
	// Values is a map by the value of Field.
	Values any `json:"values,omitzero"`
	// Missing is the sort value of a document without a value. Other values have the prefix "1".
	Missing string `json:"missing,omitempty"`
}

const readStoredValue = "def value = doc[params.field].size() == 0 ? null : doc[params.field].value;"

// padKey makes the text order of keys numeric. A script's numbers are doubles, which would round them.
const padKey = "if (value != null) { value = '0000000000000000000'.substring(value.length()) + value; }"

// newLookupScript sorts by the entry of values for a document's storedField.
func newLookupScript(storedField string, values map[string]string) sortScript {
	return sortScript{readStoredValue + "if (value != null) { value = params.values[value]; }", scriptParameters{Field: storedField, Values: values}}
}

// itemOrder is a total order and a position in it.
type itemOrder struct {
	clauses []elastic.Sort
	// valueBits has the size of each clause's integer values, or 0 for text.
	valueBits  []int
	after      []jsontext.Value
	isBackward bool
}

func (p *planner) buildOrder(ctx context.Context, s *schema, sorts []Sort, page Page) (order itemOrder, err error) {
	order.isBackward = page.Before != ""
	hasKey := false
	for i, sort := range sorts {
		f := s.fields[sort.Field]
		if !f.isSortable {
			return order, newRequestError(ReasonUnsupportedField, "%.100q is not a supported sort field of %ss; the fields are %s", sort.Field, s.name, strings.Join(s.ListSortFields(), ", "))
		}
		// The cluster rejects a repeated field, which cannot affect the order.
		if slices.ContainsFunc(sorts[:i], func(earlier Sort) bool { return earlier.Field == sort.Field }) {
			continue
		}
		if f.fieldType == TypeKey && f.stored == "id" {
			f.stored = "key"
		}
		hasKey = hasKey || f.stored == "key"
		if err := order.appendField(ctx, p, f, sort.Descending); err != nil {
			return order, err
		}
	}
	if !hasKey {
		order.appendStored(field{fieldType: TypeKey, stored: "key"}, false)
	}
	if s.kind == projection.KindVariable { // One that was copied from Tasklist may have no key.
		order.appendStored(field{fieldType: TypeText, stored: "id"}, false)
	}
	return order, order.decodeCursor(cmp.Or(page.After, page.Before))
}

func (o *itemOrder) formatDirection(isDescending bool) string {
	if isDescending != o.isBackward {
		return "desc"
	}
	return "asc"
}

func (o *itemOrder) appendField(ctx context.Context, p *planner, f field, isDescending bool) (err error) {
	var script sortScript
	switch {
	case f.buildSortScript != nil:
		script, err = f.buildSortScript(ctx, p)
	case f.fieldType == TypeKey && f.stored != "key" && f.stored != "jobKey": // Other keys are stored as text.
		script = sortScript{readStoredValue + padKey, scriptParameters{Field: f.stored}}
	default:
		o.appendStored(f, isDescending)
		return nil
	}
	script.parameters.Missing = "2"
	if isDescending {
		script.parameters.Missing = "0"
	}
	o.clauses, o.valueBits = append(o.clauses, elastic.Sort{"_script": {
		Order: o.formatDirection(isDescending), Type: "string",
		Script: &elastic.Script{Source: script.statements + "return value == null ? params.missing : '1' + value;", Params: script.parameters},
	}}), append(o.valueBits, 0)
	return err
}

func (o *itemOrder) appendStored(f field, isDescending bool) {
	const missingDate = 1 << 48 // Later than the year 9999.
	options, valueBits := elastic.SortOptions{Order: o.formatDirection(isDescending)}, 64
	setMissing := func(missing int64) {
		options.Missing = missing
		if isDescending {
			options.Missing = -missing
		}
	}
	switch f.fieldType {
	case TypeKey:
		setMissing(math.MaxInt64)
	case TypeDate:
		setMissing(missingDate)
	case TypeInteger:
		valueBits = 32
		setMissing(math.MaxInt32)
	default:
		valueBits = 0
		if o.isBackward {
			options.Missing = "_first"
		}
	}
	o.clauses, o.valueBits = append(o.clauses, elastic.Sort{f.stored: options}), append(o.valueBits, valueBits)
}

func encodeCursor(values []jsontext.Value) string {
	encoded, _ := jsoncodec.Marshal(values) // The values were decoded from valid JSON.
	return base64.StdEncoding.EncodeToString(encoded)
}

// decodeCursor sets o.after, unless cursor is empty.
func (o *itemOrder) decodeCursor(cursor string) error {
	if cursor == "" {
		return nil
	}
	decoded, err := base64.StdEncoding.DecodeString(cursor)
	isValid := err == nil && jsoncodec.Unmarshal(decoded, &o.after) == nil && len(o.after) == len(o.clauses)
	for i := 0; isValid && i < len(o.after); i++ {
		if value := o.after[i]; o.valueBits[i] == 0 {
			_, isScript := o.clauses[i]["_script"]
			isValid = value.Kind() == '"' || value.Kind() == 'n' && !isScript
		} else {
			_, err := strconv.ParseInt(string(value), 10, o.valueBits[i])
			isValid = err == nil
		}
	}
	if !isValid {
		return newRequestError(ReasonInvalidPage, "the cursor %.100q does not belong to a search with this sort order", cursor)
	}
	return nil
}

// readPage returns at most limit hits of search in forward order, and the number of all matches.
func (p *planner) readPage(ctx context.Context, search elastic.Search, order itemOrder, offset, limit int) (_ []elastic.Hit, totalCount int64, err error) {
	search.Sort, search.SearchAfter, search.TrackTotalHits = order.clauses, order.after, true
	// The total makes each shard visit every match. A dated index rarely changes, so its shards can reuse that work.
	search.RequestCache = new(!p.hasJoin)
	// An offset beyond the cluster's result window is converted to a cursor. The cluster accepts no offset after a cursor.
	for limit > 0 && offset > 0 && (offset+limit > elastic.DefaultResultWindow || len(search.SearchAfter) > 0) {
		skippedCount, skip := min(offset, elastic.DefaultResultWindow), search
		skip.Size, skip.Source, skip.StoredFields = skippedCount, nil, "_none_"
		if len(skip.SearchAfter) == 0 {
			skip.From, skip.Size = skippedCount-1, 1
		}
		result, err := p.client.SearchDistinct(ctx, skip)
		if err != nil {
			return nil, 0, err
		}
		memory.Release(ctx, result.ResponseBytes)
		if len(result.Hits.Hits) < skip.Size || result.Hits.Total.Value <= int64(offset) {
			return nil, result.Hits.Total.Value, nil
		}
		search.SearchAfter, offset = result.Hits.Hits[skip.Size-1].Sort, offset-skippedCount
	}
	search.From, search.Size = offset, limit
	if limit == 0 {
		search.From, search.Sort, search.SearchAfter = 0, nil, nil
	}
	result, err := p.client.SearchDistinct(ctx, search)
	if err != nil {
		return nil, 0, err
	}
	if order.isBackward {
		slices.Reverse(result.Hits.Hits)
	}
	return result.Hits.Hits, result.Hits.Total.Value, nil
}
