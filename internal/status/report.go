// Package status reports the state of an installation. It needs no worker, changes nothing, and reports whatever
// can be read while a cluster or Temporal is unreachable.
package status

import (
	"time"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/model"
)

// StateUnknown is the state of every job while Temporal is unreachable.
const StateUnknown model.State = "unknown"

// States lists every state that a report can contain, in descending order of urgency.
var States = []model.State{model.StateStalled, StateUnknown, model.StateRunning, model.StateIdle, model.StatePaused, model.StateStopped}

// Report is a snapshot of an installation. A value that could not be read is nil, and null in JSON.
// A job that the installation does not have is omitted.
type Report struct {
	ReadAt time.Time `json:"at"`
	Prefix string    `json:"indexPrefix"`

	Target Service `json:"target"`
	// Source has no address in an installation that imports nothing, and Temporal has none if no server runs.
	Source   Service `json:"source,omitzero"`
	Temporal Service `json:"temporal,omitzero"`
	// Ignite has no address unless it is configured.
	Ignite Service `json:"ignite,omitzero"`

	Schema  *Schema  `json:"schema"`
	Import  *Import  `json:"import,omitzero"`
	Archive *Archive `json:"archive,omitzero"`
	Sync    *Sync    `json:"sync,omitzero"`
	Verify  *Verify  `json:"verify,omitzero"`
	// Backfill is set while variables from before an upgrade may lack their search terms.
	Backfill *JobState `json:"backfill,omitzero"`
	Erase    *Erase    `json:"erase,omitzero"`
	// BulkActions has the actions that have not ended, oldest first.
	BulkActions []BulkAction `json:"bulkActions,omitempty"`
	// Runs has the last run of each job that has run.
	Runs []model.Run `json:"runs"`
	// Rejected counts the stored rejections.
	Rejected      *int64             `json:"rejected"`
	SourceIndices []zeebe.IndexUsage `json:"sourceIndices,omitempty"`
	// Problems is everything that an operator should act on.
	Problems []Problem `json:"problems"`
}

// Service is a server that the report was read from. Error is its first failure.
type Service struct {
	Address string `json:"address"`
	Error   string `json:"error,omitempty"`
}

// Schema is the version of the indices, and the one that this binary needs.
type Schema struct {
	Version       int `json:"version"`
	TargetVersion int `json:"wanted"`
}

// JobState is the state of a job or of one of its parts.
type JobState struct {
	State model.State `json:"state"`
	// LastError is the cause of a stall. In another state it is a failure that is being retried, or that ended the last run.
	LastError string `json:"lastError,omitempty"`
}

// Backlog is the number of pending records and the age of the oldest.
type Backlog struct {
	Records int64 `json:"recordsBehind"`
	Seconds int64 `json:"secondsBehind"`
	// AtLeast marks a backlog that was too large to count in time.
	AtLeast bool `json:"atLeast,omitzero"`
}

// Import has the most urgent state of its partitions.
type Import struct {
	JobState
	// NewestRecordAge is the age of the source's newest record in seconds, or nil if there is none or it is unknown.
	NewestRecordAge *int64      `json:"newestRecordAgeSeconds"`
	Partitions      []Partition `json:"partitions"`
}

// Partition is the import of one partition. Its backlog is nil while a cluster cannot be read.
type Partition struct {
	ID int `json:"partitionId"`
	JobState
	*Backlog
	// Workers are the processes that recently polled this partition's task queue.
	Workers []string `json:"workers"`
	Streams []Stream `json:"streams"`
}

// Stream is one value type of a partition.
type Stream struct {
	Type     record.ValueType `json:"valueType"`
	Position int64            `json:"position,string"`
	Sequence int64            `json:"sequence,string"`
	// QueryMode is "sequence" or "position".
	QueryMode string `json:"queryMode"`
	*Backlog
	Gaps []Gap `json:"gaps,omitempty"`
	// DeletedUnread is the number of records that were counted in the source, and deleted before they were read.
	DeletedUnread int64 `json:"deletedUnread,omitzero"`
}

// Gap is a range of sequences that is missing from the source. Until it is lost, its records may still appear.
type Gap struct {
	FirstSequence int64     `json:"firstSequence,string"`
	LastSequence  int64     `json:"lastSequence,string"`
	Missing       int64     `json:"missing"`
	FoundAt       time.Time `json:"foundAt"`
	Lost          bool      `json:"lost"`
}

// ScheduledJob is a job that a cron Schedule starts. Between runs it is idle.
type ScheduledJob struct {
	JobState
	// Schedule is nil if there is none, or if State is StateUnknown.
	Schedule *Schedule `json:"schedule"`
	// LastRun is when the latest run ended. It is zero during a run.
	LastRun time.Time `json:"lastRun,omitzero"`
}

// Schedule is a job's Schedule in Temporal.
type Schedule struct {
	Paused  bool      `json:"paused"`
	Note    string    `json:"note,omitempty"`
	NextRun time.Time `json:"nextRun,omitzero"`
}

// Archive is the archiving of finished instances.
type Archive struct {
	ScheduledJob
	Backlog *ArchiveBacklog `json:"backlog"`
	// Locks names the owners, such as a backup, of locks that suspend archiving.
	Locks []string `json:"holds,omitempty"`
}

// ArchiveBacklog counts the instances that are due, with the time since the oldest of them ended.
type ArchiveBacklog struct {
	Instances int64 `json:"instances"`
	Seconds   int64 `json:"oldestSeconds"`
}

// Sync is the sync of OSDU's records.
type Sync struct {
	ScheduledJob
	Layers       []model.LayerState `json:"layers"`
	IgniteTables []IgniteTable      `json:"igniteTables,omitempty"`
}

// Verify is the comparison of the stored documents with the source's records.
type Verify struct {
	ScheduledJob
	// UnresolvedDifferences counts the wrong documents that no later run has repaired or found to be correct.
	UnresolvedDifferences *int64 `json:"unresolvedDifferences"`
}

// CountMissing counts the records in the stream's open and lost gaps.
func (s Stream) CountMissing() (open, lost int64) {
	for _, gap := range s.Gaps {
		if gap.Lost {
			lost += gap.Missing
		} else {
			open += gap.Missing
		}
	}
	// Gaps may describe the same records as DeletedUnread.
	return max(open-max(s.DeletedUnread-lost, 0), 0), max(lost, s.DeletedUnread)
}
