package model

import (
	"slices"
	"time"
)

// State is the state of a job or of one of its partitions or layers.
type State string

// Workflows report the first four states. Clients derive the others from Temporal's description of a workflow.
const (
	StateRunning State = "running"
	StateIdle    State = "idle"
	// StatePausing lasts until the in-flight write has returned.
	StatePausing State = "pausing"
	StatePaused  State = "paused"
	StateStalled State = "stalled"
	StateStopped State = "stopped"
)

// JobStatus is the result of QueryStatus.
type JobStatus struct {
	State State `json:"state"`
	// Children are the IDs of the running workflows to which this workflow forwards signals.
	Children []string `json:"children,omitempty"`
	// LastBatch is the range of the last saved batch, and LastProgress is the time when it was saved.
	LastBatch    string    `json:"lastBatch,omitempty"`
	LastProgress time.Time `json:"lastProgress,omitzero"`
	Totals       Counts    `json:"totals,omitzero"`
}

// PauseState is the pause state of a job, a Schedule or a partition, as the cluster stores it.
type PauseState struct {
	Source SourceID `json:"source"`
	Paused bool     `json:"paused"`
	// ChangedAt is Temporal's time of the signal. It is zero if that is unknown.
	ChangedAt time.Time `json:"changedAt,omitzero"`
}

// MaxPartitions is Temporal's limit on the pending children of one workflow.
const MaxPartitions = 2000

// ImportInput is the optional input of the Import workflow.
type ImportInput struct {
	// UntilCaughtUp ends the import once every partition has caught up.
	UntilCaughtUp bool `json:"untilCaughtUp,omitzero"`
	// Partitions limits the import. Empty means every partition, including partitions that are added later.
	Partitions []int `json:"partitions,omitempty"`
	// Paused starts the import paused.
	Paused bool `json:"paused,omitzero"`
	// PartitionStates holds each child's state from before the last continue-as-new.
	PartitionStates []LoopInput `json:"carried,omitempty"`
}

// VerifyInput is the optional input of the Verify workflow.
type VerifyInput struct {
	Repair bool `json:"repair,omitzero"`
	// Partition limits the verification. 0 means every partition that has been imported.
	Partition int `json:"partition,omitzero"`
	// Since skips the records before the first one with this or a later timestamp.
	Since time.Time `json:"since,omitzero"`
	// LastDays sets Since relative to the start of the run, for a Schedule, whose input is constant.
	LastDays int `json:"lastDays,omitzero"`
}

// PartitionsInput is the input of the FindPartitions activity.
type PartitionsInput struct {
	// Known partitions are omitted from the result.
	Known []int `json:"known,omitempty"`
	// Wait makes the activity block until a new partition appears.
	Wait bool `json:"wait,omitzero"`
}

// JobResult is the result of a job. After a partial failure it is stored in the error's details.
type JobResult struct {
	Totals Counts       `json:"totals"`
	Parts  []PartResult `json:"parts,omitempty"`
	// Limited is set if the run covered only selected partitions or layers. A workflow that joined it must run the job again.
	Limited bool `json:"limited,omitzero"`
}

// PartResult is the result of a job for one partition or layer.
type PartResult struct {
	Source SourceID `json:"feed"`
	Totals Counts   `json:"totals"`
	// Error is set if this part failed. The other parts are not affected.
	Error string `json:"error,omitempty"`
}

// MergePartitions returns the sorted union of the lists, without duplicates.
func MergePartitions(lists ...[]int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
