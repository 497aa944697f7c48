package archiver

import (
	"bytes"
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/model"
)

const partition = 9

var isInstance = elastic.Term("kind", projection.KindProcessInstance)

// endTime is a Thursday.
var endTime = parseTime("2024-03-28T08:00:00Z")

func parseTime(text string) time.Time { return projection.ParseInstant(text).Time() }

// fixture is an installation in the test cluster. Only archiver and proxiedClient connect through proxy.
type fixture struct {
	archiver              *Archiver
	client, proxiedClient *elastic.Client
	t                     *testing.T
	direct                *store.Store
	proxy                 *faultproxy.Proxy
	now                   time.Time
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	options := store.Options{Prefix: testutil.NewIndexPrefix(t)}
	newClient := func(url string) *elastic.Client {
		client, err := elastic.New(elastic.Options{URL: url, Timeout: 2 * time.Minute})
		require.NoError(t, err)
		return client
	}
	proxy := testutil.StartProxy(t)
	f := &fixture{t: t, client: newClient(testutil.ClusterURL(t)), proxiedClient: newClient(proxy.URL), proxy: proxy, now: endTime.Add(2 * time.Hour)}
	f.direct = store.New(f.client, options)
	f.archiver = &Archiver{Store: store.New(f.proxiedClient, options), WaitPeriod: "1h", Rollover: "1d", Now: func() time.Time { return f.now }}
	require.NoError(t, f.direct.Schema.Migrate(t.Context()))
	return f
}

func newHeader(kind projection.Kind, id, instanceID string) projection.Header {
	return projection.Header{Kind: kind, ID: id, TenantID: projection.DefaultTenant, PartitionID: partition, ProcessInstanceID: instanceID}
}

func newActiveInstance(id string) *projection.ProcessInstance {
	instance := &projection.ProcessInstance{Header: newHeader(projection.KindProcessInstance, id, id)}
	instance.State, instance.FieldVersions.Lifecycle.Position = projection.StateActive, 1
	return instance
}

// newCompletedInstance returns an instance without an end position, like one that was copied from Tasklist.
func newCompletedInstance(id string, end time.Time) *projection.ProcessInstance {
	instance := newActiveInstance(id)
	instance.State, instance.EndDate, instance.FieldVersions.Lifecycle.Position = projection.StateCompleted, new(projection.Instant(end.UnixMilli())), 2
	return instance
}

func newVariable(instanceID, name, value string, position int64) *projection.Variable {
	return &projection.Variable{
		Header: newHeader(projection.KindVariable, instanceID+"-"+name, instanceID), Name: name,
		VariableValue: projection.Projector{}.NewVariableValue(value), FieldVersion: projection.FieldVersion{Position: position},
	}
}

func generateDocuments(count int, document func(id string) projection.Document) (documents []projection.Document) {
	for i := range count {
		documents = append(documents, document(strconv.Itoa(i+1)))
	}
	return documents
}

func (f *fixture) encodeDocuments(documents ...projection.Document) *store.EncodedDocuments {
	var set projection.DocumentSet
	for _, document := range documents {
		set.Add(document, true)
	}
	encoded, err := store.EncodeDocuments(&set)
	require.NoError(f.t, err)
	return encoded
}

// importDocuments writes documents like the importer, without a refresh.
func (f *fixture) importDocuments(documents ...projection.Document) {
	written, err := f.direct.Documents.Put(f.t.Context(), f.encodeDocuments(documents...))
	require.NoError(f.t, err)
	require.Empty(f.t, written.Invalid)
}

// writeToLive simulates an importer that resolved the index of the instance just before it was archived.
func (f *fixture) writeToLive(documents ...projection.Document) {
	var writes []store.Write
	for _, document := range documents {
		source, err := projection.Encode(document)
		require.NoError(f.t, err)
		writes = append(writes, store.Write{Alias: f.direct.Aliases.Live(), ID: document.Head().StoredID(), Source: source})
	}
	_, err := f.direct.Writer.Write(f.t.Context(), writes, projection.MergeSources)
	require.NoError(f.t, err)
}

