package archiver

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/importer"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
	"github.com/tidemark-project/tidemark/model"
)

func (f *fixture) getBacklog() Backlog {
	f.refreshIndices()
	backlog, err := f.archiver.GetBacklog(f.t.Context(), partition)
	require.NoError(f.t, err)
	return backlog
}

func TestRollover_GetPeriod(t *testing.T) {
	for _, test := range []struct{ rollover, time, expectedStart, expectedEnd string }{
		{"1d", "2024-03-01T00:30:00+01:00", "2024-02-29", "2024-03-01"},
		{"1w", "2024-03-31T23:59:59.999Z", "2024-03-25", "2024-04-01"},
		{"1w", "2024-04-01T00:00:00Z", "2024-04-01", "2024-04-08"},
		{"1w", "2025-01-01T12:00:00Z", "2024-12-30", "2025-01-06"},
		{"1M", "2024-01-31T23:00:00Z", "2024-01-01", "2024-02-01"},
	} {
		parsed, err := time.Parse(time.RFC3339, test.time)
		require.NoError(t, err)
		start, end := Rollover(test.rollover).getPeriod(parsed)
		assert.Equal(t, []string{test.expectedStart, test.expectedEnd}, []string{start.Format(time.DateOnly), end.Format(time.DateOnly)}, test.time)
	}
}

func TestArchiver_SelectsDueInstances(t *testing.T) {
	f := newFixture(t)
	f.importDocuments(newCompletedInstance("1", parseTime("2024-02-29T12:00:00Z")))
	for waitPeriod, dueTime := range map[string]string{
		"0s": "2024-02-29T12:00:00Z", "90s": "2024-02-29T12:01:30Z", "1m": "2024-02-29T12:01:00Z", "2H": "2024-02-29T14:00:00Z",
		"1h": "2024-02-29T13:00:00Z", "1d": "2024-03-01T12:00:00Z", "2w": "2024-03-14T12:00:00Z", "1M": "2024-03-29T12:00:00Z",
		"4y": "2028-02-29T12:00:00Z",
	} {
		f.archiver.WaitPeriod, f.now = waitPeriod, parseTime(dueTime).Add(-time.Millisecond)
		assert.Zero(t, f.getBacklog(), waitPeriod)
		f.now = parseTime(dueTime)
		assert.Equal(t, Backlog{1, f.now.Sub(parseTime("2024-02-29T12:00:00Z"))}, f.getBacklog(), waitPeriod)
	}

	f.archiver.WaitPeriod, f.now, f.archiver.Rollover = "1h", endTime, "1w"
	withoutEndDate, otherPartition := newCompletedInstance("3", endTime), newCompletedInstance("4", endTime.AddDate(0, 0, -1))
	withoutEndDate.EndDate, otherPartition.PartitionID = nil, 1
	operation := &projection.Operation{Header: newHeader(projection.KindOperation, "a", "1"), State: projection.StatePending}
	f.importDocuments(newActiveInstance("2"), newVariable("2", "v", "1", 1), withoutEndDate, otherPartition, newCompletedInstance("5", endTime), operation)
	assert.Zero(t, f.mustArchive().Archived, "a pending operation blocks its instance")

	operation.State = projection.StateFailed
	f.importDocuments(operation)
	plan, err := f.archiver.PlanRun(t.Context(), []int{partition})
	require.NoError(t, err)
	assert.Equal(t, []model.PlannedMove{{Index: f.direct.Prefix + "-instances-v1_2024-02-26", Instances: 1}}, plan.Planned)
	assert.EqualValues(t, 1, f.mustArchive().Archived)
	assert.Equal(t, map[string]string{
		"process-instance:1": "2024-02-26", "operation:a": "2024-02-26",
		"process-instance:2": "live", "variable:2-v": "live", "process-instance:3": "live", "process-instance:4": "live", "process-instance:5": "live",
	}, f.locateDocuments())
}

// importFixture extends fixture with a simulated broker and an importer of its records.
type importFixture struct {
	*fixture
	broker   *zeebesim.Broker
	exporter *zeebesim.Exporter
	importer *importer.Importer
}

func (f *fixture) newImportFixture() importFixture {
	broker, err := zeebesim.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{partition}, Start: endTime})
	require.NoError(f.t, err)
	client, prefix := f.client, f.direct.Prefix+"z"
	exporter := zeebesim.NewExporter(client, prefix)
	exporter.SingleShard = true
	return importFixture{f, broker, exporter, &importer.Importer{Store: f.direct, Source: zeebe.NewSource(client, zeebe.Options{Prefix: prefix})}}
}

func (s importFixture) exportRecords(records []zeebesim.Record) {
	require.NoError(s.t, s.exporter.Export(s.t.Context(), records))
	require.NoError(s.t, s.exporter.Refresh(s.t.Context()))
}

func (s importFixture) drainPartitions(source batch.Source) (totals model.Counts) {
	for _, partition := range []int{1, partition} {
		counts, err := drainSource(s.t.Context(), source, partition)
		require.NoError(s.t, err)
		totals.Add(counts)
	}
	return totals
}

func (s importFixture) requireImported() {
	documents, err := reference.ReadDocuments(s.t.Context(), s.client, s.direct.Prefix)
	require.NoError(s.t, err)
	require.Empty(s.t, reference.BuildExpected(s.broker).Diff(documents))
}

func TestArchiver_WaitsForLaggingStreamButNotIdleStream(t *testing.T) {
	s := newFixture(t).newImportFixture()
	s.exportRecords(slices.Concat(s.broker.StartInstances(5), s.broker.FinishInstances()))
	instances := int64(len(reference.BuildExpected(s.broker).ProcessInstances))

	// The search for variable records returns no hits, although the backlog count includes some.
	s.proxy.SetHook(func(r faultproxy.Request) faultproxy.Action {
		if strings.HasPrefix(r.Path, "/"+s.exporter.AliasName("VARIABLE")+"/") {
			return faultproxy.Respond(http.StatusOK, "{}")
		}
		return faultproxy.Pass()
	})
	lagging := &importer.Importer{Store: s.direct, Source: zeebe.NewSource(s.proxiedClient, s.importer.Source.Options)}
	first, err := lagging.NewImportSource().Fetch(t.Context(), newRequest(partition, ""))
	require.NoError(t, err)
	_, err = processBatch(t.Context(), first)
	require.NoError(t, err)
	s.refreshIndices()
	require.Len(t, s.searchDocuments(elastic.And(isInstance, elastic.Exists("endDate"))), int(instances))
	assert.Zero(t, s.mustArchive().Archived)

	s.drainPartitions(s.importer.NewImportSource())
	assert.Equal(t, instances, s.mustArchive().Archived, "the last instance of an idle partition is due too")
	assert.Zero(t, s.countDocuments(s.direct.Aliases.Live()))
	s.requireImported()
}
