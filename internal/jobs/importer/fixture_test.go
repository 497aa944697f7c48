package importer_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/importer"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
	"github.com/tidemark-project/tidemark/model"
)

// fixture is a source and a store on the real cluster. The importer reaches both through the proxy.
type fixture struct {
	*importer.Importer
	t        *testing.T
	direct   *elastic.Client
	proxy    *faultproxy.Proxy
	exporter *zeebesim.Exporter
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	prefix := testutil.NewIndexPrefix(t)
	proxied, proxy := testutil.NewProxiedClient(t)
	f := &fixture{t: t, proxy: proxy, direct: testutil.NewClient(t)}
	f.Importer = &importer.Importer{
		Source: zeebe.NewSource(proxied, zeebe.Options{Prefix: prefix + "-zeebe", Now: newFastClock()}),
		Store:  store.New(proxied, store.Options{Prefix: prefix + "-out"}),
	}
	f.resetExporter()
	require.NoError(t, f.Store.Schema.Migrate(t.Context()))
	return f
}

// newFastClock returns a clock at three times the speed, which shortens the wait for a gap's records.
func newFastClock() func() time.Time {
	start := time.Now()
	return func() time.Time { return start.Add(3 * time.Since(start)) }
}

func (f *fixture) newBroker(options zeebesim.Options) *zeebesim.Broker {
	broker, err := zeebesim.NewBroker(options)
	require.NoError(f.t, err)
	return broker
}

func (f *fixture) exportRecords(records ...zeebesim.Record) {
	f.t.Helper()
	require.NoError(f.t, f.exporter.Export(f.t.Context(), records))
	require.NoError(f.t, f.exporter.Refresh(f.t.Context()))
}

func newRequest(input model.FetchInput) batch.Request {
	return batch.Request{FetchInput: input, WithSlot: func(_ context.Context, read func() error) error { return read() }}
}

// runUntilCaughtUp runs a source through the four steps until it has caught up, or until one fails.
func runUntilCaughtUp(ctx context.Context, source batch.Source, partition int, options model.SourceOptions) (totals model.Counts, err error) {
	next := newRequest(model.FetchInput{Source: model.SourceID{Partition: partition}, SourceOptions: options, First: true})
	for {
		fetched, err := source.Fetch(ctx, next)
		if err != nil {
			return totals, err
		}
		metadata := fetched.Metadata()
		if !metadata.Empty {
			if err := processBatch(ctx, fetched, &totals); err != nil {
				return totals, err
			}
			next.Previous = fetched
		}
		if metadata.CaughtUp {
			return totals, nil
		}
		next.First, next.Checkpoint = false, metadata.Checkpoint
	}
}

func processBatch(ctx context.Context, fetched batch.Batch, totals *model.Counts) error {
	for _, read := range []func(context.Context) (model.Counts, error){fetched.Transform, fetched.Write, fetched.Save} {
		counts, err := read(ctx)
		if err != nil {
			return err
		}
		totals.Add(counts)
	}
	totals.Add(model.Counts{Batches: 1, Records: fetched.Metadata().Records})
	return nil
}

// importPartition imports one partition with a new source, as a restarted process would.
func (f *fixture) importPartition(partition int) (model.Counts, error) {
	return runUntilCaughtUp(f.t.Context(), f.NewImportSource(), partition, model.SourceOptions{})
}

// importAll imports every partition.
func (f *fixture) importAll() model.Counts {
	return f.runSource(f.NewImportSource(), model.SourceOptions{})
}

func (f *fixture) runSource(source batch.Source, options model.SourceOptions) (totals model.Counts) {
	f.t.Helper()
	partitions, err := f.Source.FindPartitions(f.t.Context(), nil)
	require.NoError(f.t, err)
	for _, partition := range partitions {
		counts, err := runUntilCaughtUp(f.t.Context(), source, partition, options)
		require.NoError(f.t, err)
		totals.Add(counts)
	}
	return totals
}

