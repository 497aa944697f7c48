package lease_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/localserver/lease"
)

func TestLease_OnlyCurrentOwnerRecordIsRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.json")
	require.NoError(t, os.WriteFile(path, []byte(`"stale"`), 0o600))
	var record string
	assert.False(t, lease.Read(path, &record))

	owner, err := lease.Acquire(t.Context(), path, &record)
	require.NoError(t, err)
	require.NotNil(t, owner)
	assert.False(t, lease.Read(path, &record), "the new owner has not published yet")
	timeoutCtx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = lease.Acquire(timeoutCtx, path, &record)
	assert.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, owner.Publish("current"))
	second, err := lease.Acquire(t.Context(), path, &record)
	require.NoError(t, err)
	assert.Nil(t, second)
	assert.Equal(t, "current", record)

	owner.Release()
	assert.False(t, lease.Read(path, &record))
	second, err = lease.Acquire(t.Context(), path, &record)
	require.NoError(t, err)
	require.NotNil(t, second)
	second.Release()
}
