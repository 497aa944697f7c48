package zeebe

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

const (
	// sampleSize is the number of consecutive positions, or of newest records, that one sample covers.
	sampleSize = 16
	// maxSampledRanges bounds the position ranges of one check.
	maxSampledRanges = 256
	// A cursor keeps its first firstFingerprintCount and its last recentFingerprintCount fingerprints.
	firstFingerprintCount  = 4
	recentFingerprintCount = 8
	// maxClockSkew is how much newer than its successors a record can be after a change of leader.
	maxClockSkew = 5 * time.Second
)

// Fingerprint identifies the record at a position. Exporting a record again does not change it.
type Fingerprint struct {
	Position  int64 `json:"position"`
	Key       int64 `json:"key"`
	Timestamp int64 `json:"timestamp"`
}

// BrokerConflict is evidence that the source holds records of a log other than the imported one: the broker was
// recreated or restored, or two brokers export to one prefix. Such logs reuse keys, so they must not be merged.
type BrokerConflict struct {
	Evidence string `json:"evidence"`
	// Position and Timestamp are those of the newest record in the evidence.
	Position  int64 `json:"position,omitzero"`
	Timestamp int64 `json:"timestamp"`
}

func (c *BrokerConflict) Error() string {
	return c.Evidence + ", so the broker was recreated or restored. It reuses keys: stop Tidemark and follow the runbook. " +
		"Import a recreated broker under a new tidemark.indexPrefix, with tidemark.importer.since set to its start time. " +
		"For a restored one, first delete the records that the restore abandoned. " +
		"If the records were exported by mistake, delete them and run `tidemark acknowledge broker-recreated`"
}

// FindConflict returns the conflict that is stored in the cursors of a partition, or nil.
func FindConflict(cursors []Cursor) *BrokerConflict {
	i := slices.IndexFunc(cursors, func(cursor Cursor) bool { return cursor.Conflict.Evidence != "" })
	if i < 0 {
		return nil
	}
	return new(cursors[i].Conflict)
}

// sample is a record that a check has seen in the source.
type sample struct {
	Fingerprint
	sequence int64
}

// brokerCheck collects the positions at which another broker's records would show, for the cursors of one partition.
type brokerCheck struct {
	cursors []Cursor
	scope   searchScope
	// ranges are sampled in every stream. The samples become fingerprints of the range's cursor.
	ranges []sampledRange
	// newest are the newest records of indices that changed before the cursor.
	newest []sample
	// late holds the positions of records that appeared after their successors had been imported. The value is true
	// if the record's sequence rules out that it is merely late.
	late map[int64]bool
	// replaced is a record that is newer than all that were read from its index, although no count has changed.
	replaced *sample
}

type sampledRange struct {
	cursor         *Cursor
	after, through int64
}

func (b *brokerCheck) addRange(cursor *Cursor, through int64) {
	b.ranges = append(b.ranges, sampledRange{cursor, max(through-sampleSize, 0), through})
}

func (b *brokerCheck) addLate(position int64, isSequenceTaken bool) {
	if b.late == nil {
		b.late = map[int64]bool{}
	}
	b.late[position] = isSequenceTaken
}

// addWindow adds the end of a window that follows cursor, the start of each new index, and the first irregular sequence.
func (b *brokerCheck) addWindow(cursor *Cursor, window *recordWindow, irregular []int64) {
	for _, part := range window.indices {
		if count := cursor.findIndex(part.name); count == nil || len(count.Spans) == 0 {
			b.addRange(cursor, part.firstPosition+sampleSize-1)
		}
	}
	if len(irregular) > 0 {
		b.addRange(cursor, irregular[0]+sampleSize/2)
	}
	b.addRange(cursor, window.last.Position)
	if slices.ContainsFunc(b.cursors, func(other Cursor) bool { return other.ImportedThrough > window.last.Position }) {
		b.addLate(window.last.Position, false)
	}
}

// addRecount adds the newest records before the cursor in an index. countDiffers says that a span's count has changed.
func (b *brokerCheck) addRecount(cursor *Cursor, count IndexCount, newest []sample, countDiffers bool) {
	knownTimestamp := max(count.NewestTimestamp, cursor.AcceptedTimestamp)
	if len(cursor.Fingerprints) == 0 {
		b.addRange(cursor, cursor.Position)
		knownTimestamp = max(knownTimestamp, cursor.NewestTimestamp)
	}
	for _, record := range newest {
		b.newest = append(b.newest, record)
		fillsGap := slices.ContainsFunc(cursor.Gaps, func(gap Gap) bool { return gap.contains(record.Position, record.sequence) })
		switch {
		case record.Timestamp <= knownTimestamp || fillsGap:
		case countDiffers:
			// A record that is no newer than the imported ones may be one of them, exported again after an upgrade.
			b.addLate(record.Position, record.sequence > 0 && record.Timestamp > cursor.NewestTimestamp)
		default:
			b.replaced = &record
		}
	}
}

