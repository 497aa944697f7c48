package zeebe_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
)

func TestReadBatch_MatchesReferenceAcrossBrokerUpgrade(t *testing.T) {
	f := newFixture(t)
	f.exporter.SingleShard = false
	broker, err := zeebesim.NewBroker(zeebesim.Options{Seed: 1, Version: "8.1.0", Partitions: []int{1, 4, 9}})
	require.NoError(t, err)
	records := append(broker.StartInstances(15), broker.AdvanceInstances(15)...)
	require.NoError(t, broker.Upgrade("8.8.0"))
	f.exportRecords(t, append(records, broker.RunInstances(60)...)...)

	source := f.newSource(0)
	partitions, err := source.FindPartitions(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, []int{1, 4, 9}, partitions)
	var pages []zeebe.Page
	for _, partition := range partitions {
		reader := newReader(source, partition)
		pages = append(pages, reader.readUntilCaughtUp(t, true).pages...)
		for _, cursor := range reader.progress.Cursors {
			assert.Empty(t, cursor.Gaps, cursor.ID())
		}
		assert.True(t, source.ReadsBySequence(reader.getCursor(record.Variable)))
		assert.Empty(t, reader.readUntilCaughtUp(t, true).pages)
	}
	assert.Empty(t, reference.BuildExpected(broker).Diff(projectPages(t, pages)))
}

func TestReadBatch_IndependentOfBatchSize(t *testing.T) {
	f := newFixture(t)
	broker, err := zeebesim.NewBroker(zeebesim.Options{Seed: 2})
	require.NoError(t, err)
	records := broker.RunInstances(3)
	f.exportRecords(t, records...)
	var expectedCount int64
	for _, exported := range records {
		if slices.Contains(record.ValueTypes, getValueType(exported)) {
			expectedCount++
		}
	}
	expected := newReader(f.newSource(0), 1).readUntilCaughtUp(t, true).listPositions(t)
	check := func(source *zeebe.Source) {
		found := newReader(source, 1).readUntilCaughtUp(t, true)
		assert.Equal(t, expectedCount, found.records, "batch size %d", source.BatchSize)
		assert.Equal(t, expected, found.listPositions(t), "batch size %d", source.BatchSize)
		assert.Empty(t, reference.BuildExpected(broker).Diff(projectPages(t, found.pages)), "batch size %d", source.BatchSize)
	}
	for _, size := range []int{1, 7, 200, 1005, 25000, 0} {
		check(f.newSource(size))
	}
	byPosition := f.newSource(7)
	byPosition.OnlyPosition = true
	check(byPosition)

	lowWindow := esapi.IndicesPutSettingsRequest{Index: []string{f.prefix + "_*"}, Body: strings.NewReader(`{"index.max_result_window":30}`)}
	require.NoError(t, f.client.Do(t.Context(), lowWindow, nil))
	for _, size := range []int{7, 200, 1005, 25000, 0} {
		check(f.newSource(size))
	}
}

func getValueType(exported zeebesim.Record) record.ValueType {
	return record.ValueType(strings.ReplaceAll(strings.ToLower(exported.ValueType), "_", "-"))
}

func TestReadBatch_BacklogLargerThanResultWindow(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(t, newVariableRecords(1, 11_500)...)
	for _, size := range []int{25000, 0} {
		found := newReader(f.newSource(size), partition).readUntilCaughtUp(t, true)
		assert.EqualValues(t, 11_500, found.records)
		assert.Len(t, found.listPositions(t), 11_500)
	}
}

func TestReadBatch_LargeRecordsStayWithinByteLimit(t *testing.T) {
	f := newFixture(t)
	records := newVariableRecords(1, 20)
	for i := range records {
		records[i].Value = zeebesim.VariableValue{Name: "large", Value: strings.Repeat("7", 1<<20)}
	}
	f.exportRecords(t, records...)
	reader := newReader(f.newSource(0), partition)
	first, err := reader.source.ReadBatch(t.Context(), reader.progress, true)
	require.NoError(t, err)
	assert.Less(t, first.ResponseBytes, 16<<20)
	assert.False(t, first.CaughtUp)
	reader.progress = first.Next
	assert.EqualValues(t, 20, first.RecordCount+reader.readUntilCaughtUp(t, true).records)
}

