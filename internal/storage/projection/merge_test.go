package projection_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
)

// fakeIndex maps _id to the encoded document, like an index of the cluster.
type fakeIndex map[string][]byte

// importRecords projects records as one batch and merges the documents into index, like the importer.
func (index fakeIndex) importRecords(t require.TestingT, records ...[]byte) {
	var set projection.DocumentSet
	for _, source := range records {
		var envelope struct {
			ValueType string `json:"valueType"`
		}
		require.NoError(t, jsoncodec.Unmarshal(source, &envelope))
		valueType := record.ValueType(strings.ReplaceAll(strings.ToLower(envelope.ValueType), "_", "-"))
		require.NoError(t, projection.Projector{}.Project(valueType, source, set.Add))
	}
	for _, entry := range set.Entries {
		index.mergeDocument(t, entry.Document)
	}
}

func (index fakeIndex) mergeDocument(t require.TestingT, document projection.Document) {
	source, err := projection.Encode(document)
	require.NoError(t, err)
	id := document.Head().StoredID()
	if previous, exists := index[id]; exists {
		source, err = projection.MergeSources(previous, source)
		require.NoError(t, err)
	}
	index[id] = source
}

// applyTaskEvents joins all documents, which the importer does by looking up records.
func (index fakeIndex) applyTaskEvents(t require.TestingT) {
	var set projection.DocumentSet
	for _, source := range index {
		document, err := projection.Decode(source)
		require.NoError(t, err)
		set.Add(document, false)
	}
	projection.ApplyTaskEvents(set.ListTaskEvents(), set.ListTasks())
	for _, task := range set.ListTasks() {
		index.mergeDocument(t, task)
	}
}

func (index fakeIndex) groupByKind(t require.TestingT) reference.Documents {
	documents := reference.Documents{}
	for _, source := range index {
		document, err := projection.Decode(source)
		require.NoError(t, err)
		kind := string(document.Head().Kind)
		documents[kind] = append(documents[kind], source)
	}
	return documents
}

func getDocument[D projection.Document](t *testing.T, index fakeIndex, kind projection.Kind, id string) D {
	t.Helper()
	document, err := projection.Decode(index[projection.StoredID(kind, id)])
	require.NoError(t, err, "%s %.40s", kind, id)
	return document.(D)
}

func drawHistory(t *rapid.T) ([][]byte, reference.Expected) {
	minor := rapid.IntRange(1, 8).Draw(t, "minor version")
	options := zeebesim.Options{
		Seed:       rapid.Uint64().Draw(t, "broker seed"),
		Version:    fmt.Sprintf("8.%d.0", minor),
		Incidents:  true,
		Partitions: rapid.SampledFrom([][]int{{1, 4, 9}, {1}, {9}}).Draw(t, "partitions"),
	}
	if minor >= 3 && rapid.Bool().Draw(t, "tenants") {
		options.Tenants = []string{"north", "south"}
	}
	broker, err := zeebesim.NewBroker(options)
	require.NoError(t, err)
	records := append(broker.StartInstances(rapid.IntRange(3, 12).Draw(t, "instances")), broker.AdvanceInstances(rapid.IntRange(0, 20).Draw(t, "requests"))...)
	if upgraded := rapid.IntRange(minor, 8).Draw(t, "upgrade"); upgraded > minor {
		require.NoError(t, broker.Upgrade(fmt.Sprintf("8.%d.0", upgraded)))
		records = slices.Concat(records, broker.StartInstances(5), broker.AdvanceInstances(10))
	}
	if rapid.Bool().Draw(t, "finish") {
		records = append(records, broker.FinishInstances()...)
	}
	sources := make([][]byte, len(records))
	for i, envelope := range records {
		sources[i], err = jsoncodec.Marshal(envelope)
		require.NoError(t, err)
	}
	return sources, reference.BuildExpected(broker)
}

func TestMerge_IndependentOfOrderBatchingAndRepetition(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		require.NoError(t, seed.Set("1"))
	}
	if testing.Short() {
		require.NoError(t, flag.Set("rapid.checks", "10"))
	}
	rapid.Check(t, func(t *rapid.T) {
		records, expected := drawHistory(t)
		inOrder := fakeIndex{}
		inOrder.importRecords(t, records...)
		inOrder.applyTaskEvents(t)

		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "order"), 0))
		shuffled := slices.Clone(records)
		for range len(records) / 4 {
			shuffled = append(shuffled, records[random.IntN(len(records))])
		}
		random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		actual := fakeIndex{}
		for batch := range slices.Chunk(shuffled, rapid.IntRange(1, 300).Draw(t, "batch size")) {
			actual.importRecords(t, batch...)
		}
		actual.applyTaskEvents(t)
		require.Empty(t, expected.Diff(actual.groupByKind(t)))

		replayed := maps.Clone(actual)
		replayed.importRecords(t, records[:random.IntN(len(records))]...)
		for id, source := range inOrder {
			require.Equal(t, string(source), string(actual[id]), "in another order")
			require.Equal(t, string(source), string(replayed[id]), "after a replay")
		}
	})
}

func TestMerge_JobRecordsKeepLocalClaim(t *testing.T) {
	headers := `"customHeaders":{"io.camunda.zeebe:assignee":"model"}`
	index := fakeIndex{}
	index.importRecords(t, newJobRecord(10, "CREATED", headers))
	task := getDocument[*projection.Task](t, index, projection.KindTask, key)
	require.Equal(t, new("model"), task.Assignee)
	task.Assignee, task.FieldVersions.Assignee = new("claimant"), task.FieldVersions.NextLocalVersion()
	index.mergeDocument(t, task)
	index.importRecords(t, newJobRecord(10, "CREATED", headers), newJobRecord(20, "FAILED", headers), newJobRecord(30, "COMPLETED", headers))
	assert.Equal(t, new("claimant"), getDocument[*projection.Task](t, index, projection.KindTask, key).Assignee)
}

func TestMerge_OnlyLaterRecordsReplaceLocalChange(t *testing.T) {
	index := fakeIndex{}
	index.importRecords(t, newUserTaskRecord(10, "CREATED", `"assignee":""`))
	task := getDocument[*projection.Task](t, index, projection.KindTask, key)
	task.Assignee, task.FieldVersions.Assignee = new("claimant"), task.FieldVersions.NextLocalVersion()
	index.mergeDocument(t, task)
	index.importRecords(t, newUserTaskRecord(10, "CREATED", `"assignee":""`))
	assert.Equal(t, new("claimant"), getDocument[*projection.Task](t, index, projection.KindTask, key).Assignee)
	index.importRecords(t, newUserTaskRecord(11, "ASSIGNED", `"assignee":""`))
	assert.Nil(t, getDocument[*projection.Task](t, index, projection.KindTask, key).Assignee)
}

func TestMerge_ReplayRepairsAlteredDocument(t *testing.T) {
	created := newUserTaskRecord(10, "CREATED", `"assignee":"right"`)
	expected := fakeIndex{}
	expected.importRecords(t, created)
	id := projection.StoredID(projection.KindTask, key)
	for original, altered := range map[string]string{`"right"`: `"wrong"`, `"CREATED"`: `"COMPLETED"`, `"<default>"`: `"other"`, `"priority":50`: `"priority":"high"`} {
		require.Contains(t, string(expected[id]), original)
		index := fakeIndex{id: []byte(strings.Replace(string(expected[id]), original, altered, 1))}
		index.importRecords(t, created)
		assert.Equal(t, string(expected[id]), string(index[id]))
	}
}
