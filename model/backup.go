package model

// BackupInput is the optional input of the Backup workflow.
type BackupInput struct {
	// BackupID defaults to the time in epoch seconds.
	BackupID int64 `json:"backupId,omitzero"`
	// Repository defaults to the worker's backup.repositoryName.
	Repository string `json:"repository,omitempty"`
}

// BackupResult identifies a backup and lists its snapshots in creation order.
type BackupResult struct {
	BackupInput
	Snapshots []string `json:"snapshots"`
}

// SnapshotInput identifies one snapshot of a backup.
type SnapshotInput struct {
	BackupInput
	// Part is the 1-based number of the snapshot.
	Part int `json:"part"`
}
