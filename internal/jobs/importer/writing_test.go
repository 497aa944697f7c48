package importer_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
	"github.com/tidemark-project/tidemark/model"
)

func respondWithFailedItem(status int, cause string) faultproxy.Action {
	return faultproxy.Respond(http.StatusOK, fmt.Sprintf(`{"errors":true,"items":[{"create":{"status":%d,"error":{"type":%q,"reason":"injected"}}}]}`, status, cause))
}

func (f *fixture) blockWrites(blocked bool) {
	body := strings.NewReader(fmt.Sprintf(`{"index.blocks.write":%t}`, blocked))
	require.NoError(f.t, f.direct.Do(f.t.Context(), esapi.IndicesPutSettingsRequest{Index: []string{f.Store.Aliases.Live()}, Body: body}, nil))
}

func TestImport_RetriesFailedBulkItems(t *testing.T) {
	f := newFixture(t)
	for n, action := range []faultproxy.Action{respondWithFailedItem(429, "es_rejected_execution_exception"), respondWithFailedItem(503, "unavailable_shards_exception")} {
		f.exportRecords(newVariable(int64(n + 1)))
		f.proxy.SetHook(faultproxy.ApplyToFirst(2, "_bulk", action))
		assert.EqualValues(t, 1, f.importAll().Written)
	}

	f.exportRecords(newVariable(3))
	f.blockWrites(true)
	_, err := f.importPartition(partition)
	require.ErrorContains(t, err, "cluster_block_exception")
	assert.EqualValues(t, 20, f.loadCursor(partition, record.Variable).Position)
	f.blockWrites(false)
	f.importAll()
	f.requireVariables(newVariablesUpTo(3)...)
	assert.Empty(t, f.listRejections())
}

func TestImport_RejectsInvalidRecord(t *testing.T) {
	f := newFixture(t)
	f.exporter.Lenient = true
	undecodable := newEvent(1, "VARIABLE", "CREATED", map[string]string{"scopeKey": "not a number"})
	f.exportRecords(undecodable, newVariable(2))
	f.proxy.SetHook(func(r faultproxy.Request) faultproxy.Action {
		return faultproxy.Action{DropRequest: strings.Contains(string(r.Body), "rejectedAt")}
	})
	_, err := f.importPartition(partition)
	require.Error(t, err)
	assert.Zero(t, f.loadCursor(partition, record.Variable).Position, "the cursor waits for the rejection to be stored")
	f.proxy.SetHook(nil)
	assert.EqualValues(t, 1, f.importAll().Rejected)

	f.exportRecords(newVariable(3))
	f.proxy.SetHook(faultproxy.ApplyToFirst(1, "_bulk", respondWithFailedItem(400, "mapper_parsing_exception")))
	assert.EqualValues(t, 1, f.importAll().Rejected)
	f.exportRecords(newVariable(4))
	f.importAll()
	f.requireVariables(newVariables(2, 4)...)
	assert.Empty(t, f.runSource(f.NewVerifySource(), model.SourceOptions{}).Differences, "a rejected record is no difference")

	failing, err := f.RetryRejections(t.Context(), f.listRejections())
	require.NoError(t, err)
	require.Len(t, failing, 1)
	assert.Contains(t, failing[0].Record, `"scopeKey":"not a number"`)
	assert.NotEmpty(t, failing[0].Reason)
	f.exportRecords(newVariable(1))
	failing, err = f.RetryRejections(t.Context(), failing)
	require.NoError(t, err)
	assert.Empty(t, failing)
	f.requireVariables(newVariablesUpTo(4)...)
}

func TestImport_RejectsDeeplyNestedRecord(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(newVariable(1), newVariable(2), newVariable(3))
	plain, err := jsoncodec.Marshal(newVariable(2))
	require.NoError(t, err)
	deep := `"deep":` + strings.Repeat(`{"_source":`, 20_000) + "1" + strings.Repeat("}", 20_000)
	source := strings.Replace(string(plain), `"value":{`, `"value":{`+deep+",", 1)
	// Newer clusters refuse to store it.
	f.proxy.SetHook(func(faultproxy.Request) faultproxy.Action {
		return faultproxy.Action{After: func(response *faultproxy.Response) {
			response.Body = bytes.ReplaceAll(response.Body, plain, []byte(source))
		}}
	})

	assert.EqualValues(t, 1, f.importAll().Rejected)
	f.requireVariables(newVariables(1, 3)...)
	rejections := f.listRejections()
	require.Len(t, rejections, 1)
	assert.True(t, rejections[0].Record == source)
	assert.Contains(t, rejections[0].Reason, "depth")
}

