package gisapi_test

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
)

// eventRecords have timestamps whose textual order differs from their chronological order: 3, 2, 1 = 4, 5.
var eventRecords = []osdusim.Record{
	newRecord("a", `"Name":"15/9-10","Spud":"2020-01-01T00:00:00+0000","Date":"2020-01-01","End":"soon","Key":9007199254740993,"Log":["2001-02-03"]`, "null"),
	newRecord("b", `"Name":"115/9-1","Spud":"2020-01-01T01:00:00+02:00","Date":"1969-12-31","End":"2021-06-01T00:00:00Z","Key":9007199254740992`, "null"),
	newRecord("c", `"Name":"15/9-1","Spud":"1965-03-04T05:06:07.250Z","Key":7,"Note":"`+strings.Repeat("ø", 3000)+`a"`, "null"),
	newRecord("d", `"Name":"15/9-1 A","Spud":"2020-01-01","Note":"`+strings.Repeat("ø", 3000)+`b"`, "null"),
	newRecord("e", `"Name":"Øst_1","Spud":"2019-12-31T23:30:00-0100","Aliases[0].Name":"x15/9-1"`, "null"),
	newRecord("f", `"Spud":null`, "null"),
}

// formatNumberProperties returns the properties of a feature of the layer "many". Every fifth feature lacks Rank.
func formatNumberProperties(number int) string {
	if number%5 == 0 {
		return fmt.Sprintf(`"Third":%d`, number%3)
	}
	return fmt.Sprintf(`"Third":%d,"Rank":%d`, number%3, computeRank(number))
}

func computeRank(number int) int { return number*7919%13_001 - 500 }

func (s testServer) queryAttributes(layer string, parameters ...string) string {
	s.t.Helper()
	response := s.query(layer, parameters...)
	assert.NotContains(s.t, response.body, `"error"`)
	var rows []string
	for _, feature := range decodeResponse[struct {
		Features []struct{ Attributes jsontext.Value }
	}](s, response).Features {
		rows = append(rows, string(feature.Attributes))
	}
	return strings.Join(rows, " ")
}

func testDates(s testServer) {
	for clause, expected := range map[string]string{
		"Spud = DATE '2020-01-01'": "[1 4]", "Spud < date '2020-01-01'": "[2 3]", "Spud >= '2020-01-01'": "[1 4 5]", "Spud <> DATE '2020-01-01'": "[2 3 5]",
		"Spud = TIMESTAMP '2019-12-31 23:00:00'": "[2]", "Spud <= TIMESTAMP '1965-03-04 05:06:07.25'": "[3]", "Spud < TIMESTAMP '1965-03-04 05:06:07.25'": "[]",
		"Spud BETWEEN DATE '2019-12-31 23:00:00' AND TIMESTAMP '2020-01-01T02:00:00+02:00'": "[1 2 4]", "DATE '1970-01-01' > Spud": "[3]",
		"Spud IN (DATE '2020-01-01', '2020-01-01 00:30:00')": "[1 4 5]", "Spud IS NULL": "[6]", "Spud LIKE '2019%'": "[5]", "Spud < '2000'": "[3]",
		"Date < DATE '1970-01-01'": "[2]", "End > DATE '2021-01-01'": "[2]", "End > '2021-01-01'": "[1 2]", "Log = DATE '2001-02-03'": "[1]",
		"DATE '2020-01-01' = TIMESTAMP '2020-01-01 00:00:00'": "[1 2 3 4 5 6]", "Key < 8": "[3]", "Aliases[0].Name IS NOT NULL": "[5]",
		"Spud >= '2020-01-01 00:15'": "[5]", "Spud = '2020-01-01 01:00:00+02'": "[2]", "Spud = TIMESTAMP '2020-01-01 06:00:00 +05:30'": "[5]",
	} {
		assert.Equal(s.t, expected, fmt.Sprint(s.queryObjectIDs(eventsLayer, "where", clause)), clause)
	}
	fields := decodeResponse[struct{ Fields []struct{ Name, Type string } }](s, s.query(eventsLayer, "outFields", "Spud,Date,End,Key")).Fields
	assert.Equal(s.t, "[{OBJECTID OID} {Spud Date} {Date Date} {End String} {Key String}]", strings.ReplaceAll(fmt.Sprint(fields), "esriFieldType", ""))
	assert.Equal(s.t, `{"OBJECTID":2,"Spud":1577833200000,"Date":-86400000,"End":"2021-06-01T00:00:00Z","Key":"9007199254740992"}`,
		s.queryAttributes(eventsLayer, "objectIds", "2", "outFields", "Spud,Date,End,Key"))
	oldGDALBody := s.get(eventsLayer+"/query?f=json&objectIds=2&outFields=Spud", "User-Agent", "", "Accept", "text/plain, application/json").body
	assert.Contains(s.t, oldGDALBody, `"Spud":"2020-01-01T01:00:00+02:00"`)
	assert.Contains(s.t, oldGDALBody, `{"name":"Spud","type":"esriFieldTypeString"`)
	assert.Contains(s.t, s.query(eventsLayer, "objectIds", "2", "f", "geojson").body, `"Spud":"2020-01-01T01:00:00+02:00"`)
	assert.Equal(s.t, []string{"a", "d"}, decodeResponse[ogcResponse](s, s.get("/ogc/collections/events/items?Spud=2020-01-01T00:00:00Z")).listIDs())
}

