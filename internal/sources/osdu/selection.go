package osdu

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// maxIDsPerQuery stays below Search's limit of 1,024 clauses per query.
const maxIDsPerQuery = 500

// Record is one hit of Search.
type Record struct {
	ID      string
	Version int64
	// Source is the hit as Search sent it.
	Source jsontext.Value

	// hitCount exceeds 1 if the ID is indexed under several versions of a kind. Only the newest hit is kept.
	hitCount int
}

// UnmarshalJSON decodes the ID and the version, and copies hit to Source.
func (r *Record) UnmarshalJSON(hit []byte) error {
	var header struct {
		ID      string `json:"id"`
		Version int64  `json:"version"`
	}
	err := jsoncodec.Unmarshal(hit, &header)
	*r = Record{ID: header.ID, Version: header.Version, Source: slices.Clone(hit), hitCount: 1}
	return err
}

// Selection specifies a set of records and the fields to return.
type Selection struct {
	Kind string
	// Query is a Lucene query string. Empty matches every record.
	Query string
	// Fields are returned in addition to id and version.
	Fields []string
}

// ChangedSince narrows the selection to records created, modified or indexed
// at or after t. A record has no modifyTime until its first update.
func (s Selection) ChangedSince(t time.Time) Selection {
	since := `:["` + t.UTC().Format("2006-01-02T15:04:05.000Z") + `" TO *]`
	return s.withClause("(createTime" + since + " OR modifyTime" + since + " OR index.lastUpdateTime" + since + ")")
}

// IDsOnly returns the selection without its fields.
func (s Selection) IDsOnly() Selection {
	s.Fields = nil
	return s
}

// withIDRange narrows the selection to after < id <= upTo. Empty is unbounded.
func (s Selection) withIDRange(after, upTo string) Selection {
	if after == "" && upTo == "" {
		return s
	}
	lower, upper := "[*", "*"
	if after != "" {
		lower = "{" + quoteTerm(after)
	}
	if upTo != "" {
		upper = quoteTerm(upTo)
	}
	return s.withClause("id:" + lower + " TO " + upper + "]")
}

func (s Selection) withClause(clause string) Selection {
	switch {
	case strings.TrimSpace(s.Query) == "":
		s.Query = clause
	case isConjunction(s.Query):
		// Redundant parentheses can break Search's parser for nested(...).
		s.Query += " AND " + clause
	default:
		s.Query = "(" + s.Query + ") AND " + clause
	}
	return s
}

// isConjunction reports whether only AND joins the query's outermost clauses.
func isConjunction(query string) bool {
	var outer strings.Builder
	depth, quoted, escaped := 0, false, false
	for _, c := range query {
		switch {
		case escaped:
			escaped = false
		case c == '\\':
			escaped = true
		case c == '"':
			quoted = !quoted
		case quoted:
		case strings.ContainsRune("([{", c):
			depth++
		case strings.ContainsRune(")]}", c):
			depth--
		case depth == 0:
			outer.WriteRune(c)
			continue
		}
		outer.WriteByte('_')
		if depth == 0 && !quoted && strings.ContainsRune(`)]}"`, c) {
			outer.WriteByte(' ') // A clause ends here, even in (a)OR(b).
		}
	}
	words := strings.Fields(outer.String())
	for i := 1; i < len(words); i += 2 {
		if words[i] != "AND" {
			return false
		}
	}
	return true
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quoteTerm(text string) string { return `"` + quoteEscaper.Replace(text) + `"` }

func (s Selection) newRequest(limit int) searchRequest {
	return searchRequest{
		Kind:            s.Kind,
		Query:           s.Query,
		Limit:           limit,
		Sort:            sortOrder{Field: []string{"id"}, Order: []string{"ASC"}},
		ReturnedFields:  append([]string{"id", "version"}, s.Fields...),
		TrackTotalCount: true,
	}
}

// Count returns the current number of hits of the selection.
func (c *Client) Count(ctx context.Context, s Selection) (int, error) {
	result, err := c.search(ctx, queryPath, s.IDsOnly().newRequest(1))
	return result.TotalCount, err
}

// Lookup returns the records of the selection that have one of the ids.
func (c *Client) Lookup(ctx context.Context, s Selection, ids []string) ([]Record, error) {
	var found []Record
	for chunk := range slices.Chunk(ids, maxIDsPerQuery) {
		var quoted []string
		for _, id := range chunk {
			quoted = append(quoted, quoteTerm(id))
		}
		scan := newScan(c, s.withClause("id:("+strings.Join(quoted, " OR ")+")"), Range{}, MaxPageSize)
		scan.mode = byRange
		shortPageCount := 0
		for !scan.Done {
			records, err := scan.readPage(ctx)
			if errors.Is(err, errShortPage) && shortPageCount < 2 {
				shortPageCount++ // The scan needs two to detect a server with a lower maximum limit.
			} else if err != nil {
				return nil, err
			}
			found = append(found, records...)
		}
	}
	return found, nil
}