func TestPrefilter_KeepsEveryRelevantRecord(t *testing.T) {
	f := newFixture(t)
	owner := zeebesim.InstanceFields{ProcessInstanceKey: 1}
	var records []zeebesim.Record
	add := func(valueType, intents string, value any) {
		for intent := range strings.FieldsSeq(intents) {
			for _, recordType := range []string{"EVENT", "COMMAND", "COMMAND_REJECTION"} {
				record := newVariableRecord(int64(len(records) + 1))
				record.ValueType, record.RecordType, record.Intent, record.Value, record.Sequence = valueType, recordType, intent, value, 0
				records = append(records, record)
			}
		}
	}
	for _, elementType := range strings.Fields("UNSPECIFIED PROCESS USER_TASK START_EVENT UNHEARD_OF") {
		add("PROCESS_INSTANCE", "ELEMENT_ACTIVATING ELEMENT_ACTIVATED ELEMENT_COMPLETING ELEMENT_COMPLETED ELEMENT_TERMINATING ELEMENT_TERMINATED ELEMENT_MIGRATED",
			zeebesim.ProcessInstanceValue{InstanceFields: owner, BpmnElementType: elementType})
	}
	add("PROCESS_INSTANCE", "SEQUENCE_FLOW_TAKEN", zeebesim.ProcessInstanceValue{InstanceFields: owner, BpmnElementType: "SEQUENCE_FLOW"})
	add("INCIDENT", "CREATED MIGRATED RESOLVED", zeebesim.IncidentValue{InstanceFields: owner})
	for _, jobType := range []string{record.UserTaskJobType, "payment", ""} {
		add("JOB", "CREATED COMPLETED CANCELED FAILED TIMED_OUT RECURRED_AFTER_BACKOFF MIGRATED", zeebesim.JobValue{TaskFields: zeebesim.TaskFields{InstanceFields: owner}, Type: jobType})
	}
	add("USER_TASK", "CREATING CREATED ASSIGNING ASSIGNED UPDATED MIGRATED COMPLETING COMPLETED CANCELED", zeebesim.UserTaskValue{TaskFields: zeebesim.TaskFields{InstanceFields: owner}})
	add("VARIABLE", "CREATED UPDATED MIGRATED", zeebesim.VariableValue{InstanceFields: owner, ScopeKey: 1})
	f.exportRecords(t, records...)

	var relevantPositions []int64
	for _, record := range records {
		source, err := jsoncodec.Marshal(record)
		require.NoError(t, err)
		require.NoError(t, projection.Projector{}.Project(getValueType(record), source, func(projection.Document, bool) {
			relevantPositions = append(relevantPositions, record.Position)
		}))
	}
	found := newReader(f.newSource(0), partition).readUntilCaughtUp(t, true)
	require.Len(t, slices.Compact(slices.Clone(relevantPositions)), 38)
	assert.Subset(t, found.listPositions(t), relevantPositions)
	assert.EqualValues(t, len(records), found.records)
	assert.Less(t, len(found.listPositions(t)), len(records)/4)
}

func TestReplayBatch_AdvancesOnlyOnSuccess(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(t, newVariableRecords(1, 9)...)
	proxy, err := faultproxy.Start(testutil.ClusterURL(t))
	require.NoError(t, err)
	defer proxy.Close()
	source := zeebe.NewSource(newClient(t, proxy.URL), zeebe.Options{Prefix: f.prefix, BatchSize: 2})
	reached, limits := []int64{0, 0, 0, 0, 0, 20}, []int64{0, 0, 0, 0, 0, 70}

	proxy.SetHook(faultproxy.ApplyToFirst(1, "_search", faultproxy.DropRequest()))
	_, err = source.ReplayBatch(t.Context(), partition, reached, limits)
	require.Error(t, err)
	require.Equal(t, []int64{0, 0, 0, 0, 0, 20}, reached)

	var found readResult
	for batch := (&zeebe.Batch{}); !batch.CaughtUp; found.pages = append(found.pages, batch.Pages...) {
		batch, err = source.ReplayBatch(t.Context(), partition, reached, limits)
		require.NoError(t, err)
	}
	assert.Equal(t, []int64{30, 40, 50, 60, 70}, found.listPositions(t))
	assert.Equal(t, limits, reached)
}
