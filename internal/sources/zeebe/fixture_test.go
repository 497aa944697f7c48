package zeebe_test

import (
	"encoding/json/jsontext"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
)

// fixture is an exporter's indices on the real cluster, and a clock that only the test moves.
type fixture struct {
	client   *elastic.Client
	exporter *zeebesim.Exporter
	prefix   string
	now      time.Time
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	prefix := testutil.NewIndexPrefix(t)
	client := newClient(t, testutil.ClusterURL(t))
	exporter := zeebesim.NewExporter(client, prefix)
	exporter.SingleShard = true
	return &fixture{client: client, exporter: exporter, prefix: prefix, now: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)}
}

func newClient(t *testing.T, url string) *elastic.Client {
	client, err := elastic.New(elastic.Options{URL: url, Timeout: 2 * time.Minute})
	require.NoError(t, err)
	return client
}

func (f *fixture) exportRecords(t *testing.T, records ...zeebesim.Record) {
	t.Helper()
	require.NoError(t, f.exporter.Export(t.Context(), records))
	require.NoError(t, f.exporter.Refresh(t.Context()))
}

func (f *fixture) newSource(batchSize int) *zeebe.Source {
	return zeebe.NewSource(f.client, zeebe.Options{Prefix: f.prefix, BatchSize: batchSize, Now: func() time.Time { return f.now }})
}

// reader follows one partition as the importer does.
type reader struct {
	source   *zeebe.Source
	progress zeebe.Progress
}

func newReader(source *zeebe.Source, partition int) *reader {
	return &reader{source, zeebe.NewProgress(partition, nil)}
}

// readResult is what several batches returned.
type readResult struct {
	pages   []zeebe.Page
	records int64
}

func (r *reader) readUntilCaughtUp(t *testing.T, isFinal bool) (found readResult) {
	t.Helper()
	for range 1000 {
		batch, err := r.source.ReadBatch(t.Context(), r.progress, isFinal)
		require.NoError(t, err)
		r.progress = batch.Next
		found.pages, found.records = append(found.pages, batch.Pages...), found.records+batch.RecordCount
		if batch.CaughtUp {
			return found
		}
	}
	require.FailNow(t, "the reader never caught up")
	return found
}

func (r *reader) getCursor(valueType record.ValueType) zeebe.Cursor {
	return r.progress.Cursors[slices.Index(record.ValueTypes, valueType)]
}

// listPositions lists each position found once, in order.
func (h readResult) listPositions(t *testing.T) []int64 {
	seen := map[int64]bool{}
	for _, page := range h.pages {
		for _, hit := range page.Hits {
			record, err := record.Decode(hit.Source)
			require.NoError(t, err)
			seen[record.Position] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

func projectPages(t *testing.T, pages []zeebe.Page) reference.Documents {
	var fold projection.DocumentSet
	for _, page := range pages {
		for _, hit := range page.Hits {
			require.NoError(t, projection.Projector{}.Project(page.Type, hit.Source, fold.Add))
		}
	}
	projection.ApplyTaskEvents(fold.ListTaskEvents(), fold.ListTasks())
	documents := reference.Documents{}
	for _, folded := range fold.Entries {
		source, err := projection.Encode(folded.Document)
		require.NoError(t, err)
		kind := string(folded.Head().Kind)
		documents[kind] = append(documents[kind], jsontext.Value(source))
	}
	return documents
}

// partition is high enough for its sequences to be rounded by a float64.
const partition = 9

func toSequence(n int64) int64 { return partition<<51 + n }

// newVariableRecord returns the nth record of a stream, at position 10n.
func newVariableRecord(n int64) zeebesim.Record {
	return zeebesim.Record{
		PartitionID: partition, Position: 10 * n, Sequence: toSequence(n), Key: n, Timestamp: 1711612800000 + n,
		RecordType: "EVENT", ValueType: "VARIABLE", Intent: "CREATED", BrokerVersion: "8.7.0",
		Value: zeebesim.VariableValue{Name: "n", Value: "1"},
	}
}

func newVariableRecords(first, last int64) (records []zeebesim.Record) {
	for n := first; n <= last; n++ {
		records = append(records, newVariableRecord(n))
	}
	return records
}
