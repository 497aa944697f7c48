package query

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
)

// maxPatternRunes keeps the pattern of a prefix within the cluster's limit of 1,000 characters.
const maxPatternRunes = 128

// FindUsers returns assignees and candidate users of the tasks that caller may access, whose names start with prefix,
// ignoring case. It returns the first limit names of each of the two fields, so a name may occur twice.
func (r *Reader) FindUsers(ctx context.Context, caller access.Principal, prefix string, limit int) ([]string, error) {
	type terms struct {
		Field   string            `json:"field"`
		Size    int               `json:"size"`
		Include string            `json:"include"`
		Order   map[string]string `json:"order"`
		// Without "map", OpenSearch 2.19 fails if the prefix sorts after every term of the field.
		Hint string `json:"execution_hint"`
	}
	aggregations, pattern := map[string]map[string]terms{}, buildPrefixPattern(prefix)
	var hasUser []elastic.Query
	for _, field := range []string{"assignee", "candidateUsers"} {
		aggregations[field] = map[string]terms{"terms": {field, limit, pattern, map[string]string{"_key": "asc"}, "map"}}
		hasUser = append(hasUser, elastic.Query{Regexp: map[string]string{field: pattern}})
	}
	search := r.newSearch(true, 0, append(Filter{}.toClauses(caller), elastic.Or(hasUser...))...)
	search.Aggregations = aggregations
	result, err := r.client.Search(ctx, search)
	if err != nil {
		return nil, fmt.Errorf("find users: %w", err)
	}
	var byField map[string]struct {
		Buckets []TermCount `json:"buckets"`
	}
	err = result.DecodeAggregations(&byField)
	var names []string
	for _, aggregation := range byField {
		for _, bucket := range aggregation.Buckets {
			if HasPrefixFold(bucket.Key, prefix) {
				names = append(names, bucket.Key)
			}
		}
	}
	return names, err
}

// HasPrefixFold is strings.HasPrefix, ignoring case.
func HasPrefixFold(text, prefix string) bool {
	return strings.HasPrefix(strings.ToLower(text), strings.ToLower(prefix))
}

// buildPrefixPattern returns a Lucene regular expression that matches the start of prefix literally, in either case.
func buildPrefixPattern(prefix string) string {
	var pattern strings.Builder
	runes := []rune(prefix)
	for _, character := range runes[:min(len(runes), maxPatternRunes)] {
		if unicode.IsLetter(character) || unicode.IsDigit(character) {
			fmt.Fprintf(&pattern, "[%c%c%c]", character, unicode.ToLower(character), unicode.ToUpper(character))
		} else {
			fmt.Fprintf(&pattern, `\%c`, character)
		}
	}
	return pattern.String() + ".*"
}
