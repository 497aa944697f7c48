package importer_test

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
	"github.com/tidemark-project/tidemark/model"
)

func TestImport_ExactAbove2To53(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(newVariablesUpTo(3)...)
	f.importAll()
	f.exportRecords(newVariables(4, 5)...)
	assert.EqualValues(t, 2, f.importAll().Records)

	assert.EqualValues(t, base+5, f.loadCursor(partition, record.Variable).Sequence)
	var keys []int64
	for _, document := range readDocuments[projection.Variable](f, projection.KindVariable) {
		keys = append(keys, document.Key-base)
		assert.Equal(t, strconv.FormatInt(instance, 10), document.ProcessInstanceID)
	}
	assert.ElementsMatch(t, []int64{1, 2, 3, 4, 5}, keys)
}

func withoutSequences(records []zeebesim.Record) []zeebesim.Record {
	for i := range records {
		records[i].Sequence, records[i].BrokerVersion = 0, "8.1.0"
	}
	return records
}

func TestImport_SwitchesFromPositionToSequence(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(withoutSequences(newVariablesUpTo(4))...)
	assert.EqualValues(t, 4, f.importAll().Written)
	assert.False(t, f.Source.ReadsBySequence(f.loadCursor(partition, record.Variable)))

	f.exportRecords(newVariables(3, 4, 5, 6)...)
	assert.EqualValues(t, 2, f.importAll().Written)
	f.requireVariables(newVariablesUpTo(6)...)
	cursor := f.loadCursor(partition, record.Variable)
	assert.Equal(t, zeebe.Offset{Position: 60, Sequence: base + 6}, cursor.Offset)
	assert.Empty(t, cursor.Gaps)
}

func TestImport_GapWiderThanBatch(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(newVariables(500, 501)...)
	f.importAll()
	assert.Empty(t, f.loadCursor(partition, record.Variable).Gaps)

	f.exportRecords(newVariables(50_502, 50_503)...)
	f.importAll()
	f.requireVariables(newVariables(500, 501, 50_502, 50_503)...)
	gaps := f.loadCursor(partition, record.Variable).Gaps
	require.Len(t, gaps, 1)
	assert.EqualValues(t, 50_000, gaps[0].Missing)
}

func TestImport_DuplicatesDoNotHideGap(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(newVariable(1))
	f.importAll()

	sharing := newVariable(3)
	sharing.Sequence = base + 2
	f.exportRecords(newVariable(2), sharing, newVariable(4))
	f.importAll()
	assert.Len(t, f.loadCursor(partition, record.Variable).Gaps, 1, "a repeat in one index")

	exportedAgain := newVariable(5)
	exportedAgain.IndexVersion = "8.8.0"
	f.exportRecords(newVariable(5), exportedAgain, newVariable(7))
	f.importAll()
	assert.Len(t, f.loadCursor(partition, record.Variable).Gaps, 2, "a repeat in another index")
}

func TestImport_LateRecords(t *testing.T) {
	for name, form := range map[string]func([]zeebesim.Record) []zeebesim.Record{"with sequences": slices.Clone[[]zeebesim.Record], "without": withoutSequences} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			records := form(newVariablesUpTo(5))
			records[4].Timestamp += day
			f.exportRecords(records[1], records[4])
			f.importAll()
			f.exportRecords(records[0], records[2], records[3])
			assert.EqualValues(t, 3, f.importAll().Written)
			f.requireVariables(records...)
			assert.Empty(t, f.loadCursor(partition, record.Variable).Gaps)
		})
	}
}

func TestImport_RepeatedAndRestartedSequences(t *testing.T) {
	f := newFixture(t)
	records := newVariablesUpTo(12)
	for i, sequence := range []int64{1, 2, 3, 3, 4, 1, 2, 3, 4, 5, 6, 1} {
		records[i].Sequence = base + sequence
	}
	for _, part := range [][]zeebesim.Record{records[:3], records[3:5], records[5:11], records[11:]} {
		f.exportRecords(part...)
		assert.EqualValues(t, len(part), f.importAll().Written)
	}
	f.requireVariables(records...)
}