func (f *fixture) readAllDocuments() reference.Documents {
	f.t.Helper()
	documents, err := reference.ReadDocuments(f.t.Context(), f.direct, f.Store.Prefix)
	require.NoError(f.t, err)
	return documents
}

func (f *fixture) requireImported(broker *zeebesim.Broker) {
	f.t.Helper()
	require.Empty(f.t, reference.BuildExpected(broker).Diff(f.readAllDocuments()))
}

func readDocuments[Document any](f *fixture, kind projection.Kind) []Document {
	f.t.Helper()
	sources := f.readAllDocuments()[string(kind)]
	documents := make([]Document, len(sources))
	for i, source := range sources {
		require.NoError(f.t, jsoncodec.Unmarshal(source, &documents[i]))
	}
	return documents
}

// requireVariables checks that the store holds one variable for each of the records, and no other.
func (f *fixture) requireVariables(records ...zeebesim.Record) {
	f.t.Helper()
	var expected, actual []string
	for _, record := range records {
		expected = append(expected, record.Value.(zeebesim.VariableValue).Name)
	}
	for _, variable := range readDocuments[reference.Variable](f, projection.KindVariable) {
		actual = append(actual, variable.Name)
	}
	require.ElementsMatch(f.t, expected, actual)
}

func (f *fixture) loadCursor(partition int, valueType record.ValueType) zeebe.Cursor {
	f.t.Helper()
	cursors, err := f.Store.Cursors.Load(f.t.Context(), partition)
	require.NoError(f.t, err)
	return cursors.Streams[slices.Index(record.ValueTypes, valueType)]
}

func (f *fixture) listRejections() []store.Rejection {
	f.t.Helper()
	result, err := f.direct.Search(f.t.Context(), elastic.Search{Indices: []string{f.Store.Aliases.Rejected()}, Size: 100, IncludeVersions: true})
	require.NoError(f.t, err)
	rejections, err := store.DecodeRejections(result.Hits.Hits)
	require.NoError(f.t, err)
	return rejections
}

const (
	// partition is high enough for a float64 to round its keys and sequences.
	partition = 9
	base      = partition << 51
	instance  = base + 1
	day       = 24 * 60 * 60 * 1000
)

var owner = zeebesim.InstanceFields{ProcessInstanceKey: instance, ProcessDefinitionKey: 1, BpmnProcessID: "process"}

// newEvent returns the nth record of a stream, at position 10n.
func newEvent(n int64, valueType, intent string, value any) zeebesim.Record {
	return zeebesim.Record{
		PartitionID: partition, Position: 10 * n, Sequence: base + n, Key: base + n, Timestamp: 1711612800000 + n,
		RecordType: "EVENT", ValueType: valueType, Intent: intent, BrokerVersion: "8.7.0", Value: value,
	}
}

func newNamedVariable(n int64, name, value string) zeebesim.Record {
	return newEvent(n, "VARIABLE", "CREATED", zeebesim.VariableValue{InstanceFields: owner, ScopeKey: instance, Name: name, Value: value})
}

func newVariable(n int64) zeebesim.Record {
	return newNamedVariable(n, "v"+strconv.FormatInt(n, 10), "1")
}

func newVariables(numbers ...int64) (records []zeebesim.Record) {
	for _, n := range numbers {
		records = append(records, newVariable(n))
	}
	return records
}

func newVariablesUpTo(last int64) (records []zeebesim.Record) {
	for n := range last {
		records = append(records, newVariable(n+1))
	}
	return records
}

// resetExporter makes the exporter create its indices again.
func (f *fixture) resetExporter() {
	isLenient := f.exporter != nil && f.exporter.Lenient
	f.exporter = zeebesim.NewExporter(f.direct, f.Source.Prefix)
	f.exporter.SingleShard, f.exporter.Lenient = true, isLenient
}
