package zeebe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

const (
	// recentIndexCount indices of each value type count as recent, as does every index for recentPeriod after a change.
	recentIndexCount = 3
	recentPeriod     = 10 * time.Minute
)

// recordTotals summarize a set of records. Any addition, deletion or replacement by a newer record changes them.
type recordTotals struct {
	Count           int64 `json:"count"`
	NewestTimestamp int64 `json:"newestTimestamp"`
}

// SourceIndex is the state of one of the exporter's indices.
type SourceIndex struct {
	Name   string
	Closed bool
	// Err says why an open index cannot be searched.
	Err error

	totals recordTotals
	// partitions keeps its last value while the index is unavailable. It is nil if the index was never counted.
	partitions map[int]recordTotals
	// positions has an entry for each of partitions, or is nil if the index was not broken down.
	positions map[int]positionRange
	changedAt time.Time
}

// positionRange is the positions of the first and the last of some records.
type positionRange struct{ first, last int64 }

// Inventory is an immutable snapshot of the source's indices and their record counts.
type Inventory struct {
	// indices are in chronological order for each value type.
	indices map[record.ValueType][]SourceIndex
	// generation increases with every change of an index.
	generation int64
	// fullPassStart is when the pass began that last counted every index.
	fullPassStart time.Time
}

// All returns every index.
func (v *Inventory) All() (all []SourceIndex) {
	for _, valueType := range record.ValueTypes {
		all = append(all, v.indices[valueType]...)
	}
	return all
}

// CheckSearchable returns an error if an open index cannot be searched, typically because a shard is unassigned.
func (v *Inventory) CheckSearchable() error {
	for _, indices := range v.indices {
		for _, index := range indices {
			if index.Err != nil {
				return fmt.Errorf("the source index %s is unavailable: %w", index.Name, index.Err)
			}
		}
	}
	return nil
}

// Partitions returns, sorted, the partitions that have records.
func (v *Inventory) Partitions() []int {
	found := map[int]recordTotals{}
	for _, index := range v.All() {
		maps.Copy(found, index.partitions)
	}
	return slices.Sorted(maps.Keys(found))
}

// NewestTimestamp returns the timestamp of the newest record, or the zero time if there is none. It ignores the indices
// of future dates, because one wrong timestamp would hide an inactive exporter until that date.
func (v *Inventory) NewestTimestamp(now time.Time) (newest time.Time) {
	for _, index := range v.All() {
		if timestamp := time.UnixMilli(index.totals.NewestTimestamp); index.totals.Count > 0 && timestamp.After(newest) && timestamp.Before(now.AddDate(0, 0, 1)) {
			newest = timestamp
		}
	}
	return newest
}

func (v *Inventory) find(valueType record.ValueType, name string) (SourceIndex, bool) {
	i, found := slices.BinarySearchFunc(v.indices[valueType], name, func(index SourceIndex, name string) int { return compareByDate(index.Name, name) })
	if !found {
		return SourceIndex{}, false
	}
	return v.indices[valueType][i], true
}

// hasSameCounts reports whether no index differs between v and other, which may be nil.
func (v *Inventory) hasSameCounts(other *Inventory) bool {
	return other != nil && v.generation == other.generation
}

// selectRecent returns those of the chronologically sorted names that the exporter probably still writes to: the last
// lastCount, and those that are new or have changed.
func (v *Inventory) selectRecent(valueType record.ValueType, names []string, lastCount int) (recent []string) {
	for i, name := range names {
		index, known := v.find(valueType, name)
		if i >= len(names)-lastCount || !known || index.Err != nil || time.Since(index.changedAt) < recentPeriod {
			recent = append(recent, name)
		}
	}
	return recent
}

// countOldIndices returns the number of indices that precede the last recentIndexCount of their value type.
func (v *Inventory) countOldIndices() (count int) {
	for _, indices := range v.indices {
		count += max(len(indices)-recentIndexCount, 0)
	}
	return count
}

// compareByDate orders names of the form prefix_type_version_date.
func compareByDate(a, b string) int {
	return cmp.Or(strings.Compare(getDateSuffix(a), getDateSuffix(b)), strings.Compare(a, b))
}

// getDateSuffix returns the date in an index name, with the hour if the exporter's pattern is yyyy-MM-dd_HH.
func getDateSuffix(name string) string {
	separator := strings.LastIndexByte(name, '_')
	if separator > 0 && len(name)-separator == len("_HH") {
		separator = strings.LastIndexByte(name[:separator], '_')
	}
	return name[separator+1:]
}
