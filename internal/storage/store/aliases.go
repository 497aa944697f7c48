package store

import (
	"time"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// Aliases names the aliases of an installation.
type Aliases struct{ prefix string }

// ForKind is the filtered alias of the live and archived documents of kind.
func (a Aliases) ForKind(kind projection.Kind) string { return a.prefix + "-" + string(kind) }

// Live is the alias of the index of all unarchived process instances and their documents.
func (a Aliases) Live() string { return a.prefix + "-live" }

// Archive is the alias of all dated indices. It is created with the first of them.
func (a Aliases) Archive() string { return a.prefix + "-archive" }

// ForArchiveDay is the alias of the dated index whose period starts on day.
func (a Aliases) ForArchiveDay(day time.Time) string { return a.Archive() + formatDaySuffix(day) }

// Definitions is the alias of the index of processes and forms.
func (a Aliases) Definitions() string { return a.prefix + "-definitions" }

// Positions is the alias of the index of cursors.
func (a Aliases) Positions() string { return a.prefix + "-import-position" }

// Rejected is the alias of the index of rejected records.
func (a Aliases) Rejected() string { return a.prefix + "-rejected" }

// Meta is the alias of the index of state documents.
func (a Aliases) Meta() string { return a.prefix + "-meta" }

const daySuffixLayout = "_2006-01-02"

func formatDaySuffix(day time.Time) string { return day.UTC().Format(daySuffixLayout) }

// ParseArchiveDay returns the first day of the period of the dated index that has the given name or alias.
func ParseArchiveDay(name string) (day time.Time, ok bool) {
	day, err := time.Parse(daySuffixLayout, name[max(len(name)-len(daySuffixLayout), 0):])
	return day, err == nil
}
