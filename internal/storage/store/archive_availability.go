package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
)

// archiveAvailability describes the dated indices that cannot be read.
type archiveAvailability struct {
	recorded   map[string]inventoryEntry
	unreadable map[string]Condition
	// existing has every dated index, and readablePatterns selects the readable ones in a search.
	existing         map[string]bool
	readablePatterns []string
}

func (m *IndexManager) checkArchiveAvailability(ctx context.Context) (availability archiveAvailability, err error) {
	stored, err := m.loadInventory(ctx)
	if err != nil {
		return availability, err
	}
	pattern := m.archivePattern()
	availability = archiveAvailability{recorded: stored.Indices, readablePatterns: []string{pattern}}
	if availability.existing, err = m.resolveIndices(ctx, pattern); err != nil {
		return availability, err
	}
	availability.unreadable, err = m.findUnreadable(ctx, availability.existing)
	for name, condition := range availability.unreadable {
		if condition == ConditionUnassigned { // A pattern matches no closed index.
			availability.readablePatterns = append(availability.readablePatterns, "-"+name)
		}
	}
	return availability, err
}

// listRequired returns the unreadable indices that can hold an instance which ended at or after endedSince, ordered by
// name. It omits those whose loss is acknowledged.
func (a archiveAvailability) listRequired(endedSince time.Time) (required []MissingIndex) {
	for _, name := range slices.Sorted(maps.Keys(a.unreadable)) {
		if !a.recorded[name].IsExcluded && !a.getLatestEnd(name).Before(endedSince) {
			required = append(required, MissingIndex{name, RoleArchive, a.unreadable[name]})
		}
	}
	return required
}

func (a archiveAvailability) getLatestEnd(name string) time.Time {
	if entry, isRecorded := a.recorded[name]; isRecorded {
		return entry.LatestEnd
	}
	return getLongestPeriodEnd(name)
}

// matchPossibleMembers matches the process-instance documents whose end time lies in the period of one of indices.
func (a archiveAvailability) matchPossibleMembers(indices []MissingIndex) elastic.Query {
	var periods []elastic.Query
	for _, index := range indices {
		day, _ := ParseArchiveDay(index.Name)
		periods = append(periods, elastic.Range("endDate", elastic.Bounds{GTE: day.UnixMilli(), LTE: a.getLatestEnd(index.Name).UnixMilli()}))
	}
	return elastic.Or(periods...)
}

// FindUnwritableArchives returns those of aliases whose dated index is unreadable, or deleted without acknowledgement.
func (m *IndexManager) FindUnwritableArchives(ctx context.Context, aliases []string) (map[string]bool, error) {
	if len(aliases) == 0 {
		return nil, nil
	}
	aliasByName := map[string]string{}
	for _, alias := range aliases {
		day, _ := ParseArchiveDay(alias)
		aliasByName[m.liveIndexName()+formatDaySuffix(day)] = alias
	}
	stored, err := m.loadInventory(ctx)
	if err != nil {
		return nil, err
	}
	pattern := m.archivePattern()
	if len(aliasByName) == 1 {
		pattern = slices.Collect(maps.Keys(aliasByName))[0] + "*"
	}
	isOpenByName, err := m.resolveIndices(ctx, pattern)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(isOpenByName, func(name string, _ bool) bool { return aliasByName[name] == "" })
	unreadable, err := m.findUnreadable(ctx, isOpenByName)
	if err != nil {
		return nil, err
	}
	deleted, _, err := m.findDeleted(ctx, stored.Indices, func(name string) bool {
		_, exists := isOpenByName[name]
		return exists || aliasByName[name] == ""
	})
	isUnwritable := map[string]bool{}
	for _, name := range slices.AppendSeq(deleted, maps.Keys(unreadable)) {
		isUnwritable[aliasByName[name]] = true
	}
	return isUnwritable, err
}
