package importer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
)

func TestImport_UpgradeThatRepeatsRecordsIsNoProblem(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]time.Duration{"clock skew": 3 * time.Second, "future timestamp": time.Hour} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			records := newVariablesUpTo(8)
			records[3].Timestamp += skew.Milliseconds()
			f.exportRecords(records[:6]...)
			f.importAll()
			for i := range records {
				records[i].IndexVersion = "8.8.0"
			}
			f.exportRecords(records[2:]...)
			f.requireProblems()
			f.importAll()
			f.requireVariables(records...)
			f.requireProblems()
		})
	}
}

func TestStatus_IndexThatExporterWritesToIsNeeded(t *testing.T) {
	f := newFixture(t)
	records := newVariablesUpTo(4)
	records[0].Timestamp -= day
	records[1].IndexVersion = "8.9.0"
	records[2].Timestamp = time.Now().AddDate(1, 0, 0).UnixMilli()
	records[3].IndexVersion = "8.10.0"
	f.exportRecords(records...)
	f.importAll()
	var expected []zeebe.IndexUsage
	for i, exported := range records {
		expected = append(expected, zeebe.IndexUsage{Name: f.exporter.IndexName(exported), Needed: i > 0})
	}
	report := f.readStatus()
	assert.ElementsMatch(t, expected, report.SourceIndices)
	assert.Empty(t, report.Problems)
	require.NotNil(t, report.Import.NewestRecordAge)
	assert.Positive(t, *report.Import.NewestRecordAge, "a future timestamp must not hide an inactive exporter")
}