func testOrder(s testServer) {
	for order, expected := range map[string]string{
		"Depth": "[3 1 2 4 5]", "depth desc": "[2 1 3 4 5]", "Depth ASC, OBJECTID DESC": "[3 1 2 5 4]", `"Name" DESC`: "[3 1 2 5 4]",
		"id DESC": "[5 4 3 2 1]", "Mixed DESC": "[2 1 3 4 5]", "Active, Name,Active DESC": "[2 1 5 3 4]", "OBJECTID DESC, Name": "[5 4 3 2 1]",
	} {
		assert.Equal(s.t, expected, fmt.Sprint(s.queryObjectIDs(wellsLayer, "orderByFields", order)), order)
	}
	for order, expected := range map[string][]int{"Spud": {3, 2, 1, 4, 5, 6}, "Key DESC, Name DESC": {1, 2, 3, 5, 4, 6}} {
		for offset := range len(expected) + 1 {
			assert.Equal(s.t, expected[offset:], s.queryObjectIDs(eventsLayer, "orderByFields", order, "resultOffset", strconv.Itoa(offset)), order)
		}
	}
}

func testSortedPaging(s testServer) {
	var expected []int
	for id := 2; id <= manyFeatures; id++ {
		expected = append(expected, id)
	}
	const missingRank = 1 << 30
	getRank := func(id int) int {
		if id%5 == 0 {
			return missingRank
		}
		return computeRank(id)
	}
	slices.SortStableFunc(expected, func(a, b int) int { return cmp.Or(cmp.Compare(b%3, a%3), cmp.Compare(getRank(a), getRank(b))) })
	parameters := []string{"where", "OBJECTID > 1", "orderByFields", "Third DESC, Rank"}
	assert.True(s.t, slices.Equal(expected, s.queryObjectIDs(manyLayer, parameters...)))
	for _, offset := range []int{5000, 10_000, 10_001, 11_000, 14_567, len(expected) - 1, len(expected), 2_000_000_000} {
		assert.Equal(s.t, expected[min(offset, len(expected)):min(offset+3, len(expected))],
			s.queryObjectIDs(manyLayer, append(parameters, "resultOffset", strconv.Itoa(offset), "resultRecordCount", "3")...), "from %d", offset)
	}
	// The first sort key has many values, and the offsets lie before and among the features that lack it.
	byRank := slices.SortedFunc(slices.Values(expected), func(a, b int) int {
		return cmp.Or(cmp.Compare(getRank(a)/missingRank, getRank(b)/missingRank), cmp.Compare(getRank(b), getRank(a)), cmp.Compare(a, b))
	})
	for _, offset := range []int{10_001, 11_500, 13_000} {
		assert.Equal(s.t, byRank[offset:offset+700], s.queryObjectIDs(manyLayer, "where", "OBJECTID > 1", "orderByFields", "Rank DESC",
			"resultOffset", strconv.Itoa(offset), "resultRecordCount", "700"), "from %d", offset)
	}

	var ranks []int
	for id := 1; id <= manyFeatures; id++ {
		ranks = append(ranks, getRank(id))
	}
	ranks = slices.Compact(slices.Sorted(slices.Values(ranks)))
	parameters = []string{"returnDistinctValues", "true", "outFields", "Rank"}
	assert.JSONEq(s.t, fmt.Sprintf(`{"count":%d}`, len(ranks)), s.query(manyLayer, append(parameters, "returnCountOnly", "true")...).body)
	assert.Equal(s.t, fmt.Sprintf(`{"Rank":%d} {"Rank":null}`, ranks[len(ranks)-2]),
		s.queryAttributes(manyLayer, append(parameters, "resultOffset", strconv.Itoa(len(ranks)-2))...))
}

