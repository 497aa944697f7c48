// Package model defines the payload types and names that workflows, activities and their clients share.
// Keys, positions and sequences are JSON strings, because they exceed 2^53.
package model

import "strconv"

// Signal and query names. Signals have no payload.
const (
	SignalPause  = "pause"
	SignalResume = "resume"
	// SignalDrain makes a child return its state, so that its parent can continue as new.
	SignalDrain = "hand-over"
	// QueryStatus returns a JobStatus.
	QueryStatus = "status"
)

// Job is a kind of work. Its value is part of workflow IDs, task queue names and metric labels.
type Job string

// The jobs.
const (
	JobImport  Job = "import"
	JobArchive Job = "archive"
	JobMigrate Job = "migrate"
	JobSync    Job = "sync"
	JobVerify  Job = "verify"
	JobRetry   Job = "retry-rejected"
	JobBackup  Job = "backup"
	JobErase   Job = "erase"
	// JobTasklistCopy runs as a child of Migrate.
	JobTasklistCopy Job = "takeover"
	// JobBackfill adds search terms to the variables of format 1. Migrate starts it.
	JobBackfill Job = "backfill"
	// JobOperations is served by the nodes that have the web app enabled.
	JobOperations Job = "operations"
)

// Prefix is an installation's index prefix and the name of its workflow task queue. Every other workflow ID
// and task queue name starts with it, so installations can share a namespace.
type Prefix string

// JobID returns the ID of the job's singleton workflow. It is also the ID of the job's Schedule,
// and the task queue of the nodes that have the job enabled.
func (p Prefix) JobID(job Job) string { return string(p) + "-" + string(job) }

// PartitionID returns the ID of the job's child workflow for partition.
func (p Prefix) PartitionID(job Job, partition int) string {
	return p.JobID(job) + "-" + strconv.Itoa(partition)
}

// SourceWorkflowID returns the ID of the workflow that runs the batch loop for source.
func (p Prefix) SourceWorkflowID(source SourceID) string {
	switch {
	case source.Layer != "":
		return p.JobID(source.Job) + "-" + source.Layer
	case source.Partition != 0:
		return p.PartitionID(source.Job, source.Partition)
	}
	return p.JobID(source.Job)
}

// MaxPartitionQueues bounds the task queues of a job's partitions. Each needs a poller on every node that serves it, and
// Temporal accepts 1,200 pollers per namespace by default.
const MaxPartitionQueues = 128

// PartitionQueue returns the task queue of the nodes that own partition. Partitions beyond MaxPartitionQueues share the
// queues of the first ones.
func (p Prefix) PartitionQueue(job Job, partition int) string {
	return p.PartitionID(job, (partition-1)%MaxPartitionQueues+1)
}

// SourceQueue returns the task queue of the nodes that may fetch batches from source.
func (p Prefix) SourceQueue(source SourceID) string {
	if source.Job == JobImport || source.Job == JobArchive {
		return p.PartitionQueue(source.Job, source.Partition)
	}
	return p.JobID(source.Job)
}

// BackupWorkflowID returns the workflow ID under which the CLI or the management endpoint starts a backup.
func (p Prefix) BackupWorkflowID(id int64) string {
	return p.JobID(JobBackup) + "-" + strconv.FormatInt(id, 10)
}

// TaskWorkflowID returns the ID of the workflow that changes a task. At most one runs per task.
func (p Prefix) TaskWorkflowID(taskID string) string { return string(p) + "-task-" + taskID }

// InstanceOperationWorkflowID returns the ID of the workflow that runs an operation of operationType on targetID.
func (p Prefix) InstanceOperationWorkflowID(operationType, targetID string) string {
	return string(p) + "-operation-" + operationType + "-" + targetID
}

// Types of the application errors that activities and workflows return.
const (
	// ErrorTypeBatchLost makes the loop fetch again from the saved position.
	ErrorTypeBatchLost = "BatchGone"
	// ErrorTypeNonRetryable is the type of a NonRetryableError.
	ErrorTypeNonRetryable = "Refused"
	// ErrorTypeJobFailed has a JobResult as its details.
	ErrorTypeJobFailed = "JobFailed"
)

// NonRetryableError is a failure that requires operator action. Its text states the cause and the remedy.
type NonRetryableError string

func (e NonRetryableError) Error() string { return string(e) }

// Workflow type names, as stored in histories.
const (
	WorkflowImport           = "Import"
	WorkflowImportPartition  = "ImportPartition"
	WorkflowArchive          = "Archive"
	WorkflowArchivePartition = "ArchivePartition"
	WorkflowMigrate          = "Migrate"
	WorkflowTasklistCopy     = "Takeover"
	WorkflowBackfill         = "Backfill"
	WorkflowSync             = "Sync"
	WorkflowSyncLayer        = "SyncKind"
	WorkflowVerify           = "Verify"
	WorkflowVerifyPartition  = "VerifyPartition"
	WorkflowRetryRejected    = "RetryRejected"
	WorkflowTaskOperation    = "TaskOperation"
	WorkflowBulkAction       = "BulkAction"
	WorkflowBackup           = "Backup"
	WorkflowErase            = "Erase"
)

// Activity type names, as stored in histories.
const (
	ActivityFetchBatch             = "FetchBatch"
	ActivityTransform              = "Transform"
	ActivityBulkWrite              = "BulkWrite"
	ActivitySavePosition           = "SavePosition"
	ActivityWaitForStep            = "WaitForStep"
	ActivityRefresh                = "Refresh"
	ActivityWaitForWorkflow        = "AwaitWorkflow"
	ActivityRecordRun              = "RecordRun"
	ActivityLoadPause              = "LoadPause"
	ActivitySavePause              = "SavePause"
	ActivityFindPartitions         = "FindPartitions"
	ActivityListImportedPartitions = "ImportedPartitions"
	ActivitySelectPartitions       = "SelectPartitions"
	ActivityPlanArchive            = "PlanArchive"
	ActivityDeleteExpiredIndices   = "DeleteExpired"
	ActivityPlanMigration          = "PlanMigration"
	ActivityApplyMigrationStep     = "ApplyMigrationStep"
	ActivityRepairSchema           = "RepairSchema"
	ActivityWaitForSchema          = "AwaitSchema"
	ActivityCountTasklistDocuments = "SurveyTasklist"
	ActivityBeginTasklistCopy      = "BeginTakeover"
	ActivityFinishTasklistCopy     = "FinishTakeover"
	ActivityListLayers             = "ListLayers"
	ActivityBeginSync              = "BeginSync"
	ActivityFinishSync             = "FinishSync"
	ActivityRecordSyncFailure      = "NoteSyncFailure"
	ActivityTryOperation           = "TryOperation"
	ActivityExecuteOperation       = "PerformOperation"
	ActivityAbortOperation         = "GiveUpOperation"
	ActivityRunBulkBatch           = "RunBulkBatch"
	ActivityFinishBulkAction       = "FinishBulkAction"
	ActivityPlanBackup             = "PlanBackup"
	ActivityCreateSnapshot         = "TakeSnapshot"
	ActivityReleaseArchiveLock     = "ReleaseArchive"

	ActivityBeginErasure            = "BeginErasure"
	ActivityDeleteExcludedVariables = "DeleteExcludedVariables"
	ActivityBackUpTombstones        = "BackUpTombstones"
)
