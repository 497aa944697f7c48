package operations

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/model"
)

// valueCopyCount is the number of copies of a value that storing and sending an operation make at one time.
const valueCopyCount = 4

// reserveCopies reserves the memory for storing and sending values. It ignores the limit of one request.
func reserveCopies(ctx context.Context, values projection.NamedValues) error {
	byteCount := 0
	for name, value := range values {
		byteCount += len(name) + len(value)
	}
	err := memory.Reserve(ctx, valueCopyCount*byteCount)
	if _, isPastLimit := errors.AsType[memory.LimitError](err); isPastLimit {
		return nil
	}
	return err
}

// rejectIfTooLarge converts an exceeded size limit to a *Failure, because every further attempt would exceed it too.
func rejectIfTooLarge(err error) error {
	if limitErr, isPastLimit := errors.AsType[memory.LimitError](err); isPastLimit {
		return &Failure{model.OutcomeRejected, "The task's variables are too large for a snapshot: " + limitErr.Error()}
	}
	if errors.Is(err, query.ErrTooLarge) {
		return &Failure{model.OutcomeRejected, fmt.Sprintf("The task's variables are too large for a snapshot: they exceed %d MiB", query.MaxReadBytes>>20)}
	}
	return err
}
