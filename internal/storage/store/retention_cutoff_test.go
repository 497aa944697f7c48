package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestRaiseRetentionCutoff_ConcurrentCallsKeepLatest(t *testing.T) {
	f := newFixture(t)
	januaryDay := func(n int) time.Time { return time.Date(2024, 1, n, 0, 0, 0, 0, time.UTC) }
	var nodes errgroup.Group
	for n := 8; n > 1; n-- {
		nodes.Go(func() error { return f.State.RaiseRetentionCutoff(t.Context(), januaryDay(n)) })
	}
	require.NoError(t, nodes.Wait())
	require.NoError(t, f.State.RaiseRetentionCutoff(t.Context(), januaryDay(1)))
	cutoff, err := f.State.LoadRetentionCutoff(t.Context())
	require.NoError(t, err)
	assert.Equal(t, januaryDay(8), cutoff)
}
