package model

import (
	"slices"
	"time"
)

// SyncInput is the optional input of the Sync workflow.
type SyncInput struct {
	// Layers limits the sync. Empty means every configured layer.
	Layers            []string `json:"layers,omitempty"`
	Full              bool     `json:"full,omitzero"`
	AllowMassDeletion bool     `json:"allowMassDeletion,omitzero"`
}

// IsDefault reports whether the input sets no option, in which case any sync of all layers satisfies it.
func (i SyncInput) IsDefault() bool { return len(i.Layers) == 0 && !i.Full && !i.AllowMassDeletion }

// LayerInput is the input of the BeginSync and FinishSync activities.
type LayerInput struct {
	Layer string `json:"layer"`
	SourceOptions
}

// SyncPlan describes the records that a layer's sync will read.
type SyncPlan struct {
	Run string `json:"run"`
	// Since is zero when every record is read.
	Since   time.Time `json:"since,omitzero"`
	Records int       `json:"records"`
	Ranges  int       `json:"ranges"`
	// Resumed is set if the sync continues an interrupted one.
	Resumed bool `json:"resumed,omitzero"`
}

// SyncResult is the result of the FinishSync activity.
type SyncResult struct {
	Counts
	// Outdated reports that the layer's settings changed during the sync, which must therefore restart.
	Outdated bool `json:"outdated,omitzero"`
}

// LayerFailure is the reason for which a layer's sync failed.
type LayerFailure struct {
	Layer  string `json:"layer"`
	Reason string `json:"reason"`
}

// LayerState is the sync status of a layer.
type LayerState struct {
	Layer string `json:"layer"`
	Kind  string `json:"kind"`
	// Features is the feature count after the last successful sync.
	Features    int64     `json:"features"`
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	// Warning describes work that the last successful sync skipped.
	Warning string `json:"warning,omitempty"`
	// LastError is cleared by a successful sync.
	LastError   string    `json:"lastError,omitempty"`
	LastErrorAt time.Time `json:"lastErrorAt,omitzero"`
	// Unfinished is set from the start of a sync until it succeeds. Read of about Expected records are loaded so far.
	Unfinished bool `json:"unfinished,omitzero"`
	Read       int  `json:"read,omitzero"`
	Expected   int  `json:"expected,omitzero"`
}

// BatchSize is a histogram bucket: the number of Batches that contained exactly Records records.
type BatchSize struct {
	Records int64 `json:"records"`
	Batches int64 `json:"batches"`
}

func addBatchSizes(sizes, additions []BatchSize) []BatchSize {
	sizes = slices.Clone(sizes)
	for _, size := range additions {
		if index := slices.IndexFunc(sizes, func(s BatchSize) bool { return s.Records == size.Records }); index >= 0 {
			sizes[index].Batches += size.Batches
		} else {
			sizes = append(sizes, size)
		}
	}
	return sizes
}
