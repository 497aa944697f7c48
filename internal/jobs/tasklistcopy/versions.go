package tasklistcopy

import (
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// Field versions for values that no cursor orders. Any record's position is higher than all of them.
var (
	// assumedVersion marks a default that every other source overrides.
	assumedVersion = projection.FieldVersion{Revision: 1}
	// inferredEndVersion marks an instance end that the end from Tasklist or from a record overrides.
	inferredEndVersion = projection.FieldVersion{Revision: 2}
	// definitionVersion equals that of a definition's own record, and exceeds that of its deletion, which has no content.
	definitionVersion = projection.FieldVersion{Revision: 2}
	// supersededVersion marks the documents of an older schema version. It still overrides a job header's assignee.
	supersededVersion = projection.FieldVersion{Revision: 3}
	// tasklistVersion marks values that exist only in Tasklist. It is constant, so the latest copy takes precedence
	// even if no cursor has advanced, and no copy reverts a change that was made in Tidemark.
	tasklistVersion = projection.FieldVersion{Position: 1}
)
