package store

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

const initialScanPageSize, maxScanPageBytes = 500, 8 << 20

// scannedRoles is the order of a scan. The archive follows the live index, because documents move in that direction.
var scannedRoles = []Role{RoleLive, RoleArchive, RoleDefinitions, RoleRejected}

// writeOrder sorts the documents of one index by their last writes. A sequence number is unique only within its shard.
var writeOrder = []elastic.Sort{elastic.Ascending("_seq_no"), elastic.Ascending("id"), {"kind": {Order: "asc", UnmappedType: "keyword"}}}

// Scanner reads the documents and rejections of another installation in the same cluster, of any stored format.
// It modifies none of them.
type Scanner struct {
	source *Store
	pager  *elastic.Pager
	filter elastic.Query
}

// NewScanner returns a Scanner of the installation with the index prefix.
func (s *Store) NewScanner(prefix string) *Scanner {
	return &Scanner{
		source: New(s.client, Options{Prefix: prefix, RetentionAge: s.Indices.options.RetentionAge}),
		filter: elastic.MatchAll(),
		pager:  elastic.NewPager(initialScanPageSize, elastic.DefaultResultWindow, maxScanPageBytes),
	}
}

// ScannedIndex is an index that a Scanner can read.
type ScannedIndex struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
}

// ListIndices returns the readable indices in scan order, and those that should be scanned but are missing. Both are
// empty if no Tidemark installation has the prefix. It returns a model.NonRetryableError if the schema is too new.
func (s *Scanner) ListIndices(ctx context.Context) (readable []ScannedIndex, missing []MissingIndex, err error) {
	if owned, err := s.source.Indices.listOwned(ctx); err != nil || len(owned) == 0 {
		return nil, nil, err
	}
	if _, err := s.source.Schema.Plan(ctx); err != nil {
		return nil, nil, err
	}
	survey, err := s.source.Indices.surveyIndices(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(survey.existing)) {
		if role := survey.existing[name].Role; slices.Contains(scannedRoles, role) && survey.unreadable[name] == "" {
			readable = append(readable, ScannedIndex{name, role})
		}
	}
	slices.SortStableFunc(readable, func(a, b ScannedIndex) int {
		return cmp.Compare(slices.Index(scannedRoles, a.Role), slices.Index(scannedRoles, b.Role))
	})
	return readable, slices.DeleteFunc(survey.listMissing(), func(index MissingIndex) bool { return !slices.Contains(scannedRoles, index.Role) }), nil
}

// CountDocuments returns the number of searchable documents in the index name.
func (s *Scanner) CountDocuments(ctx context.Context, name string) (int64, error) {
	return s.source.client.Count(ctx, name, elastic.MatchAll())
}

// ScannedDocument is the id and source of a stored document, not yet decoded.
type ScannedDocument = elastic.Hit

// ScanPage is a page of an index's documents.
type ScanPage struct {
	Hits []ScannedDocument
	// After selects the next page. It is empty on the last page.
	After     string
	SizeBytes int
	// IsIndexDeleted reports that the index no longer exists.
	IsIndexDeleted bool
}

// ReadPage returns the documents of the index name that follow after, which is empty for the first page. They are in
// the order of their last writes, so a document that changes during the scan is repeated but never skipped.
func (s *Scanner) ReadPage(ctx context.Context, name, after string) (page ScanPage, err error) {
	var searchAfter []jsontext.Value
	if after == "" {
		err = s.source.client.Refresh(ctx, name)
	} else {
		err = jsoncodec.Unmarshal([]byte(after), &searchAfter)
	}
	if err != nil {
		return page, err
	}
	result, isFull, err := s.pager.Search(ctx, s.source.client, func(size int) elastic.Search {
		return elastic.Search{Indices: []string{name}, Query: s.filter, Size: size, Sort: writeOrder, SearchAfter: searchAfter, IncludeVersions: true}
	})
	if elastic.IsIndexMissing(err) {
		return ScanPage{IsIndexDeleted: true}, nil
	}
	if err != nil {
		return page, fmt.Errorf("read %s: %w", name, err)
	}
	page = ScanPage{Hits: result.Hits.Hits, SizeBytes: result.ResponseBytes}
	if isFull {
		var encoded []byte
		encoded, err = jsoncodec.Marshal(page.Hits[len(page.Hits)-1].Sort)
		page.After = string(encoded)
	}
	return page, err
}

// CopyRetentionCutoff raises the retention cutoff of target to that of the scanned installation, unless that is lost.
func (s *Scanner) CopyRetentionCutoff(ctx context.Context, target *Store) error {
	cutoff, err := s.source.State.LoadRetentionCutoff(ctx)
	if IsDataMissing(err) {
		return nil
	}
	if err != nil || cutoff.IsZero() {
		return err
	}
	return target.State.RaiseRetentionCutoff(ctx, cutoff)
}
