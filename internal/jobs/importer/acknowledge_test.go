package importer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/status"
)

// stallOnRecreatedBroker imports one broker, and overwrites all of its records with those of another.
func (f *fixture) stallOnRecreatedBroker() {
	original := f.newBroker(zeebesim.Options{Seed: 7})
	f.exportRecords(original.StartInstances(2)...)
	f.importAll()
	f.deleteSourceIndices()
	f.exportRecords(f.newBroker(zeebesim.Options{Seed: 8, Start: original.Now().Add(time.Minute)}).StartInstances(4)...)
	require.ErrorContains(f.t, f.importOneBatch(1), "recreated or restored")
}

func TestAcknowledgeConflicts_DoesNotMergeRemainingRecords(t *testing.T) {
	f := newFixture(t)
	f.stallOnRecreatedBroker()
	before := f.readAllDocuments()
	_, err := f.AcknowledgeConflicts(t.Context())
	require.NoError(t, err)
	_, err = f.importPartition(1)
	require.ErrorContains(t, err, "two different records")
	f.requireProblems(status.ProblemBrokerRecreated)
	assert.Equal(t, before, f.readAllDocuments())
}

func TestAcknowledgeConflicts_AcceptsCorrectedRecord(t *testing.T) {
	f := newFixture(t)
	records := newVariablesUpTo(3)
	f.exportRecords(records[:2]...)
	f.importAll()
	records[1].Timestamp++
	f.exportRecords(records[1:]...)
	require.ErrorContains(t, f.importOneBatch(partition), "position 20")
	_, err := f.AcknowledgeConflicts(t.Context())
	require.NoError(t, err)
	f.importAll()
	f.requireVariables(records...)
	f.requireProblems()
}

func TestAcknowledgeMissingData_KeepsBrokerConflict(t *testing.T) {
	f := newFixture(t)
	f.stallOnRecreatedBroker()
	f.deleteIndex(f.Store.Aliases.Definitions() + "-v1")
	_, err := f.Store.AcknowledgeMissingData(t.Context())
	require.ErrorContains(t, err, "recreated or restored")
	f.requireProblems(status.ProblemDataMissing, status.ProblemBrokerRecreated)
}