// checkBroker samples the source at the fingerprints and at the positions in check, and returns a *BrokerConflict if the
// records cannot belong to one log. Otherwise it adds the samples to the cursors' fingerprints.
func (s *Source) checkBroker(ctx context.Context, check brokerCheck) error {
	var known []Fingerprint
	for _, cursor := range check.cursors {
		known = append(known, cursor.Fingerprints...)
	}
	known = sortFingerprints(known)
	observed := known
	for _, record := range check.newest {
		observed = append(slices.Clip(observed), record.Fingerprint)
	}
	check.ranges = check.ranges[max(len(check.ranges)-maxSampledRanges, 0):]
	samples, err := s.fetchSamples(ctx, check, observed)
	if err != nil {
		return fmt.Errorf("compare fingerprints: %w", err)
	}
	if conflict := check.findConflict(known, sortFingerprints(slices.Concat(observed, samples))); conflict != nil {
		conflict.Evidence = fmt.Sprintf("partition %d: %s", check.cursors[0].Partition, conflict.Evidence)
		return conflict
	}
	for _, sampled := range check.ranges {
		fingerprints := sampled.cursor.Fingerprints
		for _, fingerprint := range samples {
			if fingerprint.Position > sampled.after && fingerprint.Position <= sampled.through {
				fingerprints = append(fingerprints, fingerprint)
			}
		}
		fingerprints = sortFingerprints(fingerprints)
		if excess := len(fingerprints) - firstFingerprintCount - recentFingerprintCount; excess > 0 {
			fingerprints = slices.Delete(fingerprints, firstFingerprintCount, firstFingerprintCount+excess)
		}
		sampled.cursor.Fingerprints = fingerprints
	}
	return nil
}

// findConflict evaluates the sorted fingerprints: known are the stored ones, and all adds those in the source.
func (b *brokerCheck) findConflict(known, all []Fingerprint) *BrokerConflict {
	newConflict := func(record Fingerprint, format string) *BrokerConflict {
		return &BrokerConflict{Evidence: fmt.Sprintf(format, record.Position), Position: record.Position, Timestamp: record.Timestamp}
	}
	for i := 1; i < len(all); i++ {
		if all[i].Position == all[i-1].Position {
			return newConflict(all[i], "there are two different records at position %d")
		}
	}
	if b.replaced != nil {
		return newConflict(b.replaced.Fingerprint, "the record at position %d was replaced by a newer one")
	}
	// If retention has removed the old log at the new one's positions, no position is shared. The logs are then told
	// apart by order: within one log, timestamps rise with positions. A single record with a wrong timestamp proves nothing.
	var acceptedTimestamp, newestTimestamp int64
	for _, cursor := range b.cursors {
		acceptedTimestamp, newestTimestamp = max(acceptedTimestamp, cursor.AcceptedTimestamp), max(newestTimestamp, cursor.NewestTimestamp)
	}
	if len(known) == 0 && newestTimestamp > 0 {
		known = []Fingerprint{{Position: math.MaxInt64, Timestamp: newestTimestamp}}
	}
	inverted := slices.DeleteFunc(slices.Clone(all), func(record Fingerprint) bool {
		return record.Timestamp <= acceptedTimestamp || !isNewerThanSuccessors(record, known)
	})
	for _, record := range inverted {
		if isSequenceTaken, isLate := b.late[record.Position]; isSequenceTaken || isLate && len(inverted) > 1 {
			return newConflict(record, "a record at position %d is newer than those that were imported after that position")
		}
	}
	if len(all) > firstFingerprintCount {
		first := slices.MinFunc(all[:firstFingerprintCount], func(a, b Fingerprint) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
		if first.Timestamp > acceptedTimestamp && isNewerThanSuccessors(first, all) {
			return newConflict(first, "the first records, at position %d, are newer than those at higher positions")
		}
	}
	return nil
}

// isNewerThanSuccessors reports whether record is newer than most of the fingerprints at higher positions.
func isNewerThanSuccessors(record Fingerprint, fingerprints []Fingerprint) bool {
	balance := 0
	for _, other := range fingerprints {
		switch {
		case other.Position <= record.Position:
		case record.Timestamp > other.Timestamp+maxClockSkew.Milliseconds():
			balance++
		default:
			balance--
		}
	}
	return balance > 0
}

// sortFingerprints sorts by position and timestamp, and removes duplicates.
func sortFingerprints(fingerprints []Fingerprint) []Fingerprint {
	slices.SortFunc(fingerprints, func(a, b Fingerprint) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.Timestamp, b.Timestamp), cmp.Compare(a.Key, b.Key))
	})
	return slices.Compact(fingerprints)
}

