package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/testutil"
)

// The cluster is shared with other tests, so this test does not restart it.
func TestSoak_OneFaultOfEachKind(t *testing.T) {
	s := &soak{seed: 1, binary: testutil.BuildBinary(t), workDir: t.TempDir(), prefix: testutil.NewIndexPrefix(t), clusterURL: testutil.ClusterURL(t), output: t.Output()}
	s.faultCount = len(s.listFaultKinds())
	require.NoError(t, s.run(t.Context()))
}
