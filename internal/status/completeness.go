package status

import (
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
)

// addCompletenessProblems reports every reason why the imported data may differ from the source.
// inventory is nil if the source cannot be read.
func (b *reportBuilder) addCompletenessProblems(partitions []partitionState, inventory *zeebe.Inventory) {
	var cursors []zeebe.Cursor
	hasConflict := false
	for _, partition := range partitions {
		cursors = append(cursors, partition.reconciled...)
		if partition.conflict != nil {
			hasConflict = true
			b.addProblem(ProblemBrokerRecreated, "%v", partition.conflict)
		}
	}
	var reopened []string
	for _, cursor := range cursors {
		for _, loss := range cursor.DescribeLosses(time.Time{}, b.reader.Source.Now()) {
			b.addProblem(ProblemGap, "%s: restore the records to the source, from where they are imported automatically, "+
				"or accept the loss with `tidemark acknowledge gap`", loss)
		}
		for _, index := range cursor.Indices {
			if index.Unavailable {
				reopened = append(reopened, index.Name)
			}
		}
	}
	if inventory == nil {
		return
	}
	reopened = slices.Compact(slices.Sorted(slices.Values(reopened)))
	var closed []string
	for _, index := range inventory.All() {
		if index.Closed {
			closed = append(closed, index.Name)
			reopened = slices.DeleteFunc(reopened, func(name string) bool { return name == index.Name })
		}
	}
	if len(closed) > 0 {
		b.addProblem(ProblemSourceUnavailable, "cannot read %s (%s): open them, and the import reads them automatically",
			humanize.FormatCount(len(closed), "closed source index|closed source indices"), humanize.FormatList(closed))
	}
	if len(reopened) > 0 {
		b.addProblem(ProblemSourceUnavailable, "the import has not yet read %s (%s): let it run",
			humanize.FormatCount(len(reopened), "reopened source index|reopened source indices"), humanize.FormatList(reopened))
	}
	if err := inventory.CheckSearchable(); err != nil {
		b.addProblem(ProblemSourceUnavailable, "%v: allocate or restore its shards, and the import continues automatically", err)
	} else if len(closed) == 0 && len(inventory.Partitions()) == 0 {
		b.addProblem(ProblemEmptySource, "%s", b.reader.Source.EmptySourceMessage())
	}
	if newest := inventory.NewestTimestamp(b.report.ReadAt); !newest.IsZero() {
		b.report.Import.NewestRecordAge = new(b.secondsSince(newest))
	}
	if b.reader.IncludeSourceIndices && !hasConflict && len(cursors) > 0 {
		b.report.SourceIndices = inventory.ListUsage(cursors, b.report.ReadAt)
	}
}
