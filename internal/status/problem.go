package status

// Problem describes a fault and its remedy.
type Problem struct {
	Kind    ProblemKind `json:"kind"`
	Message string      `json:"message"`
}

// ProblemKind is a stable name for scripts and alerts.
type ProblemKind string

// The kinds of problem.
const (
	ProblemUnreachable       ProblemKind = "unreachable"
	ProblemDataMissing       ProblemKind = "data-missing"
	ProblemSchema            ProblemKind = "schema"
	ProblemSettingsMismatch  ProblemKind = "settings-mismatch"
	ProblemEmptySource       ProblemKind = "empty-source"
	ProblemBrokerRecreated   ProblemKind = "broker-recreated"
	ProblemExporter          ProblemKind = "exporter-settings"
	ProblemSourceUnavailable ProblemKind = "source-unavailable"
	ProblemImportStopped     ProblemKind = "import-stopped"
	ProblemScheduleMissing   ProblemKind = "schedule-missing"
	ProblemStalled           ProblemKind = "stalled"
	ProblemRunFailed         ProblemKind = "run-failed"
	ProblemIgniteTable       ProblemKind = "ignite-table"
	ProblemGap               ProblemKind = "gap"
	ProblemVerifyDifferences ProblemKind = "verify-differences"
	ProblemRejected          ProblemKind = "rejected"
	ProblemShardLimit        ProblemKind = "shard-limit"
	ProblemErasureIncomplete ProblemKind = "erasure-incomplete"
)

// ProblemKinds lists them all, causes before their effects.
var ProblemKinds = []ProblemKind{
	ProblemUnreachable, ProblemDataMissing, ProblemSchema, ProblemSettingsMismatch, ProblemEmptySource, ProblemBrokerRecreated, ProblemExporter,
	ProblemSourceUnavailable, ProblemImportStopped, ProblemScheduleMissing,
	ProblemStalled, ProblemRunFailed, ProblemIgniteTable, ProblemGap, ProblemVerifyDifferences, ProblemRejected, ProblemShardLimit, ProblemErasureIncomplete,
}
