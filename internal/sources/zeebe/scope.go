package zeebe

import (
	"cmp"
	"slices"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// searchScope restricts a partition's searches to the indices that can hold the requested records, so that their cost
// does not grow with the source's history. A record that is added to an omitted index is read when its sequence is
// found missing, or when the next full pass counts it. The zero value omits nothing.
type searchScope struct {
	inventory *Inventory
	// listing is at least as new as inventory.
	listing map[record.ValueType][]string
}

// indexSelection is the indices that can hold the requested records of a partition.
type indexSelection struct {
	// recent are the indices or aliases that can hold a record at any position.
	recent []string
	old    []oldIndex
}

// oldIndex is an index that the exporter has left, with the partition's records in it as the inventory counted them.
type oldIndex struct {
	name string
	positionRange
	recordCount, unreadCount int64
}

// selectIndices omits the old indices that the streams of cursors have read completely, and that end at or before position.
func (s *Source) selectIndices(scope searchScope, position int64, cursors ...Cursor) (selection indexSelection) {
	for _, cursor := range cursors {
		names := scope.listing[cursor.Type]
		if len(names) <= recentIndexCount {
			selection.recent = append(selection.recent, s.Alias(cursor.Type))
			continue
		}
		recent := scope.inventory.selectRecent(cursor.Type, names, recentIndexCount)
		for _, name := range names {
			index, _ := scope.inventory.find(cursor.Type, name)
			if slices.Contains(recent, name) || !index.isSearchable() || index.positions == nil {
				selection.recent = append(selection.recent, name)
			} else if old, hasReadAll := cursor.describeOldIndex(index); !hasReadAll || old.last > position {
				selection.old = append(selection.old, old)
			}
		}
	}
	return selection
}

// describeOldIndex also reports whether the stream has read all of its records in index.
func (c *Cursor) describeOldIndex(index SourceIndex) (_ oldIndex, hasReadAll bool) {
	totals, count := index.partitions[c.Partition], cmp.Or(c.findIndex(index.Name), &IndexCount{})
	readCount, _ := count.sumSpans()
	return oldIndex{index.Name, index.positions[c.Partition], totals.Count, max(totals.Count-readCount, 0)}, count.matches(totals)
}

// listOverlapping returns the indices that can hold a record in (after, through]. A through of 0 leaves the end open.
func (s indexSelection) listOverlapping(after, through int64) []string {
	names := slices.Clone(s.recent)
	for _, index := range s.old {
		if index.last > after && (through == 0 || index.first <= through) {
			names = append(names, index.name)
		}
	}
	return names
}

// findWindowEnd returns a position up to which the old indices hold at least recordCount unread records that follow
// after, or 0 if they hold fewer.
func (s indexSelection) findWindowEnd(after, recordCount int64) int64 {
	for _, index := range slices.SortedFunc(slices.Values(s.old), func(a, b oldIndex) int { return cmp.Compare(a.last, b.last) }) {
		if index.last <= after {
			continue
		}
		recordCount -= index.unreadCount
		if recordCount <= 0 {
			return index.last
		}
	}
	return 0
}

// positionLookup is a list of positions, and the indices in which to search for them.
type positionLookup struct {
	indices   []string
	positions []int64
}

// planLookups returns one lookup of all positions for the recent indices, and one for the old indices of each date with
// only the positions that these can hold. positions must be sorted.
func (s indexSelection) planLookups(positions []int64) []positionLookup {
	type dateLookup struct {
		indices    []string
		start, end int
	}
	lookupsByDate := map[string]dateLookup{}
	for _, index := range s.old {
		start, _ := slices.BinarySearch(positions, index.first)
		end, _ := slices.BinarySearch(positions, index.last+1)
		if start == end {
			continue
		}
		date := getDateSuffix(index.name)
		if other, exists := lookupsByDate[date]; exists {
			start, end = min(start, other.start), max(end, other.end)
		}
		lookupsByDate[date] = dateLookup{append(lookupsByDate[date].indices, index.name), start, end}
	}
	lookups := []positionLookup{{s.recent, positions}}
	for _, lookup := range lookupsByDate {
		lookups = append(lookups, positionLookup{lookup.indices, positions[lookup.start:lookup.end]})
	}
	return lookups
}
