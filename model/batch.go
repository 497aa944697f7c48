package model

import (
	"strconv"
	"time"
)

// SourceID identifies a source of batches: a job, and optionally one of its partitions or layers.
type SourceID struct {
	Job       Job    `json:"job"`
	Partition int    `json:"partition,omitzero"`
	Layer     string `json:"layer,omitempty"`
}

func (s SourceID) String() string {
	switch {
	case s.Layer != "":
		return "layer " + s.Layer
	case s.Partition != 0:
		return "partition " + strconv.Itoa(s.Partition)
	}
	return string(s.Job)
}

// SourceOptions are the options that a job's input passes to its sources.
type SourceOptions struct {
	// Follow keeps the loop running after it has caught up.
	Follow bool `json:"follow,omitzero"`
	// DefersRefresh omits the refresh after a backlog of one batch, because the parent workflow refreshes once for all
	// partitions. The refresh after a longer backlog overlaps with the other partitions' writes.
	DefersRefresh bool `json:"defersRefresh,omitzero"`
	// Repair makes a verification write the documents that are missing or different.
	Repair bool `json:"repair,omitzero"`
	// Since is VerifyInput.Since.
	Since time.Time `json:"since,omitzero"`
	// Full makes a sync read every record. AllowMassDeletion allows it to delete most of a layer.
	Full              bool `json:"full,omitzero"`
	AllowMassDeletion bool `json:"allowMassDeletion,omitzero"`
}

// FetchInput requests the next batch of a source.
type FetchInput struct {
	Source SourceID `json:"feed"`
	SourceOptions
	// PreviousBatchID identifies the unsaved batch that precedes this one. If it is empty or that batch is
	// no longer cached, the source continues from its saved position.
	PreviousBatchID string `json:"after,omitempty"`
	// Checkpoint is the latest BatchMetadata.Checkpoint, for sources that store their position in the workflow.
	Checkpoint string `json:"bookmark,omitempty"`
	// First is set on the first fetch after a start, a pause or a lost batch.
	First bool `json:"first,omitzero"`
	// Wait allows the source to block until records arrive, instead of returning an empty batch.
	Wait bool `json:"wait,omitzero"`
}

// BatchMetadata describes a batch without containing its records.
type BatchMetadata struct {
	// Range describes the part of the source that the batch covers.
	Range   string `json:"range,omitempty"`
	Records int64  `json:"records"`
	// Checkpoint is the position after this batch. It is empty if the source saves its own position.
	Checkpoint string `json:"bookmark,omitempty"`
	// CaughtUp reports that the source had no further records.
	CaughtUp bool `json:"caughtUp,omitzero"`
	// Empty reports that there is nothing to write or save.
	Empty bool `json:"empty,omitzero"`
}

// BatchRef identifies a batch in one worker's memory.
type BatchRef struct {
	// Queue is the task queue that only that worker polls.
	Queue   string `json:"queue,omitempty"`
	BatchID string `json:"batch,omitempty"`
}

// StepInput is the input of the Transform, BulkWrite and SavePosition activities.
type StepInput struct {
	Source  SourceID `json:"feed"`
	BatchID string   `json:"batch"`
}

// FetchResult refers to a fetched batch, so that its records never enter Temporal.
type FetchResult struct {
	BatchRef
	BatchMetadata
}

// MaxListedDifferences limits the length of Counts.Differences.
const MaxListedDifferences = 1000

// Counts are the statistics of a step, a batch or a run.
type Counts struct {
	Batches int64 `json:"batches,omitzero"`
	Records int64 `json:"records,omitzero"`
	// Ignored counts the records that affect no document: commands, command rejections and irrelevant events.
	Ignored   int64 `json:"ignored,omitzero"`
	Documents int64 `json:"documents,omitzero"`
	// Written excludes documents that were already up to date.
	Written  int64 `json:"written,omitzero"`
	Deleted  int64 `json:"deleted,omitzero"`
	Rejected int64 `json:"rejected,omitzero"`
	// Archived counts process instances. LateDocumentCount counts documents that were archived after their instance.
	Archived          int64 `json:"archived,omitzero"`
	LateDocumentCount int64 `json:"strays,omitzero"`
	// BatchSizes is reported only by sources with a configured batch size.
	BatchSizes []BatchSize `json:"batchSizes,omitempty"`
	// Differences lists the first differences that a verification found. UnlistedDifferences counts the rest.
	Differences         []Difference `json:"differences,omitempty"`
	UnlistedDifferences int64        `json:"unlistedDifferences,omitzero"`
}

// Difference identifies a document that is missing or does not match the source's records.
type Difference struct {
	Kind    string `json:"kind"`
	ID      string `json:"id"`
	Missing bool   `json:"missing,omitzero"`
}

// CountDifferences counts the listed and unlisted differences.
func (c *Counts) CountDifferences() int64 { return int64(len(c.Differences)) + c.UnlistedDifferences }

// Add adds other to c. A document that c.Differences already contains is not added again.
func (c *Counts) Add(other Counts) {
	c.Batches += other.Batches
	c.Records += other.Records
	c.Ignored += other.Ignored
	c.Documents += other.Documents
	c.Written += other.Written
	c.Deleted += other.Deleted
	c.Rejected += other.Rejected
	c.Archived += other.Archived
	c.LateDocumentCount += other.LateDocumentCount
	c.UnlistedDifferences += other.UnlistedDifferences
	c.BatchSizes = addBatchSizes(c.BatchSizes, other.BatchSizes)
	if len(other.Differences) == 0 {
		return
	}
	listed := make(map[[2]string]bool, len(c.Differences))
	for _, difference := range c.Differences {
		listed[[2]string{difference.Kind, difference.ID}] = true
	}
	for _, difference := range other.Differences {
		switch {
		case listed[[2]string{difference.Kind, difference.ID}]:
		case len(c.Differences) < MaxListedDifferences:
			c.Differences = append(c.Differences, difference)
		default:
			c.UnlistedDifferences++
		}
	}
}

// LoopState is the state that a batch loop passes through continue-as-new and returns as its result.
type LoopState struct {
	Paused     bool   `json:"paused,omitzero"`
	Checkpoint string `json:"bookmark,omitempty"`
	Totals     Counts `json:"totals"`
}

// LoopInput is the input of a workflow that runs the batch loop for one source.
type LoopInput struct {
	Partition int    `json:"partition,omitzero"`
	Layer     string `json:"layer,omitempty"`
	SourceOptions
	State LoopState `json:"state"`
}

// SourceID returns the ID of the input's partition or layer within job.
func (i LoopInput) SourceID(job Job) SourceID {
	return SourceID{Job: job, Partition: i.Partition, Layer: i.Layer}
}
