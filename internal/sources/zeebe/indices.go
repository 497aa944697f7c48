package zeebe

import (
	"slices"
	"strings"
	"time"
)

// IndexUsage says whether Tidemark still needs one of the exporter's indices. Other readers may need it regardless.
type IndexUsage struct {
	Name   string `json:"name"`
	Needed bool   `json:"needed"`
}

// ListUsage marks an index as no longer needed if the exporter has moved on to a later date, and cursors have
// consumed exactly the records that it holds. An index with a timestamp after now does not show that it has moved on.
func (v *Inventory) ListUsage(cursors []Cursor, now time.Time) (usage []IndexUsage) {
	byStream := map[Stream]*Cursor{}
	for i := range cursors {
		byStream[cursors[i].Stream] = &cursors[i]
	}
	for valueType, indices := range v.indices {
		var currentDate string
		for _, index := range indices {
			if index.totals.Count > 0 && index.totals.NewestTimestamp <= now.UnixMilli() {
				currentDate = getDateSuffix(index.Name)
			}
		}
		for _, index := range indices {
			needed := !index.isSearchable() || getDateSuffix(index.Name) >= currentDate
			for partition, totals := range index.partitions {
				cursor := byStream[Stream{partition, valueType}]
				needed = needed || cursor == nil || !cursor.hasConsumed(index.Name, totals)
			}
			usage = append(usage, IndexUsage{index.Name, needed})
		}
	}
	slices.SortFunc(usage, func(a, b IndexUsage) int { return strings.Compare(a.Name, b.Name) })
	return usage
}

// HasConsumedAll reports whether the cursor has read exactly the stream's records in inventory.
func (c *Cursor) HasConsumedAll(inventory *Inventory) bool {
	return !slices.ContainsFunc(inventory.indices[c.Type], func(index SourceIndex) bool {
		return !c.hasConsumed(index.Name, index.partitions[c.Partition])
	})
}

func (c *Cursor) hasConsumed(index string, totals recordTotals) bool {
	count := c.findIndex(index)
	return totals.Count == 0 || count != nil && count.matches(totals)
}
