// Package archiver moves finished process instances from the live index to dated indices, and deletes expired dated
// indices. A document is deleted from the live index only if the same version is searchable in the archive.
package archiver

import (
	"time"

	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// Archiver archives instances and applies retention. It is safe for concurrent use.
type Archiver struct {
	Store *store.Store
	// WaitPeriod and Retention are date math durations, such as "1h". An empty Retention disables retention.
	WaitPeriod, Retention string
	Rollover              Rollover
	Now                   func() time.Time
}

// Rollover is the period of one dated index: "1d", "1w" or "1M".
type Rollover string

// getPeriod returns the bounds of the UTC day, week or month that contains t. A week starts on Monday.
func (r Rollover) getPeriod(t time.Time) (start, end time.Time) {
	year, month, day := t.UTC().Date()
	start = time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	switch r {
	case "1w":
		start = start.AddDate(0, 0, -(int(start.Weekday())+6)%7)
		return start, start.AddDate(0, 0, 7)
	case "1M":
		start = start.AddDate(0, 0, 1-day)
		return start, start.AddDate(0, 1, 0)
	}
	return start, start.AddDate(0, 0, 1)
}

// formatNowMinus returns the date math expression for the current time minus age.
func (a *Archiver) formatNowMinus(age string) string {
	return a.Now().UTC().Format("2006-01-02T15:04:05.000Z") + "||-" + age
}
