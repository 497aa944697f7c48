package zeebe_test

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

// generateElementRecords returns more records than a window needs to be read as sort values, some with unusual values.
func generateElementRecords(t *testing.T) (records []zeebesim.Record) {
	broker, err := zeebesim.NewBroker(zeebesim.Options{Seed: 1, Version: "8.9.0", Partitions: []int{partition}, Tenants: []string{"a", "b"}})
	require.NoError(t, err)
	for _, exported := range broker.RunInstances(60) {
		value, isElement := exported.Value.(zeebesim.ProcessInstanceValue)
		if !isElement {
			continue
		}
		switch {
		case value.BpmnElementType == "PROCESS":
			value.Tags, value.BusinessID = []string{"z", "a"}, new(fmt.Sprint("order-", value.ProcessInstanceKey))
		case len(records)%50 == 3:
			value.Tags, value.BusinessID = []string{"element"}, new("element")
		case len(records)%50 == 0:
			value.TenantID = ""
		case len(records)%50 == 1:
			value.ElementID = "größe \"😀\"\\\n\u2028"
		case len(records)%50 == 2:
			value.Version, exported.Timestamp = 0, exported.Timestamp+1
		}
		exported.Value = value
		records = append(records, exported)
	}
	require.Greater(t, len(records), 1000)
	return records
}

func countPartialRecords(pages []zeebe.Page) (count int) {
	for _, page := range pages {
		for _, hit := range page.Hits {
			if !bytes.Contains(hit.Source, []byte("brokerVersion")) {
				count++
			}
		}
	}
	return count
}

func listSortedDocuments(t *testing.T, pages []zeebe.Page) (sources []string) {
	for _, documents := range projectPages(t, pages) {
		for _, source := range documents {
			sources = append(sources, string(source))
		}
	}
	slices.Sort(sources)
	return sources
}

func TestReadBatch_SortValuesProduceTheSameDocumentsAsSources(t *testing.T) {
	t.Parallel()
	records := generateElementRecords(t)
	for name, test := range map[string]struct {
		prepare        func(*testing.T, *fixture)
		usesSortValues bool
	}{
		"exporter's mapping": {prepare: func(*testing.T, *fixture) {}, usesSortValues: true},
		"unmapped values":    {prepare: func(_ *testing.T, f *fixture) { f.exporter.Lenient = true }},
		"text fields": {prepare: func(t *testing.T, f *fixture) {
			body := fmt.Sprintf(`{"aliases":{%q:{}},"mappings":{"properties":{"recordType":{"type":"keyword"},"intent":{"type":"keyword"}}}}`, f.exporter.AliasName("PROCESS_INSTANCE"))
			require.NoError(t, f.client.Do(t.Context(), esapi.IndicesCreateRequest{Index: f.exporter.IndexName(records[0]), Body: strings.NewReader(body)}, nil))
		}},
		"records in two indices": {usesSortValues: true, prepare: func(t *testing.T, f *fixture) {
			repeated := slices.Clone(records[:100])
			for i := range repeated {
				repeated[i].IndexVersion = "8.9.1"
			}
			f.exportRecords(t, repeated...)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			test.prepare(t, f)
			f.exportRecords(t, records...)
			source := f.newSource(0)
			imported := newReader(source, partition).readUntilCaughtUp(t, true)
			replayed, err := source.ReplayBatch(t.Context(), partition, zeebe.PadPositions(nil), slices.Repeat([]int64{math.MaxInt32}, len(record.ValueTypes)))
			require.NoError(t, err)
			require.True(t, replayed.CaughtUp)

			assert.Equal(t, test.usesSortValues, countPartialRecords(imported.pages) > 0)
			assert.Zero(t, countPartialRecords(replayed.Pages), "a verification reads the sources")
			assert.Equal(t, readResult{pages: replayed.Pages}.listPositions(t), imported.listPositions(t))
			assert.Equal(t, listSortedDocuments(t, replayed.Pages), listSortedDocuments(t, imported.pages))
		})
	}
}

func TestReadBatch_InvalidElementRecordKeepsItsSource(t *testing.T) {
	f := newFixture(t)
	records := generateElementRecords(t)
	invalid := &records[slices.IndexFunc(records, func(exported zeebesim.Record) bool { return exported.Intent == "SEQUENCE_FLOW_TAKEN" })]
	invalid.Key = -1
	f.exportRecords(t, records...)
	pages := newReader(f.newSource(0), partition).readUntilCaughtUp(t, true).pages
	require.Positive(t, countPartialRecords(pages))
	hits := pages[0].Hits
	index := slices.IndexFunc(hits, func(hit zeebe.Hit) bool { return hit.ID == fmt.Sprint(partition, "-", invalid.Position) })
	require.GreaterOrEqual(t, index, 0)
	assert.Contains(t, string(hits[index].Source), "brokerVersion")
}

// A window with a long list of indices is a multi-search, which reports an unsortable field as the failure of a shard.
func TestReadBatch_ShardThatCannotSortIsReadAsSources(t *testing.T) {
	f := newFixture(t)
	records := generateElementRecords(t)
	f.exportRecords(t, records...)
	client, proxy := testutil.NewProxiedClient(t)
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if !bytes.Contains(request.Body, []byte("value.elementId")) {
			return faultproxy.Pass()
		}
		return faultproxy.Respond(http.StatusOK, `{"_shards":{"total":2,"successful":1,"failed":1,"failures":[{"reason":{"type":"illegal_argument_exception"}}]}}`)
	})
	found := newReader(zeebe.NewSource(client, zeebe.Options{Prefix: f.prefix}), partition).readUntilCaughtUp(t, true)
	assert.EqualValues(t, len(records), found.records)
	assert.Zero(t, countPartialRecords(found.pages))
}
