package layer_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/layertest"
)

func TestReadPage_RejectsOrderWithoutSortKeys(t *testing.T) {
	t.Parallel()
	client := testutil.NewClient(t)
	l, target := openLayer(t, client)
	readSorted := func(property string) (ids string, err error) {
		_, err = l.ReadPage(t.Context(), layer.Query{Order: []layer.SortKey{layer.ByProperty(property, false)}, Limit: 9}, func(feature layer.Feature) error {
			ids += fmt.Sprint(feature.ID, feature.ObjectID)
			return nil
		})
		return ids, err
	}
	requireDescription := func(isSortable bool, fieldType layer.FieldType) {
		description, err := l.Describe(t.Context())
		require.NoError(t, err)
		assert.Equal(t, isSortable, description.IsSortable)
		assert.Equal(t, []layer.Field{{Name: "Spud", Types: []layer.FieldType{fieldType}}}, description.Fields)
	}

	_, err := l.Prepare(t.Context())
	require.NoError(t, err)
	const featureOfFormat1 = `{"objectId":7,"type":"Feature","id":"b","geometry":null,"properties":{"Spud":"1999-01-01"},` +
		`"revision":"","terms":["Spud=1999-01-01"],"fields":["Spud:text"]}`
	require.NoError(t, client.Do(t.Context(), esapi.IndexRequest{Index: target.Prefix + "-sync-wells", DocumentID: "feature:b", Body: strings.NewReader(featureOfFormat1)}, nil))
	require.NoError(t, layertest.LoadRecords(t.Context(), l, osdusim.Record{ID: "a", Data: `{"Spud":"2020-01-01"}`}))
	requireDescription(false, layer.TypeText)
	_, err = readSorted("Spud")
	require.ErrorIs(t, err, layer.ErrNotSortable)
	require.ErrorIs(t, err, layer.ErrOldFormat)

	require.NoError(t, layertest.LoadRecords(t.Context(), l, osdusim.Record{ID: "b", Data: `{"Spud":"1999-01-01"}`}))
	requireDescription(true, layer.TypeDate)
	ids, err := readSorted("Spud")
	require.NoError(t, err)
	assert.Equal(t, "b7a8", ids)

	var members []string
	for i := range 1200 { // The cluster accepts 1,000 fields.
		members = append(members, fmt.Sprintf(`"P%04d":1`, i))
	}
	require.NoError(t, layertest.LoadRecords(t.Context(), l, osdusim.Record{ID: "c", Data: "{" + strings.Join(members, ",") + "}"}))
	assert.Len(t, listFeatures(t, l, layer.CompareNumber("P1199", layer.Equal, 1)), 1)
	_, err = readSorted("P0498")
	require.NoError(t, err)
	_, err = readSorted("P0499")
	assert.ErrorContains(t, err, "not among the first 500 properties")
}

func TestReadPage_ContinuesBeyondEstimatedEnd(t *testing.T) {
	t.Parallel()
	l, _ := openLayer(t, testutil.NewClient(t))
	var records []osdusim.Record
	for i, name := range []string{`"a"`, `"a"`, `"b"`, `"c"`, `"c"`, "null"} {
		records = append(records, osdusim.Record{ID: strconv.Itoa(i + 1), Data: `{"Name":` + name + `}`})
	}
	require.NoError(t, layertest.LoadRecords(t.Context(), l, records...))
	for _, testCase := range []struct {
		descending bool
		text       string
		objectID   int
		successors string
	}{{false, "a", 1, "23456"}, {true, "c", 4, "53126"}} {
		for _, endText := range []string{"a", "b", "c"} {
			for offset := range len(testCase.successors) + 1 {
				query := layer.Query{Order: []layer.SortKey{layer.ByProperty("Name", testCase.descending)}, Offset: offset, Limit: 2}
				var ids string
				page, err := l.ReadPage(t.Context(), query.WithEstimate(testCase.text, testCase.objectID, endText), func(feature layer.Feature) error {
					ids += feature.ID
					return nil
				})
				require.NoError(t, err)
				remaining := testCase.successors[offset:]
				assert.Equal(t, fmt.Sprintf("%.2s %t", remaining, len(remaining) > 2), fmt.Sprintf("%s %t", ids, page.HasMore),
					"%+v, end %s, offset %d", testCase, endText, offset)
			}
		}
	}
}

func TestParseDate_AcceptsOnlyISO8601(t *testing.T) {
	for _, text := range []string{"1984-06-21", "1984-06-21T00:00:00+0000", "1984-06-21T00:00:00.000Z", "1984-06-21T02:00:00+02:00", "1984-06-21T00:00:00"} {
		instant, ok := layer.ParseDate(text)
		assert.True(t, ok && instant.Equal(time.Date(1984, time.June, 21, 0, 0, 0, 0, time.UTC)), text)
	}
	for _, text := range []string{"", "15/9-19", "7120-12-2", "1984-02-30", "1984-06-21 A", "1984-06-21T1:00:00Z", "1984-06-21T00:00:00,5Z", "1984-06-21T00:00"} {
		_, ok := layer.ParseDate(text)
		assert.False(t, ok, text)
	}
}
