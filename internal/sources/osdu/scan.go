package osdu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

const (
	// offsetWindow is the maximum of offset plus limit.
	offsetWindow = 10_000
	// minQueryPageSize leaves room for the hits that consecutive query pages both return.
	minQueryPageSize = 10
)

var (
	errShortPage = errors.New("OSDU returned an incomplete page")
	errOrder     = errors.New("OSDU does not sort or filter by id as requested, so records could be lost")
)

// Range is the ID interval (After, UpTo] and the read position in it. An empty bound is unbounded.
// A Range is all that another process needs to resume reading.
type Range struct {
	After string `json:"after,omitempty"`
	UpTo  string `json:"upTo,omitempty"`
	// Last is the last ID read, and HitCount the number of hits up to and including it.
	Last     string `json:"last,omitempty"`
	HitCount int    `json:"hits,omitzero"`
	Done     bool   `json:"done,omitzero"`
}

func (r Range) resumeID() string { return cmp.Or(r.Last, r.After) }

func (r *Range) advance(records []Record) {
	for _, record := range records {
		r.Last = record.ID
		r.HitCount += record.hitCount
	}
}

// pagingMode is how a scan requests its next page. A scan only ever falls back to a later mode.
type pagingMode int

const (
	byCursor pagingMode = iota
	byOffset
	byRange
)

// scan reads one range page by page. readPage may be called again after an error.
type scan struct {
	Range
	client    *Client
	selection Selection
	pageSize  int
	mode      pagingMode
	cursor    string
	// pending is the last record of a cursor page. It is withheld because the next page may start with a newer hit
	// for the same ID.
	pending []Record
	// shortPageLength is the length of the previous page if it was too short.
	shortPageLength int
}

func newScan(client *Client, selection Selection, idRange Range, pageSize int) *scan {
	s := &scan{Range: idRange, client: client, selection: selection, pageSize: min(pageSize, MaxPageSize)}
	if idRange.HitCount > 0 {
		s.mode = byOffset // A cursor cannot start at an offset.
	}
	return s
}

// readPage returns the records after Last, possibly none, and advances the position.
func (s *scan) readPage(ctx context.Context) (records []Record, err error) {
	if s.mode == byCursor {
		records, err = s.readCursorPage(ctx)
	} else {
		records, err = s.readQueryPage(ctx)
	}
	if err == nil {
		s.advance(records)
		return records, nil
	}
	hadCursor := s.cursor != ""
	s.close()
	s.mode, s.pending = max(s.mode, byOffset), nil
	switch {
	case isTooLarge(err) && s.pageSize <= minQueryPageSize:
		return nil, permanentError{fmt.Errorf("%w, even for %d records: configure fewer properties", err, minQueryPageSize)}
	case isTooLarge(err):
		s.pageSize /= 2
		return nil, nil
	case hadCursor:
		// An expired cursor yields a 400 or a generic 500, so every error is treated as expiry. A permanent error
		// recurs on the next query.
		return nil, fmt.Errorf("%w after %d records, resuming without it: %w", ErrCursorLost, s.HitCount, err)
	}
	return nil, err
}

// close releases the cursor, if any.
func (s *scan) close() {
	if s.cursor != "" {
		go s.client.releaseCursor(s.cursor)
		s.cursor = ""
	}
}

func (s *scan) readCursorPage(ctx context.Context) ([]Record, error) {
	request := s.selection.withIDRange(s.After, s.UpTo).newRequest(s.pageSize)
	request.Cursor = s.cursor
	result, err := s.client.search(ctx, cursorPath, request)
	if err != nil {
		return nil, err
	}
	s.cursor = cmp.Or(result.Cursor, s.cursor)
	skippedCount := s.HitCount
	for _, record := range s.pending {
		skippedCount += record.hitCount
	}
	if err := s.checkLength(result, request.Limit, skippedCount); err != nil {
		return nil, err
	}
	records, err := s.deduplicateHits(append(s.pending, result.Results...))
	if err != nil {
		return nil, err
	}
	if len(result.Results) < request.Limit {
		s.Done, s.cursor = true, "" // The server closes the snapshot after a short page.
		return records, nil
	}
	if result.Cursor == "" {
		s.close()
		s.mode = byOffset
	}
	last := len(records) - 1
	s.pending = []Record{records[last]}
	return records[:last], nil
}

// readQueryPage needs no server state, so it cannot expire and is idempotent. Offsets refer to the live index, which
// may change, so a page by offset starts one hit early and is used only if that hit is Last.
func (s *scan) readQueryPage(ctx context.Context) ([]Record, error) {
	limit := max(s.pageSize, minQueryPageSize)
	request := s.selection.withIDRange(s.resumeID(), s.UpTo).newRequest(limit)
	overlaps := s.mode == byOffset && s.HitCount > 0 && s.HitCount < offsetWindow-minQueryPageSize
	if overlaps {
		request = s.selection.withIDRange(s.After, s.UpTo).newRequest(min(limit, offsetWindow-s.HitCount+1))
		request.Offset = s.HitCount - 1
	}
	result, err := s.client.search(ctx, queryPath, request)
	if err != nil {
		return nil, err
	}
	if err := s.checkLength(result, request.Limit, request.Offset); err != nil {
		return nil, err
	}
	hits := result.Results
	if overlaps {
		if len(hits) == 0 || hits[0].ID != s.Last {
			s.mode = byRange
			return nil, nil
		}
		hits = slices.DeleteFunc(hits, func(hit Record) bool { return hit.ID == s.Last })
	}
	records, err := s.deduplicateHits(hits)
	switch {
	case err != nil:
		return nil, err
	case len(result.Results) < request.Limit:
		s.Done = true
		return records, nil
	case len(records) > 1:
		return records[:len(records)-1], nil // The next page returns all hits of the last ID.
	case overlaps:
		s.mode = byRange
		return nil, nil
	}
	return records, nil
}

// checkLength rejects a page with fewer hits than its totalCount implies, because Search responds with 200 even when
// shards fail. The same short length twice in a row indicates a server whose maximum limit is below MaxPageSize.
func (s *scan) checkLength(result searchResponse, limit, skippedCount int) error {
	actual, expected := len(result.Results), min(limit, result.TotalCount-skippedCount)
	if actual >= expected {
		s.shortPageLength = 0
		return nil
	}
	if actual >= minQueryPageSize && actual == s.shortPageLength {
		s.pageSize = actual
	}
	s.shortPageLength = actual
	return fmt.Errorf("%w: %d records, expected %d from totalCount", errShortPage, actual, expected)
}

// deduplicateHits keeps the newest hit of each ID, and verifies the ID order that resuming relies on.
func (s *scan) deduplicateHits(hits []Record) ([]Record, error) {
	records := make([]Record, 0, len(hits))
	previousID := s.resumeID()
	for _, hit := range hits {
		if last := len(records) - 1; last >= 0 && hit.ID == previousID {
			total := records[last].hitCount + hit.hitCount
			if hit.Version > records[last].Version {
				records[last] = hit
			}
			records[last].hitCount = total
			continue
		}
		if hit.ID <= previousID || (s.UpTo != "" && hit.ID > s.UpTo) {
			return nil, permanentError{fmt.Errorf("%w: %.200q follows %.200q", errOrder, hit.ID, previousID)}
		}
		records, previousID = append(records, hit), hit.ID
	}
	return records, nil
}
