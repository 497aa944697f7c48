package status_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/model"
)

var variableStream = slices.Index(record.ValueTypes, record.Variable)

// newVariables returns a stream of partition 4, whose sequences pass 2^53, with one record for each number.
func newVariables(at time.Time, numbers ...int64) (records []zeebesim.Record) {
	for _, number := range numbers {
		records = append(records, zeebesim.Record{
			PartitionID: 4, Position: 10 * number, Sequence: 4<<51 + number, Key: number, Timestamp: at.UnixMilli(),
			RecordType: "EVENT", ValueType: "VARIABLE", Intent: "CREATED", BrokerVersion: "8.5.0", Value: zeebesim.VariableValue{Name: "a", Value: "1"},
		})
	}
	return records
}

func TestReport_EmptySourceBacklogGapAndRecreatedBroker(t *testing.T) {
	f := newFixture(t)
	report := f.readReport()
	assert.Contains(t, joinProblems(report, status.ProblemEmptySource), f.SourcePrefix)
	assert.Contains(t, joinProblems(report, status.ProblemSchema), "tidemark migrate")
	assert.Len(t, report.Problems, 2)
	assert.Equal(t, model.StateStopped, report.Import.State)

	now := time.Now()
	day := func(ago int) time.Time { return now.Add(time.Duration(-ago) * 24 * time.Hour) }
	first, second, third := newVariables(day(3), 1, 2), newVariables(day(2), 3, 7), newVariables(day(1), 8, 9)
	f.ExportRecords(slices.Concat(first, second))
	partition := f.readReport().Import.Partitions[0]
	assert.Equal(t, 4, partition.ID)
	assert.EqualValues(t, 4, partition.Records)
	assert.InDelta(t, 3*24*3600, partition.Seconds, 300)
	assert.Equal(t, "position", partition.Streams[variableStream].QueryMode)

	require.NoError(t, f.Store.Schema.Migrate(t.Context()))
	f.advanceCursors(4)
	require.NoError(t, f.Store.Rejections.Add(t.Context(), []store.Rejection{{Job: model.JobImport, SourceID: "4-1", Reason: "odd"}}))
	report = f.readReport()
	assert.Equal(t, status.Backlog{}, *report.Import.Partitions[0].Backlog)
	assert.Contains(t, joinProblems(report, status.ProblemGap), "4-variable is missing 3 records")
	assert.Contains(t, joinProblems(report, status.ProblemRejected), "1 record is rejected")
	assert.Contains(t, joinProblems(report, status.ProblemImportStopped), "1 partition (4): start `tidemark run`")
	assert.Len(t, report.Problems, 3)
	encoded, err := jsoncodec.Marshal(report)
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"position":"70","sequence":"9007199254740999","queryMode":"sequence"`)
	assert.Regexp(t, `4 +variable +70 +9007199254740999 +sequence +0 +0 +3 records open, 0 lost`, report.FormatTable())

	needed := func() (flags []bool) {
		for _, index := range f.readReport().SourceIndices {
			flags = append(flags, index.Needed)
		}
		return flags
	}
	assert.Equal(t, []bool{false, true}, needed(), "the exporter still writes to the newest index")
	assert.Contains(t, report.FormatTable(), "Optimize, may:\n  "+f.Exporter.IndexName(first[0])+"\n")
	f.ExportRecords(third)
	assert.Equal(t, []bool{false, false, true}, needed())
	f.ExportRecords(newVariables(day(2), 5))
	assert.True(t, needed()[1], "a late record is behind the cursor")

	f.clockOffset = zeebe.LateRecordTimeout
	assert.Contains(t, f.readReport().FormatTable(), "0 records open, 3 lost")

	f.ExportRecords(newVariables(day(0), 1))
	report = f.readReport()
	assert.Regexp(t, "partition 4.*tidemark.indexPrefix", joinProblems(report, status.ProblemBrokerRecreated))
	assert.Empty(t, report.SourceIndices)
}

func TestReport_LargeBacklogIsLowerBound(t *testing.T) {
	f := newFixture(t)
	f.Exporter.SingleShard = true
	f.ExportRecords(newVariables(time.Now().Add(-time.Hour), 1, 2, 3, 4, 5))
	f.reader.BacklogCountLimit = 2
	backlog := f.readReport().Import.Partitions[0].Backlog
	assert.EqualValues(t, 5, backlog.Records)
	assert.False(t, backlog.AtLeast)

	proxy := f.StartProxy()
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if body := string(request.Body); strings.Contains(body, `"oldest"`) && !strings.Contains(body, "terminate_after") {
			return faultproxy.Respond(http.StatusGatewayTimeout, "{}")
		}
		return faultproxy.Pass()
	})
	slow, err := elastic.New(elastic.Options{URL: proxy.URL})
	require.NoError(t, err)
	f.reader.Source = zeebe.NewSource(slow, f.reader.Source.Options)
	report := f.readReport()
	assert.Empty(t, joinProblems(report, status.ProblemUnreachable))
	assert.True(t, report.Import.Partitions[0].AtLeast)
	assert.Regexp(t, `4 +variable .* 2\+ +3\d{3}\+`, report.FormatTable())
}

func TestReport_HungClusterAffectsOnlyItsPart(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.Store.Schema.Migrate(t.Context()))
	f.ExportRecords(newVariables(time.Now(), 1, 2))
	f.advanceCursors(4)
	proxy := f.StartProxy()
	proxy.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.Hang() })
	hanging, err := elastic.New(elastic.Options{URL: proxy.URL, Timeout: 200 * time.Millisecond})
	require.NoError(t, err)

	withoutSource := *f.reader
	withoutSource.Source = zeebe.NewSource(hanging, f.reader.Source.Options)
	report := withoutSource.ReadReport(t.Context())
	assert.Contains(t, joinProblems(report, status.ProblemUnreachable), "the source cluster at "+proxy.URL)
	assert.Equal(t, status.ProblemImportStopped, report.Problems[1].Kind)
	assert.Len(t, report.Problems, 2)
	assert.Nil(t, report.Import.Partitions[0].Backlog)
	assert.Regexp(t, `4 +variable +20 +\d+ +sequence +\? +\?`, report.FormatTable())

	withoutTarget := *f.reader
	withoutTarget.Config.Target.URL = proxy.URL
	withoutTarget.Store = store.New(hanging, store.Options{Prefix: f.Store.Prefix})
	report = withoutTarget.ReadReport(t.Context())
	assert.Contains(t, joinProblems(report, status.ProblemUnreachable), "the target cluster at "+proxy.URL)
	assert.Nil(t, report.Rejected)
	assert.Nil(t, report.Import.Partitions[0].Backlog)
}

func TestReport_ExporterSettings(t *testing.T) {
	ofType := func(valueType string) func(zeebesim.Record) bool {
		return func(r zeebesim.Record) bool { return r.ValueType == valueType }
	}
	for name, c := range map[string]struct {
		version string
		dropped func(zeebesim.Record) bool
		setting string
	}{
		"everything":   {"8.10.0", ofType(""), ""},
		"no forms":     {"8.8.0", ofType("FORM"), "includeEnabledRecords"},
		"no jobs":      {"8.7.0", ofType("JOB"), "set index.job to true"},
		"no incidents": {"8.7.0", ofType("INCIDENT"), "set index.incident to true"},
		"no variables": {"8.7.0", ofType("VARIABLE"), "set index.variable to true"},
		"no instances": {"8.7.0", ofType("PROCESS_INSTANCE"), "set index.processInstance to true"},
		"optimize": {"8.10.0", func(r zeebesim.Record) bool {
			return r.ValueType != "PROCESS_INSTANCE" || !slices.Contains([]string{"ELEMENT_ACTIVATING", "ELEMENT_COMPLETED"}, r.Intent)
		}, "index.optimizeModeEnabled"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			records := slices.DeleteFunc(f.NewBroker(zeebesim.Options{Seed: 1, Version: "8.8.0", Incidents: true}).RunInstances(40), func(r zeebesim.Record) bool {
				return c.dropped(r) || r.ValueType == "PROCESS"
			})
			for i := range records {
				records[i].BrokerVersion = c.version
			}
			f.ExportRecords(records)
			if found := joinProblems(f.readReport(), status.ProblemExporter); c.setting == "" {
				assert.Empty(t, found)
			} else {
				assert.Contains(t, found, c.setting)
			}
		})
	}
}

func TestReport_DefaultExporterSettingsOf810(t *testing.T) {
	f := newFixture(t)
	f.ExportRecords(f.NewBroker(zeebesim.Options{Seed: 1, Version: "8.10.0", DefaultFilter: true}).RunInstances(10))
	found := joinProblems(f.readReport(), status.ProblemExporter)
	for _, setting := range []string{"index.optimizeModeEnabled", "index.job", "includeEnabledRecords"} {
		assert.Contains(t, found, setting)
	}
}

func TestReport_RealBrokerLogHasNoProblem(t *testing.T) {
	path := testutil.SharedData(t, "zeebe/zeebe-chaos-1.2.0-full-log.ndjson")
	f := newFixture(t)
	log, err := os.ReadFile(path)
	require.NoError(t, err)
	f.Exporter.Lenient = true
	require.NoError(t, testutil.ExportNDJSON(t.Context(), f.Exporter, log))
	require.NoError(t, f.Exporter.Refresh(t.Context()))
	report := f.readReport()
	assert.Positive(t, report.Import.Partitions[0].Records)
	assert.Equal(t, status.ProblemSchema, report.Problems[0].Kind)
	assert.Equal(t, status.ProblemImportStopped, report.Problems[1].Kind)
	assert.Len(t, report.Problems, 2)
}

func TestFormatTable_StripsControlCharacters(t *testing.T) {
	report := status.Report{Problems: []status.Problem{{Message: fmt.Sprintf("a%c[2Jb\nc", 27)}}}
	assert.Contains(t, report.FormatTable(), "a [2Jb c")
}
