package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

const inventoryStateID = "indices"

// inventory is the state document that lists the installation's indices. An index is recorded after its creation and
// removed from the record before its deletion, so a recorded index that does not exist was deleted by someone else.
type inventory struct {
	Indices map[string]inventoryEntry `json:"indices"`
	Losses  []acknowledgedLoss        `json:"losses,omitempty"`
}

type inventoryEntry struct {
	Role Role `json:"role"`
	// LatestEnd bounds the end times of the instances in a dated index.
	LatestEnd time.Time `json:"latestEnd,omitzero"`
	// IsExcluded marks an unreadable dated index whose loss is acknowledged. Searches omit it until it is readable again.
	IsExcluded bool `json:"excluded,omitzero"`
}

type acknowledgedLoss struct {
	Index          string    `json:"index"`
	AcknowledgedAt time.Time `json:"acknowledgedAt"`
}

func (m *IndexManager) loadInventory(ctx context.Context) (stored inventory, err error) {
	_, err = m.state.Load(ctx, inventoryStateID, &stored)
	return stored, err
}

// updateInventory applies change, and writes only if it modified the inventory.
func (m *IndexManager) updateInventory(ctx context.Context, change func(*inventory)) error {
	errUnchanged := errors.New("the inventory is unchanged")
	err := m.state.Update(ctx, inventoryStateID, func(stored *inventory) error {
		before := *stored
		stored.Indices = maps.Collect(maps.All(before.Indices))
		change(stored)
		if maps.Equal(stored.Indices, before.Indices) && len(stored.Losses) == len(before.Losses) {
			return errUnchanged
		}
		return nil
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// recordIndices adds indices to the inventory, and raises the LatestEnd of those that it has.
func (m *IndexManager) recordIndices(ctx context.Context, indices ...Index) error {
	return m.updateInventory(ctx, func(stored *inventory) {
		for _, index := range indices {
			entry := stored.Indices[index.Name]
			entry.Role = index.Role
			if index.LatestEnd.After(entry.LatestEnd) {
				entry.LatestEnd = index.LatestEnd.UTC()
			}
			stored.Indices[index.Name] = entry
		}
	})
}

// getLongestPeriodEnd returns the end of the longest rollover period that can start on the day of the dated index name.
func getLongestPeriodEnd(name string) time.Time {
	day, _ := ParseArchiveDay(name)
	switch {
	case day.Day() == 1:
		return day.AddDate(0, 1, 0)
	case day.Weekday() == time.Monday:
		return day.AddDate(0, 0, 7)
	}
	return day.AddDate(0, 0, 1)
}

// UpdateInventory records the installation's unrecorded indices, which an earlier release or a restore created. It also
// removes the entries of expired dated indices that no longer exist, and the exclusion of those that are readable again.
func (m *IndexManager) UpdateInventory(ctx context.Context) error {
	if isCurrent, err := m.isInventoryCurrent(ctx); isCurrent || err != nil {
		return err
	}
	survey, err := m.surveyIndices(ctx)
	if err != nil || !survey.isMetaReadable() {
		return err
	}
	var unrecorded []Index
	for name, index := range survey.existing {
		if _, isRecorded := survey.recorded[name]; isRecorded {
			continue
		}
		if index.Role == RoleArchive {
			if index.LatestEnd, err = m.archive.FindLatestEnd(ctx, name); err != nil {
				return err
			}
		}
		unrecorded = append(unrecorded, index)
	}
	if err := m.recordIndices(ctx, unrecorded...); err != nil {
		return err
	}
	return m.updateInventory(ctx, func(stored *inventory) {
		for name, entry := range stored.Indices {
			if slices.Contains(survey.expired, name) {
				delete(stored.Indices, name)
			} else if survey.recorded[name].IsExcluded && survey.unreadable[name] == "" {
				entry.IsExcluded = false
				stored.Indices[name] = entry
			}
		}
	})
}

// isInventoryCurrent reports whether exactly the existing indices are recorded, none of them as excluded. Unlike a survey, it
// reads no mapping and searches no index.
func (m *IndexManager) isInventoryCurrent(ctx context.Context) (bool, error) {
	stored, err := m.loadInventory(ctx)
	if err != nil && !IsDataMissing(err) {
		return false, err
	}
	existing, err := m.resolveIndices(ctx, m.options.Prefix+"-*")
	return err == nil && maps.EqualFunc(stored.Indices, existing, func(entry inventoryEntry, _ bool) bool { return !entry.IsExcluded }), err
}