// fetchSamples returns the partition's records, of every type, at the positions of fingerprints and in the check's ranges.
// It may omit an index that is unchanged since it was read, if that precedes all ranges.
func (s *Source) fetchSamples(ctx context.Context, check brokerCheck, fingerprints []Fingerprint) ([]Fingerprint, error) {
	var positions []int64
	for _, fingerprint := range fingerprints {
		positions = append(positions, fingerprint.Position)
	}
	firstRangeStart := int64(math.MaxInt64)
	for _, sampled := range check.ranges {
		firstRangeStart = min(firstRangeStart, sampled.after)
		for position := sampled.after + 1; position <= sampled.through; position++ {
			positions = append(positions, position)
		}
	}
	slices.Sort(positions)
	var found []Fingerprint
	for _, lookup := range s.selectIndices(check.scope, firstRangeStart, check.cursors...).planLookups(slices.Compact(positions)) {
		query := elastic.And(elastic.Terms("position", lookup.positions...), elastic.Term("partitionId", check.cursors[0].Partition))
		search := s.newIndexSearch(query, lookup.indices...)
		search.StoredFields, search.Sort = "_none_", sortForSample("position", "asc")
		err := s.searchAllPages(ctx, search, 2*len(lookup.positions), func(hits []elastic.Hit) error {
			samples, err := parseSamples(hits, search.Sort)
			for _, record := range samples {
				found = append(found, record.Fingerprint)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// sortForSample sorts by firstField, so that each hit carries a sample in its sort values and no source is loaded.
func sortForSample(firstField, order string) []elastic.Sort {
	var sorts []elastic.Sort
	for _, field := range []string{"position", "timestamp", "key", "sequence"} {
		sort := elastic.Sort{field: {Order: order, Missing: 0, UnmappedType: "long"}}
		if field == firstField {
			sorts = slices.Insert(sorts, 0, sort)
		} else {
			sorts = append(sorts, sort)
		}
	}
	return sorts
}

func parseSamples(hits []elastic.Hit, sorts []elastic.Sort) ([]sample, error) {
	samples := make([]sample, len(hits))
	for i, hit := range hits {
		record := &samples[i]
		fields := map[string]*int64{"position": &record.Position, "timestamp": &record.Timestamp, "key": &record.Key, "sequence": &record.sequence}
		for j, raw := range hit.Sort[:min(len(hit.Sort), len(sorts))] {
			for field := range sorts[j] {
				var err error
				if *fields[field], err = strconv.ParseInt(string(raw), 10, 64); err != nil {
					return nil, fmt.Errorf("%s must be mapped as a long or a date in %s: %w", field, hit.Index, err)
				}
			}
		}
	}
	return samples, nil
}

// CheckCopiedCursors returns a *BrokerConflict if a stream has records, but none at or after its cursor. Retention
// cannot cause that, since it deletes the oldest records. It is for cursors copied from Tasklist, which have no fingerprints.
func (s *Source) CheckCopiedCursors(ctx context.Context, cursors []Cursor) error {
	copied := slices.DeleteFunc(slices.Clone(cursors), func(cursor Cursor) bool { return cursor.Position == 0 || cursor.NewestTimestamp > 0 })
	var searches []elastic.Search
	for _, cursor := range copied {
		searches = append(searches,
			s.newExistenceSearch(matchPositions(cursor.Partition, 0, 0), cursor.Type),
			s.newExistenceSearch(matchPositions(cursor.Partition, cursor.Position-1, 0), cursor.Type))
	}
	found, err := s.findAny(ctx, searches...)
	if err != nil {
		return fmt.Errorf("compare the cursors with the source: %w", err)
	}
	for i, cursor := range copied {
		if found[2*i] && !found[2*i+1] && cursor.AcceptedTimestamp == 0 {
			return &BrokerConflict{Evidence: fmt.Sprintf("the cursor of stream %s is at position %d, beyond the newest records", cursor.ID(), cursor.Position)}
		}
	}
	return nil
}
