package worker

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

func TestShouldLogFailure_OmitsMissingIndexAndShutdown(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	failure := errors.New("connection refused")
	assert.True(t, shouldLogFailure(ctx, failure))
	assert.False(t, shouldLogFailure(ctx, nil))
	assert.False(t, shouldLogFailure(ctx, fmt.Errorf("search: %w", store.MissingIndex{Condition: store.ConditionDeleted})))
	assert.False(t, shouldLogFailure(ctx, fmt.Errorf("search: %w", elastic.ErrPartialResponse)))
	cancel()
	assert.False(t, shouldLogFailure(ctx, failure))
}
