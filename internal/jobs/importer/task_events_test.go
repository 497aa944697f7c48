package importer_test

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/model"
)

func TestImport_AppliesTaskEventsOfOtherStreams(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		file string
		// lateType is exported only after the other value types have been imported.
		lateType string
		// deletesTaskRecords deletes the source's task records before lateType is exported, as its retention would.
		deletesTaskRecords bool
		isCanceled         bool
	}{
		"element terminated after the task records are deleted": {"terminated-by-modification", "PROCESS_INSTANCE", true, true},
		"task searchable after its element's end":               {"terminated-by-modification", "USER_TASK", false, true},
		"incident resolved":                 {"failed-job-resolved", "INCIDENT", false, false},
		"job searchable after its incident": {"failed-job-resolved", "JOB", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			log, err := os.ReadFile("testdata/" + test.file + ".ndjson")
			require.NoError(t, err)
			for _, isLate := range []bool{false, true} {
				lines := slices.DeleteFunc(slices.Collect(bytes.Lines(log)), func(line []byte) bool {
					return bytes.Contains(line, []byte(`"valueType": "`+test.lateType+`"`)) != isLate
				})
				require.NoError(t, testutil.ExportNDJSON(t.Context(), f.exporter, bytes.Join(lines, nil)))
				require.NoError(t, f.exporter.Refresh(t.Context()))
				f.importAll()
				if test.deletesTaskRecords && !isLate {
					index := f.loadCursor(1, "user-task").IndexName
					require.NoError(t, f.direct.Do(t.Context(), esapi.IndicesDeleteRequest{Index: []string{index}}, nil))
				}
			}
			expected := projection.TaskLifecycle{State: projection.StateCreated}
			if test.isCanceled {
				expected = projection.TaskLifecycle{State: projection.StateCanceled, CompletionTime: new(projection.Instant(1796115600018))}
			}
			tasks := readDocuments[projection.Task](f, projection.KindTask)
			require.Len(t, tasks, 1)
			assert.Equal(t, expected, tasks[0].TaskLifecycle)
			assert.Equal(t, "inspect", tasks[0].FlowNodeBpmnID)
			assert.Empty(t, f.runSource(f.NewVerifySource(), model.SourceOptions{}).Differences)
		})
	}
}

func TestImport_MatchesReferenceWithoutTaskCancellations(t *testing.T) {
	f := newFixture(t)
	broker := f.newBroker(zeebesim.Options{Seed: 3, Version: "8.6.0", Incidents: true})
	canceledCount := 0
	for range 3 {
		records := slices.DeleteFunc(append(broker.StartInstances(40), broker.AdvanceInstances(80)...), func(r zeebesim.Record) bool {
			if r.Intent == "CANCELED" {
				canceledCount++
			}
			return r.Intent == "CANCELED"
		})
		for i := range records {
			records[i].Sequence = 0 // The deleted records would otherwise be gaps.
		}
		f.exportRecords(records...)
		f.importAll()
		f.requireImported(broker)
	}
	assert.Greater(t, canceledCount, 5)
	assert.Empty(t, f.runSource(f.NewVerifySource(), model.SourceOptions{}).Differences)
}

func TestVerify_ResumesCheckpointOfFormat1(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(newVariablesUpTo(5)...)
	f.importAll()
	fetched, err := f.NewVerifySource().Fetch(t.Context(), newRequest(model.FetchInput{
		Source: model.SourceID{Partition: partition}, Checkpoint: `{"reached":[0,0,0,0,0,20],"limits":[0,0,0,0,0,50]}`,
	}))
	require.NoError(t, err)
	assert.EqualValues(t, 3, fetched.Metadata().Records)
	assert.JSONEq(t, `{"reached":[0,0,0,0,0,50,0],"limits":[0,0,0,0,0,50,0]}`, fetched.Metadata().Checkpoint)
}