func testDistinctValues(s testServer) {
	for expected, parameters := range map[string][]string{
		`{"Active":"false"} {"Active":"true"} {"Active":null}`:    {"outFields", "Active"},
		`{"Active":"true"} {"Active":"false"}`:                    {"outFields", "Active", "orderByFields", "Active DESC", "geometry", "0,0,9,70"},
		`{"Tags":"[\"x\",1]"} {"Tags":null}`:                      {"outFields", "Tags"},
		`{"Active":null,"Depth":-5} {"Active":null,"Depth":null}`: {"outFields", "Active,Depth", "resultOffset", "2"},
		`{"Active":"false","Depth":250.5}`:                        {"outFields", "Active,Depth", "orderByFields", "Depth DESC", "resultRecordCount", "1"},
		`{"OBJECTID":4,"Depth":null} {"OBJECTID":5,"Depth":null}`: {"outFields", "OBJECTID,Depth", "where", "Depth IS NULL"},
		"": {"outFields", "Name", "where", "1=0"},
	} {
		assert.Equal(s.t, expected, s.queryAttributes(wellsLayer, append(parameters, "returnDistinctValues", "true")...))
	}
	response := s.query(wellsLayer, "returnDistinctValues", "true", "outFields", "Active", "resultRecordCount", "2")
	assert.True(s.t, decodeResponse[esriResponse](s, response).ExceededTransferLimit)
	assert.NotContains(s.t, response.body, `"geometry"`)
	for field, expectedCount := range map[string]int{"Spud": 5, "Key": 4, "Note": 3} {
		assert.JSONEq(s.t, fmt.Sprintf(`{"count":%d}`, expectedCount),
			s.query(eventsLayer, "returnDistinctValues", "true", "returnCountOnly", "true", "outFields", field).body, field)
	}
}

func testNameSearch(s testServer) {
	search := func(layer, text, limit string) string {
		response := decodeResponse[struct {
			ogcResponse
			HasMore bool
		}](s, s.get("/ogc/collections/"+layer+"/search?limit="+limit+"&q="+url.QueryEscape(text)))
		return fmt.Sprint(response.listIDs(), response.HasMore)
	}
	for text, expected := range map[string]string{
		"15/9-1": "[c d a b e] false", " 9-1 a ": "[d] false", "øST": "[e] false", "_1": "[e] false", "%": "[] false", ".*": "[] false", "f": "[f] false",
	} {
		assert.Equal(s.t, expected, search("events", text, ""), text)
	}
	assert.Equal(s.t, "[c] true", search("events", "15/9-1", "1"))
	assert.Equal(s.t, "[c d a b e] false", search("events", "15/9-1", "5"))
	assert.Equal(s.t, "[a] false", search("wells", "snø", ""))
	assert.Equal(s.t, "[line holed] false", search("shapes", "L", ""), "a layer without names is searched by ID")
	for _, query := range []string{"", "q=+", "q=%ff", "q=a&limit=0", "q=a&bbox=1,2,3,4", "q=" + strings.Repeat("a", 201)} {
		assert.Equal(s.t, http.StatusBadRequest, s.get("/ogc/collections/events/search?"+query).status, query)
	}
	s.user = "bob"
	assert.Equal(s.t, http.StatusNotFound, s.get("/ogc/collections/events/search?q=1").status)
}
