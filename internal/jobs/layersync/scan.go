package layersync

import (
	"context"
	"iter"

	"github.com/tidemark-project/tidemark/internal/sources/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// maxID sorts after every valid UTF-8 string.
const maxID = "\xff"

// scan merge-joins OSDU's IDs and versions with the layer's. Both are sorted by ID, so it keeps only the differences.
type scan struct {
	target *target
	counts *model.Counts

	// initialSourceCount is OSDU's count before the scan.
	initialSourceCount     int
	hitCount, featureCount int
	// deletedIDs are the features whose record OSDU did not list, and rejectedIDs those whose record is now rejected.
	deletedIDs, rejectedIDs []string
	// unmatchedRejections are the rejections whose record OSDU has not listed so far.
	unmatchedRejections store.LayerRejections
}

// entryIterator reads the layer's entries in one ID range.
type entryIterator struct {
	next func() (layer.Entry, error, bool)
	// peeked has been read but not consumed, unless its ID is empty.
	peeked layer.Entry
}

// runScan loads the records that the layer lacks or has in another revision, and adds them to counts.
func (t *target) runScan(ctx context.Context, counts *model.Counts) (*scan, error) {
	if err := t.refreshIndices(ctx); err != nil {
		return nil, err
	}
	rejections, err := t.store.Rejections.FindInLayer(ctx, t.layer.Name)
	if err != nil {
		return nil, err
	}
	ranges, sourceCount, err := t.client.Split(ctx, t.selection)
	if err != nil {
		return nil, sourceError{err}
	}
	s := &scan{target: t, counts: counts, initialSourceCount: sourceCount, unmatchedRejections: rejections}
	return s, s.compareRanges(ctx, ranges)
}

func (s *scan) compareRanges(ctx context.Context, ranges []osdu.Range) error {
	iterators := make([]*entryIterator, len(ranges))
	for i, idRange := range ranges {
		next, stop := iter.Pull2(s.target.layer.Entries(ctx, idRange.After, idRange.UpTo))
		defer stop()
		iterators[i] = &entryIterator{next: next}
	}
	reader := s.target.client.NewReader(s.target.selection.IDsOnly(), ranges, osdu.MaxPageSize)
	defer reader.Close()
	for !osdu.AllDone(ranges) {
		listed, err := readWithRetries(ctx, reader, len(ranges)+minFailureCount)
		if err != nil {
			return err
		}
		for i, records := range listed.Parts {
			if err := s.compareRecords(ctx, records, iterators[i]); err != nil {
				return err
			}
		}
		ranges = listed.Ranges
	}
	s.hitCount = countHits(ranges)
	for _, entries := range iterators {
		if _, err := s.advanceTo(entries, maxID); err != nil {
			return err
		}
	}
	return nil
}

// readWithRetries retries transient errors, such as the expiry of each range's cursor, because returning one would
// restart the whole scan.
func readWithRetries(ctx context.Context, reader *osdu.Reader, maxAttempts int) (osdu.Batch, error) {
	for attempt := 1; ; attempt++ {
		listed, err := reader.Next(ctx, osdu.MaxPageSize)
		if err == nil {
			return listed, nil
		}
		if osdu.IsPermanent(err) || ctx.Err() != nil || attempt == maxAttempts {
			return listed, sourceError{err}
		}
	}
}

// advanceTo returns the entry with the id, or nil if there is none. It adds all earlier entries to s.deletedIDs.
func (s *scan) advanceTo(entries *entryIterator, id string) (*layer.Entry, error) {
	for {
		if entries.peeked.ID == "" {
			entry, err, ok := entries.next()
			if err != nil || !ok {
				return nil, err
			}
			entries.peeked = entry
		}
		entry := entries.peeked
		if entry.ID > id {
			return nil, nil
		}
		entries.peeked = layer.Entry{}
		s.featureCount++
		if entry.ID == id {
			return &entry, nil
		}
		s.deletedIDs = append(s.deletedIDs, entry.ID)
	}
}

func (s *scan) compareRecords(ctx context.Context, records []osdu.Record, entries *entryIterator) error {
	var staleIDs []string
	hasFeature, hasRejection := map[string]bool{}, map[string]bool{}
	for _, record := range records {
		entry, err := s.advanceTo(entries, record.ID)
		if err != nil {
			return err
		}
		_, isRejected := s.unmatchedRejections[record.ID]
		delete(s.unmatchedRejections, record.ID)
		// A record must have either a current feature or a rejection, but not both.
		if (entry != nil) == isRejected || entry != nil && entry.Revision != s.target.formatRevision(record) {
			staleIDs = append(staleIDs, record.ID)
			hasFeature[record.ID], hasRejection[record.ID] = entry != nil, isRejected
		}
	}
	if len(staleIDs) == 0 {
		return nil
	}
	current, err := s.target.fetchRecords(ctx, staleIDs)
	if err != nil {
		return err
	}
	changedCount, rejections, err := current.write(ctx, false)
	s.counts.Written += changedCount
	for _, rejection := range rejections {
		if hasFeature[rejection.SourceID] {
			s.rejectedIDs = append(s.rejectedIDs, rejection.SourceID)
		}
		if !hasRejection[rejection.SourceID] {
			s.counts.Rejected++
		}
	}
	return err
}