func TestImport_VariableEdgeCases(t *testing.T) {
	f := newFixture(t)
	long := strings.Repeat("n", 8<<10)
	expected := map[string]string{
		"null": "null", "empty": "", "huge": strings.Repeat("7", 4<<20), long + "a": "1", long + "b": "2",
		"wide": strings.Repeat("😀", projection.MaxPreviewLength+1), "migrated": `"kept"`,
	}
	var records []zeebesim.Record
	for name, value := range expected {
		records = append(records, newNamedVariable(int64(len(records)+1), name, value))
	}
	migration := newNamedVariable(int64(len(records)+1), "migrated", "")
	migration.Intent = "MIGRATED"
	f.exportRecords(append(records, migration)...)
	assert.Zero(t, f.importAll().Rejected)

	actual := readDocuments[projection.Variable](f, projection.KindVariable)
	require.Len(t, actual, len(expected))
	for _, document := range actual {
		assert.True(t, expected[document.Name] == document.FullText(), "the value of %.20s", document.Name)
		assert.True(t, strings.HasPrefix(document.FullText(), document.Value), "the preview of %.20s", document.Name)
		assert.LessOrEqual(t, utf8.RuneCountInString(document.Value), projection.MaxPreviewLength)
	}
}

func newTaskEvent(n, key int64, intent, dueDate string) zeebesim.Record {
	record := newEvent(n, "USER_TASK", intent, zeebesim.UserTaskValue{
		TaskFields: zeebesim.TaskFields{InstanceFields: owner, ElementID: "review", ElementInstanceKey: key - 1}, UserTaskKey: key, DueDate: dueDate, Assignee: "ada",
	})
	record.Key = key
	return record
}

func TestImport_DateFormats(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(newTaskEvent(1, 11, "CREATED", "2024-07-01T12:30+02:00"), newTaskEvent(2, 21, "CREATED", "2024-07-01T12:30:00+02:00[Europe/Berlin]"), newTaskEvent(3, 31, "CREATED", "soon"))
	assert.Zero(t, f.importAll().Rejected)
	var due []string
	for _, document := range readDocuments[reference.Task](f, projection.KindTask) {
		assert.Equal(t, "CREATED", document.State)
		due = append(due, document.DueDate.Format(time.RFC3339))
	}
	assert.ElementsMatch(t, []string{"2024-07-01T10:30:00Z", "2024-07-01T10:30:00Z", time.Time{}.Format(time.RFC3339)}, due)
}

func TestImport_TaskEventsOutOfOrder(t *testing.T) {
	f := newFixture(t)
	for _, record := range []zeebesim.Record{newTaskEvent(2, 11, "COMPLETED", ""), newTaskEvent(1, 11, "CREATED", ""), newTaskEvent(3, 11, "CREATED", "")} {
		f.exportRecords(record)
		f.importAll()
		tasks := readDocuments[reference.Task](f, projection.KindTask)
		require.Len(t, tasks, 1)
		assert.Equal(t, "COMPLETED", tasks[0].State)
		assert.Equal(t, "review", tasks[0].FlowNodeBpmnID)
	}
}

func TestImport_TasksBeforeDefinitionsInTwoTenants(t *testing.T) {
	f := newFixture(t)
	broker := f.newBroker(zeebesim.Options{Seed: 4, Tenants: []string{"north", "south"}})
	records := broker.RunInstances(12)
	f.exportRecords(slices.DeleteFunc(slices.Clone(records), func(r zeebesim.Record) bool { return r.ValueType == "PROCESS" || r.ValueType == "FORM" })...)
	f.importAll()
	f.exportRecords(records...)
	f.importAll()
	f.requireImported(broker)
	var tenants []string
	for _, document := range readDocuments[reference.Task](f, projection.KindTask) {
		tenants = append(tenants, document.TenantID)
	}
	assert.Subset(t, tenants, []string{"north", "south"})
}

