package model

// ArchiveInput is the optional input of the Archive workflow.
type ArchiveInput struct {
	// Partitions limits the run. Empty means every partition that has been imported.
	Partitions []int `json:"partitions,omitempty"`
	// DryRun reports what would be archived and deleted, without changing anything.
	DryRun bool `json:"dryRun,omitzero"`
}

// ArchiveResult is the result of the Archive workflow.
type ArchiveResult struct {
	JobResult
	RetentionResult
	// Planned is set by a dry run.
	Planned []PlannedMove `json:"planned,omitempty"`
}

// RetentionResult is the result of applying the retention period.
type RetentionResult struct {
	// ExpiredIndices are the indices that were deleted.
	ExpiredIndices []string `json:"expired,omitempty"`
	// LockOwners hold the archive lock, which blocks archiving and retention.
	LockOwners []string `json:"holds,omitempty"`
}

// PlannedMove is the number of instances that are due to be archived into one dated index.
type PlannedMove struct {
	Index     string `json:"index"`
	Instances int64  `json:"instances"`
}