func TestImport_DiscardsPartialResponse(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(newVariablesUpTo(3)...)
	require.NoError(t, f.Source.Ping(t.Context()))
	for _, path := range []string{"/_search", "/_msearch"} {
		for whole, partial := range map[string]string{`"timed_out":false`: `"timed_out":true`, `"failed":0`: `"failed":1`} {
			f.proxy.SetHook(faultproxy.ApplyToFirst(1, path, faultproxy.RewriteBody(func(body []byte) []byte {
				return bytes.ReplaceAll(body, []byte(whole), []byte(partial))
			})))
			_, err := f.importPartition(partition)
			require.ErrorIs(t, err, elastic.ErrPartialResponse, "%s with %s", path, partial)
			require.Zero(t, f.loadCursor(partition, record.Variable).Position)
		}
	}
	f.importAll()
	f.requireVariables(newVariablesUpTo(3)...)
}

func TestImport_EmptySourceThenUnknownRecords(t *testing.T) {
	f := newFixture(t)
	f.exporter.Lenient = true
	waited := make(chan model.Counts, 1)
	go func() {
		var totals model.Counts
		waiting := newRequest(model.FetchInput{Source: model.SourceID{Partition: partition}, SourceOptions: model.SourceOptions{Follow: true}, Wait: true})
		fetched, err := f.NewImportSource().Fetch(t.Context(), waiting)
		// A search fails if the new index's shard starts slowly, and Temporal would try again.
		for elastic.IsShardUnavailable(err) {
			fetched, err = f.NewImportSource().Fetch(t.Context(), waiting)
		}
		if assert.NoError(t, err) {
			assert.NoError(t, processBatch(t.Context(), fetched, &totals))
		}
		waited <- totals
	}()
	records := newVariablesUpTo(5)
	records[0].RecordType, records[1].RecordType, records[2].Intent, records[3].BrokerVersion = "COMMAND", "COMMAND_REJECTION", "TELEPORTED", "9.3.0"
	records[4].Value = struct {
		zeebesim.VariableValue
		Novel []int `json:"novel"`
	}{records[4].Value.(zeebesim.VariableValue), []int{1}}
	f.exportRecords(records[0])
	assert.Equal(t, model.Counts{Batches: 1, Records: 1, Ignored: 1}, <-waited)

	f.exportRecords(records[1:]...)
	assert.Equal(t, model.Counts{Batches: 1, Records: 4, Ignored: 2, Documents: 2, Written: 2}, f.importAll())
	f.requireVariables(newVariables(4, 5)...)
}

func TestImport_CursorBeyondSource(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(newVariables(7, 8)...)
	f.importAll()
	f.deleteIndex(f.exporter.IndexName(newVariable(7)))
	newBrokerRecord := newVariable(1)
	newBrokerRecord.Timestamp += day
	f.exportRecords(newBrokerRecord)

	_, err := f.importPartition(partition)
	require.ErrorAs(t, err, new(model.NonRetryableError))
	assert.ErrorContains(t, err, "partition 9")
	assert.ErrorContains(t, err, "indexPrefix")
	f.requireVariables(newVariables(7, 8)...)
}

func TestImport_IndependentOfBatchSize(t *testing.T) {
	f := newFixture(t)
	broker := f.newBroker(zeebesim.Options{Seed: 3, Partitions: []int{4}})
	f.exportRecords(broker.RunInstances(3)...)
	var first []string
	for _, size := range []int{1, 7, 200, 1005, 25_000} {
		f.Source.BatchSize = size
		f.importAll()
		documents := f.readAllDocuments()
		require.Empty(t, reference.BuildExpected(broker).Diff(documents), "batch size %d", size)
		var sources []string
		for _, kind := range reference.Kinds {
			for _, source := range documents[kind] {
				sources = append(sources, string(source))
			}
		}
		if slices.Sort(sources); first == nil {
			first = sources
		}
		require.Equal(t, strings.Join(first, "\n"), strings.Join(sources, "\n"), "batch size %d", size)
		f.deleteDocuments(f.Store.Aliases.Live(), f.Store.Aliases.Definitions(), f.Store.Aliases.Positions())
	}
}
