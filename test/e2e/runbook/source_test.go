package runbook

import (
	"bytes"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

func TestRunbook_MissingRecords(t *testing.T) {
	const heading = "Missing records"
	f := newFixture(t)
	broker := f.NewBroker(zeebesim.Options{Seed: 1})
	firstDay := broker.StartInstances(4)
	broker.AdvanceClock(broker.Now().Add(24 * time.Hour))
	f.ExportRecords(slices.Concat(firstDay, broker.StartInstances(2)))
	findIndex := func(valueType string) string {
		return f.Exporter.IndexName(firstDay[slices.IndexFunc(firstDay, func(record zeebesim.Record) bool { return record.ValueType == valueType })])
	}
	deleted, closed := findIndex("VARIABLE"), findIndex("PROCESS_INSTANCE")
	repository := testutil.CreateSnapshotRepository(t)
	f.sendRequest(esapi.SnapshotCreateRequest{
		Repository: repository, Snapshot: "source", WaitForCompletion: new(true), Body: strings.NewReader(`{"indices":"` + deleted + `","include_global_state":false}`),
	})

	// The index is deleted after the first import has counted it, and before it reads any record.
	deleteIndex := sync.OnceFunc(func() {
		assert.NoError(t, f.Client.Do(t.Context(), esapi.IndicesDeleteRequest{Index: []string{deleted}}, nil))
	})
	f.StartProxy().SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.Contains(request.Path, f.SourcePrefix) && strings.HasSuffix(request.Path, "/_search") && bytes.Contains(request.Body, []byte("position")) {
			deleteIndex()
		}
		return faultproxy.Pass()
	})
	assert.Contains(t, f.Run(3, "import").Stderr.String(), "disappeared from "+deleted)
	f.sendRequest(esapi.IndicesCloseRequest{Index: []string{closed}})
	assert.Contains(t, f.Run(3, "import").Stderr.String(), "closed: "+closed)

	messages := f.runStep(0, heading, 1)
	assert.Contains(t, messages, deleted)
	assert.Contains(t, messages, closed)
	f.runStep(0, heading, 2, "INDEX", closed)
	f.runStep(0, heading, 4)
	assert.Contains(t, f.runStep(0, heading, 5), deleted)
	assert.Empty(t, f.runStep(0, heading, 1))
	assert.NotEmpty(t, f.DiffDocuments(broker))

	f.runStep(0, heading, 3, "INDEX", deleted, "REPOSITORY", repository, "SNAPSHOT", "source")
	f.runStep(0, heading, 4)
	f.requireImported(broker)
	assert.Empty(t, f.listProblems())
}

func TestRunbook_RecreatedBroker(t *testing.T) {
	f := newFixture(t)
	previous := f.NewBroker(zeebesim.Options{Seed: 2})
	f.ExportRecords(previous.StartInstances(5))
	f.Run(0, "import")
	current := f.NewBroker(zeebesim.Options{Seed: 3, Start: previous.Now().Add(2 * time.Minute)})
	f.ExportRecords(current.StartInstances(2))
	assert.Contains(t, f.Run(1, "import").Stderr.String(), "tidemark.importer.since")

	startTime := previous.Now().Add(time.Minute).Format(time.RFC3339)
	f.runStep(0, "Recreated broker", 3, "START_TIME", startTime)
	replacement := f.withNewPrefix("TIDEMARK_IMPORTER_SINCE", startTime)
	replacement.requireImported(current)
	assert.Empty(t, replacement.listProblems())
	f.requireImported(previous)
}

func TestRunbook_RestoredBroker(t *testing.T) {
	const heading = "Restored broker"
	f := newFixture(t)
	f.Env["CAMUNDA_TASKLIST_BACKUP_REPOSITORYNAME"] = testutil.CreateSnapshotRepository(t)
	options := zeebesim.Options{Seed: 4, Partitions: []int{1, 2}}
	original, restored := f.NewBroker(options), f.NewBroker(options)
	f.ExportRecords(original.StartInstances(2))
	f.Run(0, "import")
	f.Run(0, "backup", "1")
	f.ExportRecords(original.StartInstances(2))
	checkpointPositions := map[int]int64{}
	for _, record := range slices.Concat(restored.StartInstances(2), restored.StartInstances(2)) {
		checkpointPositions[record.PartitionID] = record.Position
	}
	f.ExportRecords(slices.Concat(original.AdvanceInstances(4), original.StartInstances(4)))
	f.Run(0, "import")
	restartTime := original.Now().Add(time.Minute).Format(time.RFC3339)
	restored.AdvanceClock(original.Now().Add(2 * time.Minute))
	f.ExportRecords(restored.StartInstances(2))
	assert.Contains(t, f.listProblems(), status.ProblemBrokerRecreated)

	f.runStep(0, heading, 2)
	assert.FileExists(t, filepath.Join(f.workingDirectory, "local-changes.json"))
	for partition, position := range checkpointPositions {
		response := f.runStep(0, heading, 3, "PARTITION", strconv.Itoa(partition), "CHECKPOINT_POSITION", strconv.FormatInt(position, 10), "RESTART_TIME", restartTime)
		require.Contains(t, response, `"failures":[]`)
	}

	f.runStep(0, heading, 5)
	replacement := f.withNewPrefix()
	replacement.requireImported(restored)
	assert.Empty(t, replacement.listProblems())

	f.runStep(0, "Removing an installation", 4)
	f.runStep(0, heading, 4, "BACKUP_ID", "1")
	f.requireImported(restored)
	assert.Empty(t, f.listProblems())
}
