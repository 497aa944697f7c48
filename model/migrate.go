package model

import "slices"

// MigrateInput is the optional input of the Migrate workflow.
type MigrateInput struct {
	// DryRun returns the plan and changes nothing.
	DryRun bool `json:"dryRun,omitzero"`
	// From is the index prefix of a Tasklist installation whose cursors and data are copied, or of another Tidemark
	// installation whose data is copied without its cursors.
	From string `json:"from,omitempty"`
}

// MigrationStep is one numbered change of the schema.
type MigrationStep struct {
	Number  int    `json:"number"`
	Summary string `json:"summary"`
}

// MigrationPlan is the difference between the stored schema and the schema that this binary requires.
type MigrationPlan struct {
	StoredVersion int             `json:"storedVersion"`
	TargetVersion int             `json:"wantedVersion"`
	Steps         []MigrationStep `json:"steps,omitempty"`
	// Repairs describe the aliases and fields of the stored version that are missing.
	Repairs []string `json:"repairs,omitempty"`
	// IsVersionUnknown reports that the index that stores the version is deleted or closed. The plan is then empty.
	IsVersionUnknown bool `json:"versionUnknown,omitzero"`
}

// IsCurrent reports whether the plan has no steps and no repairs.
func (p MigrationPlan) IsCurrent() bool { return len(p.Steps) == 0 && len(p.Repairs) == 0 }

// MigrateResult is the plan that Migrate applied or, in a dry run, would apply.
type MigrateResult struct {
	MigrationPlan
	TasklistCopy TasklistCopyResult `json:"takeover,omitzero"`
}

// TasklistCopyResult is the result of a copy from Tasklist. A dry run only counts each index's documents.
type TasklistCopyResult struct {
	// IsRebuild reports that the source is a Tidemark installation.
	IsRebuild bool          `json:"rebuild,omitzero"`
	Indices   []CopiedIndex `json:"indices,omitempty"`
	// Changed counts the Tidemark documents that were written or deleted. It is 0 if a repeated copy finds no changes.
	Changed int64 `json:"changed"`
	// CursorsSaved counts the Tasklist cursors that were copied, and CursorsKept the streams that kept Tidemark's cursor.
	CursorsSaved int `json:"cursorsSaved"`
	CursorsKept  int `json:"cursorsKept"`
}

// EnsureIndex returns the entry of the index name in r.Indices, and adds it if it is missing.
func (r *TasklistCopyResult) EnsureIndex(name string) *CopiedIndex {
	i := slices.IndexFunc(r.Indices, func(index CopiedIndex) bool { return index.Name == name })
	if i < 0 {
		i = len(r.Indices)
		r.Indices = append(r.Indices, CopiedIndex{Name: name})
	}
	return &r.Indices[i]
}

// CopiedIndex is the result of copying one Tasklist index.
type CopiedIndex struct {
	Name string `json:"name"`
	// Documents counts the documents that were read, including the Rejected ones.
	Documents int64 `json:"documents"`
	Rejected  int64 `json:"rejected,omitzero"`
	// Deleted reports that the index was deleted before it was read completely.
	Deleted bool `json:"vanished,omitzero"`
}
