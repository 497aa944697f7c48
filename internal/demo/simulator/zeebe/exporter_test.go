package zeebe_test

import (
	"bytes"
	"encoding/json/jsontext"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

func TestExporter_IndexLayoutMatchesZeebe(t *testing.T) {
	client, prefix := testutil.NewClient(t), testutil.NewIndexPrefix(t)
	exporter := zeebesim.NewExporter(client, prefix)
	jobs := slices.DeleteFunc(newBroker(t, zeebesim.Options{Version: "8.1.8", Partitions: []int{9}}).RunInstances(10),
		func(r zeebesim.Record) bool { return r.ValueType != "JOB" })
	require.NoError(t, exporter.Export(t.Context(), jobs))
	require.NoError(t, exporter.Refresh(t.Context()))

	var response struct {
		Shards struct {
			Total int `json:"total"`
		} `json:"_shards"`
		Hits struct {
			Hits []struct {
				elastic.Hit
				Routing string `json:"_routing"`
			} `json:"hits"`
		} `json:"hits"`
	}
	search := esapi.SearchRequest{Index: []string{prefix + "-job"}, Size: new(1000), Sort: []string{"position"}}
	require.NoError(t, client.Do(t.Context(), search, &response))
	require.Len(t, response.Hits.Hits, len(jobs))
	first := response.Hits.Hits[0]
	assert.Equal(t, 3, response.Shards.Total)
	assert.Equal(t, prefix+"_job_8.1.8_2024-03-28", first.Index)
	assert.Equal(t, "9-"+strconv.FormatInt(jobs[0].Position, 10), first.ID)
	assert.Equal(t, "9", first.Routing)

	jobs[0].Sequence = 1
	require.ErrorContains(t, exporter.Export(t.Context(), jobs[:1]), "strict_dynamic_mapping_exception")
	jobs[0].IndexVersion, jobs[0].Value = "8.2.0", jsontext.Value(`{"retries":"many"}`)
	exporter.Lenient, exporter.SingleShard = true, true
	require.NoError(t, exporter.Export(t.Context(), jobs[:1]))
	require.ErrorContains(t, testutil.ExportNDJSON(t.Context(), exporter, []byte("\n{}")), "line 2")
	require.ErrorContains(t, zeebesim.NewExporter(client, prefix+"_x").Export(t.Context(), jobs), "underscore")
}

// listFieldNames returns a record's value type and the field names of its envelope and value.
func listFieldNames(t *testing.T, line []byte) (valueType string, names []string) {
	var envelope, value map[string]jsontext.Value
	require.NoError(t, jsoncodec.Unmarshal(line, &envelope))
	require.NoError(t, jsoncodec.Unmarshal(envelope["value"], &value))
	delete(envelope, "sequence") // The real records come from exporters that do not write a sequence.
	return string(envelope["valueType"]), slices.Concat(slices.Sorted(maps.Keys(envelope)), slices.Sorted(maps.Keys(value)))
}

func TestExporter_RealRecordsMatchFieldsAndMappings(t *testing.T) {
	dir := testutil.SharedData(t, "zeebe")
	client, prefix := testutil.NewClient(t), testutil.NewIndexPrefix(t)
	exporter := zeebesim.NewExporter(client, prefix)
	exporter.SingleShard = true
	for version, file := range map[string]string{"8.1.8": "mifos-8.1.8-samples.ndjson", "8.2.15": "zeevision-8.2.15-samples.ndjson"} {
		ndjson, err := os.ReadFile(filepath.Join(dir, file))
		require.NoError(t, err)
		simulated := map[string][]string{}
		for _, record := range newBroker(t, zeebesim.Options{Version: version}).RunInstances(100) {
			line, err := jsoncodec.Marshal(record)
			require.NoError(t, err)
			valueType, names := listFieldNames(t, line)
			simulated[valueType] = names
		}
		comparedCount := 0
		for line := range bytes.Lines(ndjson) {
			if valueType, names := listFieldNames(t, line); simulated[valueType] != nil {
				assert.Equal(t, names, simulated[valueType], "%s %s", version, valueType)
				comparedCount++
			}
		}
		assert.GreaterOrEqual(t, comparedCount, 3)
		if version == "8.1.8" {
			require.NoError(t, testutil.ExportNDJSON(t.Context(), exporter, ndjson))
		}
	}
	require.NoError(t, exporter.Refresh(t.Context()))
	count, err := client.Count(t.Context(), exporter.AliasName("PROCESS_INSTANCE"), elastic.MatchAll())
	require.NoError(t, err)
	assert.EqualValues(t, 5, count)
}