func TestImport_LargeVariablesAnd413(t *testing.T) {
	f := newFixture(t)
	const large, small = 40, 3000
	records := newVariablesUpTo(large + small)
	for i := range large {
		records[i] = newNamedVariable(int64(i+1), fmt.Sprint("large", i), strings.Repeat("7", 1<<20))
	}
	f.exportRecords(records...)
	var rejectedCount, searches atomic.Int64
	f.proxy.SetHook(func(r faultproxy.Request) faultproxy.Action {
		if len(r.Body) > 3<<20 {
			rejectedCount.Add(1)
			return faultproxy.Respond(http.StatusRequestEntityTooLarge, "")
		}
		if strings.Contains(string(r.Body), "post_filter") {
			searches.Add(1)
		}
		return faultproxy.Pass()
	})
	var totals model.Counts
	for source := f.NewImportSource(); totals.Records < large+small; {
		fetched, err := source.Fetch(t.Context(), newRequest(model.FetchInput{Source: model.SourceID{Partition: partition}}))
		require.NoError(t, err)
		require.False(t, fetched.Metadata().Empty)
		assert.Less(t, fetched.SizeBytes(), 24<<20)
		require.NoError(t, processBatch(t.Context(), fetched, &totals))
	}
	assert.EqualValues(t, large+small, totals.Written)
	assert.Positive(t, rejectedCount.Load())
	assert.Less(t, searches.Load(), int64(20), "the windows widen again")
}

// Every request of an import fails in turn, and the import starts again from what is stored, as after kill -9.
func TestImport_RecoversFromFailureOfAnyRequest(t *testing.T) {
	f := newFixture(t)
	broker := f.newBroker(zeebesim.Options{Seed: 5})
	f.exportRecords(broker.StartInstances(3)...)
	f.importAll()
	for failingRequest, faultInjected := int64(1), true; faultInjected; failingRequest++ {
		f.exportRecords(append(broker.StartInstances(1), broker.AdvanceInstances(2)...)...)
		faultInjected = false
		for _, hang := range []bool{true, false} {
			ctx, cancel := context.WithCancel(t.Context())
			action := []faultproxy.Action{faultproxy.DropRequest(), faultproxy.Respond(http.StatusBadGateway, ""), faultproxy.DropResponse()}[failingRequest%3]
			var seen atomic.Int64
			f.proxy.SetHook(func(r faultproxy.Request) faultproxy.Action {
				switch {
				case seen.Add(1) != failingRequest:
					return faultproxy.Pass()
				case strings.Contains(r.Path, "_bulk"):
					return faultproxy.DropResponse()
				case r.Method == http.MethodGet: // The HTTP client itself repeats a dropped GET.
					return faultproxy.Respond(http.StatusBadGateway, "")
				case hang:
					cancel()
					return faultproxy.Hang()
				}
				return action
			})
			_, err := runUntilCaughtUp(ctx, f.NewImportSource(), 1, model.SourceOptions{})
			cancel()
			require.Equal(t, seen.Load() >= failingRequest, err != nil, "request %d: %v", failingRequest, err)
			faultInjected = faultInjected || err != nil
		}
		f.proxy.SetHook(nil)
		f.importAll()
	}
	f.requireImported(broker)
	assert.Empty(t, f.listRejections())
}

func TestImport_HungRequestTimesOut(t *testing.T) {
	f := newFixture(t)
	shortTimeoutClient, err := elastic.New(elastic.Options{URL: f.proxy.URL, Timeout: 100 * time.Millisecond})
	require.NoError(t, err)
	f.Source = zeebe.NewSource(shortTimeoutClient, f.Source.Options)
	f.proxy.SetHook(faultproxy.ApplyToFirst(1, "_msearch", faultproxy.Hang()))
	_, err = f.importPartition(partition)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}
