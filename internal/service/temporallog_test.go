package service

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-project/tidemark/internal/telemetry"
	"github.com/tidemark-project/tidemark/model"
)

func TestTemporalLogger_ExpectedErrorsAreDebug(t *testing.T) {
	refused := temporal.NewApplicationError("refused", model.ErrorTypeNonRetryable)
	for name, c := range map[string]struct {
		err           error
		attempt       int32
		isNodeStarted bool
		expected      string
	}{
		"cancelled activity":          {context.Canceled, 1, true, "DEBUG"},
		"heartbeat after a pause":     {temporal.NewCanceledError(), 0, true, "DEBUG"},
		"heartbeat after termination": {serviceerror.NewNotFound("closed"), 0, true, "DEBUG"},
		"poll of a stopped worker":    {errors.New("worker stopping"), 0, true, "DEBUG"},
		"failure of a command":        {refused, 1, false, "DEBUG"},
		"failure on a node":           {refused, 1, true, "ERROR"},
		"stalled import":              {refused, 2, false, "ERROR"},
		"retried failure":             {temporal.NewApplicationError("unavailable", "Failed"), 1, false, "ERROR"},
		"no error":                    {nil, 1, false, "ERROR"},
	} {
		var output strings.Builder
		logger := temporalLogger{log: telemetry.NewLogger(&output, telemetry.LogOptions{Level: slog.LevelDebug}), isNodeStarted: &atomic.Bool{}}
		logger.isNodeStarted.Store(c.isNodeStarted)
		logger.Error("Activity error.", "Attempt", c.attempt, "Error", c.err)
		assert.Contains(t, output.String(), "level="+c.expected, name)
	}
}
