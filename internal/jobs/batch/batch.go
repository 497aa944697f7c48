// Package batch caches fetched records in a worker's memory between the four steps of the batch loop, so that
// they never enter Temporal. It also limits the concurrency and memory that a job's sources use on one node.
package batch

import (
	"context"

	"github.com/tidemark-project/tidemark/model"
)

// Source produces the batches of a job.
type Source interface {
	// Fetch only reads, so it may be repeated or abandoned.
	Fetch(ctx context.Context, request Request) (Batch, error)
}

// Request is the argument of Source.Fetch.
type Request struct {
	model.FetchInput
	// Previous is the batch to continue from; its steps may be running concurrently.
	// If it is nil, the source continues from its saved position.
	Previous Batch
	// WithSlot calls read when the node has a free slot and enough memory. Waiting for records must happen outside it.
	WithSlot func(ctx context.Context, read func() error) error
}

// Batch is a fetched batch. Its steps are called in order and never concurrently, and each is idempotent.
type Batch interface {
	Metadata() model.BatchMetadata
	// SizeBytes estimates the memory that the batch occupies.
	SizeBytes() int
	Transform(ctx context.Context) (model.Counts, error)
	// Write returns when every record is either written or stored as a rejection.
	Write(ctx context.Context) (model.Counts, error)
	// Save advances the source's position past the batch. It returns ErrLost if another writer has changed the position.
	Save(ctx context.Context) (model.Counts, error)
}