func newRequest(partition int, checkpoint string) batch.Request {
	return batch.Request{
		FetchInput: model.FetchInput{Source: model.SourceID{Partition: partition}, Checkpoint: checkpoint},
		WithSlot:   func(_ context.Context, read func() error) error { return read() },
	}
}

// drainSource runs the four batch steps until source has caught up or a step fails.
func drainSource(ctx context.Context, source batch.Source, partition int) (totals model.Counts, err error) {
	checkpoint := ""
	for {
		fetched, err := source.Fetch(ctx, newRequest(partition, checkpoint))
		if err != nil || fetched.Metadata().Empty {
			return totals, err
		}
		counts, err := processBatch(ctx, fetched)
		totals.Add(counts)
		if err != nil {
			return totals, err
		}
		checkpoint = fetched.Metadata().Checkpoint
		if fetched.Metadata().CaughtUp {
			return totals, nil
		}
	}
}

func processBatch(ctx context.Context, fetched batch.Batch) (model.Counts, error) {
	totals := model.Counts{Batches: 1}
	for _, step := range []func(context.Context) (model.Counts, error){fetched.Transform, fetched.Write, fetched.Save} {
		counts, err := step(ctx)
		if err != nil {
			return totals, err
		}
		totals.Add(counts)
	}
	return totals, nil
}

func (f *fixture) tryArchive() (model.Counts, error) {
	return drainSource(f.t.Context(), f.archiver, partition)
}

func (f *fixture) mustArchive() model.Counts {
	f.t.Helper()
	totals, err := f.tryArchive()
	require.NoError(f.t, err)
	return totals
}

// searchDocuments searches the live index and the archive without a refresh.
func (f *fixture) searchDocuments(query elastic.Query) []elastic.Hit {
	found, err := f.client.Search(f.t.Context(), elastic.Search{
		Indices: []string{f.direct.Aliases.Live(), f.direct.Aliases.Archive()}, IgnoreMissing: true, Query: query, Size: 1000,
	})
	require.NoError(f.t, err)
	return found.Hits.Hits
}

// locateDocuments maps each searchable _id to its space-separated locations: "live" or the day of a dated index.
func (f *fixture) locateDocuments() map[string]string {
	locations := map[string]string{}
	for _, hit := range f.searchDocuments(elastic.MatchAll()) {
		location := "live"
		if day, isDated := store.ParseArchiveDay(hit.Index); isDated {
			location = day.Format(time.DateOnly)
		}
		locations[hit.ID] = strings.TrimSpace(locations[hit.ID] + " " + location)
	}
	return locations
}

func (f *fixture) refreshIndices() { require.NoError(f.t, f.direct.Refresh(f.t.Context())) }

func (f *fixture) countDocuments(alias string) int64 {
	count, err := f.client.Count(f.t.Context(), alias, elastic.MatchAll())
	require.NoError(f.t, err)
	return count
}

// getSingleCopy requires that exactly one copy of the document id is searchable, and returns it.
func getSingleCopy[Document any](f *fixture, id string) (document Document) {
	f.t.Helper()
	hits := f.searchDocuments(elastic.IDs(id))
	require.Len(f.t, hits, 1)
	require.NoError(f.t, jsoncodec.Unmarshal(hits[0].Source, &document))
	return document
}

func isBulkRequest(r faultproxy.Request, action elastic.Action) bool {
	return strings.HasSuffix(r.Path, "_bulk") && !strings.Contains(r.Path, "-meta") && bytes.HasPrefix(r.Body, []byte(`{"`+action))
}

// beforeFirstDelete calls action between the first copy and the corresponding deletion.
func (f *fixture) beforeFirstDelete(action func()) {
	once := sync.OnceFunc(action)
	f.proxy.SetHook(func(r faultproxy.Request) faultproxy.Action {
		if isBulkRequest(r, elastic.Delete) {
			once()
		}
		return faultproxy.Pass()
	})
}
