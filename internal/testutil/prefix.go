package testutil

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// indicesPerDelete keeps the request line under the cluster's limit of 4 KB.
const indicesPerDelete = 15

// NewIndexPrefix returns a unique lower-case index prefix. When the test ends, every
// index and index template whose name starts with it is deleted from the shared cluster.
func NewIndexPrefix(t testing.TB) string {
	t.Helper()
	client := NewClient(t)
	prefix := generateName()
	t.Cleanup(func() {
		assert.NoError(t, DeleteByPrefix(context.Background(), client, prefix), "clean up %s*", prefix)
	})
	return prefix
}

func generateName() string { return "t" + strings.ToLower(rand.Text()[:10]) }
