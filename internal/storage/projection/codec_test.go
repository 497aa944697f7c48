package projection_test

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// These tests check that decoding and encoding neither alter nor lose data.

// edgeCaseValues are valid and almost valid JSON values. The long ones exercise code that scans many bytes at once.
var edgeCaseValues = []string{
	`"\"\\\/\b\f\n\r\t\u0000\u00e9\u2028<&>"`, `"\ud83d\ude00"`, `"\ud83d"`, `"\ude00\ud83dx"`, `"\ud83d\u0041"`, "\"é😀\u2028\x7f\"",
	"\"\xff\xc3(\xed\xa0\x80\xf0\x9f\"", "\"a\x00b\"", "\"a\nb\"", `"\x"`, `"\u12"`, `"\u12g4"`, `"open`, `"open\"`,
	`"` + strings.Repeat(`abcdefghijklmn\\\"é`, 9) + `"`, `"` + strings.Repeat("a", 63) + "\xff\"", `"` + strings.Repeat("a", 70) + "\x01\"",
	`9007199254740993`, `9223372036854775807`, `9223372036854775808`, `-9223372036854775808`, `-9223372036854775809`,
	`18446744073709551617`, `2147483648`, `-0`, `1.0`, `1e3`, `1E400`, `0.1234567890123456789`, `01`, `1.`, `-`, `+1`, `1e`, `"7"`,
	`null`, `nul`, `true`, `truex`, `NaN`, ``, "1\x00",
	`[]`, `{}`, ` [ "a" , null ] `, `["a",1]`, `[1,]`, `[1 2]`, `[}`, `[[1]`, `{"a"}`, `{"a":1,}`, `{a:1}`, `{"a":"1","a":null,"\u0061":"2"}`,
	`{"a":[{"b":"]}"}],"B":{"c":tru}}`, `1,"KEY":2,"\u006bey":3,"text":"again"`, `{"a":"1"},"headers":{"b":"2"},"list":["x"]`,
}

// allFieldTypes has a field of each type that the values of records have.
type allFieldTypes struct {
	Key       int64                     `json:"key"`
	Priority  *int32                    `json:"priority"`
	Text      string                    `json:"text"`
	Flag      bool                      `json:"flag"`
	Resource  []byte                    `json:"resource"`
	List      []string                  `json:"list"`
	Headers   map[string]string         `json:"headers"`
	Variables map[string]jsontext.Value `json:"variables"`
	Raw       jsontext.Value            `json:"raw"`
}

func FuzzDecodeWithValue(f *testing.F) {
	const envelope = `{"recordType":"EVENT","intent":"CREATED",`
	for _, value := range edgeCaseValues {
		for _, field := range []string{"key", "priority", "text", "flag", "resource", "list", "headers", "variables", "raw", "skipped"} {
			f.Add(fmt.Appendf(nil, envelope+`"value":{%q:%s}}`, field, value))
		}
		f.Add([]byte(envelope + `"position":` + value + `}`))
		f.Add([]byte(envelope + `"value":{"headers":{` + value + `:"x"},` + value + `:1}}`))
	}
	validRecord := envelope + `"skipped":[{"a":"\u00e9"},-1.5e3,true],"value":{"resource":"aGk=","list":["a"]}} x`
	for end := range len(validRecord) + 1 {
		f.Add([]byte(validRecord[:end]))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		var expected struct {
			record.Envelope
			Value *allFieldTypes `json:"value"`
		}
		expectedErr := jsoncodec.Unmarshal(source, &expected)
		input := bytes.Clone(source)
		envelope, value, err := record.DecodeWithValue[allFieldTypes](input)
		if expectedErr != nil || expected.RecordType == "" || expected.Intent == "" {
			require.Error(t, err, "%q", source)
			return
		}
		require.NoError(t, err, "%q", source)
		// The decoded values must share memory neither with the input nor with the next call.
		clear(input)
		_, _ = record.Decode(bytes.Repeat([]byte(" "), len(source)))
		require.Equal(t, expected.Envelope, *envelope, "%q", source)
		require.Equal(t, expected.Value, value, "%q", source)
	})
}

func FuzzSearch_PreservesHitSource(f *testing.F) {
	for _, value := range edgeCaseValues {
		f.Add(`{ "a" : ` + value + "\n}")
	}
	var response atomic.Value
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, response.Load().(string))
	}))
	f.Cleanup(cluster.Close)
	client, err := elastic.New(elastic.Options{URL: cluster.URL})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, source string) {
		body := `{"hits":{"hits":[{"_id":"a","_source":` + source + `,"sort":[9007199254740993]},{"_source":` + source + `}]}}`
		var expected elastic.SearchResult
		expectedErr := jsoncodec.Unmarshal([]byte(body), &expected)
		response.Store(body)
		actual, err := client.Search(t.Context(), elastic.Search{})
		if expectedErr != nil {
			return // The client does not validate sources, so it may accept an invalid one.
		}
		require.NoError(t, err, "%q", source)
		// The next response is read into the same buffers.
		response.Store(strings.Repeat(" ", len(body)) + "{}")
		_, err = client.Search(t.Context(), elastic.Search{})
		require.NoError(t, err)
		require.Equal(t, expected.Hits, actual.Hits, "%q", source)
	})
}

func FuzzEncode_RoundTrip(f *testing.F) {
	for i, value := range edgeCaseValues {
		f.Add(value, int64(1)<<i-1)
		f.Add(strings.Trim(value, `"`), int64(-1)<<i)
	}
	f.Fuzz(func(t *testing.T, text string, number int64) {
		newHeader := func(kind projection.Kind) projection.Header {
			return projection.Header{Kind: kind, ID: text, Key: number, PartitionID: int(int32(number))}
		}
		version := projection.FieldVersion{Position: number, Revision: number % 3}
		for _, document := range []projection.Document{
			&projection.Task{Header: newHeader(projection.KindTask), Assignee: &text, FieldVersions: projection.TaskFieldVersions{Creation: version}, TaskAttributes: projection.TaskAttributes{
				DueDate: projection.ParseInstant(text), Priority: int32(number), CandidateUsers: strings.Split(text, ","),
				CustomHeaders: map[string]string{text: text, "m": "", "é" + text[len(text)/2:]: "<"},
			}},
			&projection.Variable{Header: newHeader(projection.KindVariable), Name: text, VariableValue: projection.Projector{PreviewLength: 9}.NewVariableValue(text), FieldVersion: version},
			&projection.ProcessInstance{Header: newHeader(projection.KindProcessInstance), InstanceLifecycle: projection.InstanceLifecycle{EndPosition: number}},
			&projection.FlowNode{Header: newHeader(projection.KindFlowNode), Position: number},
			&projection.Incident{Header: newHeader(projection.KindIncident), ErrorMessage: text, JobKey: number},
			&projection.Operation{Header: newHeader(projection.KindOperation)},
			&projection.Process{Header: newHeader(projection.KindProcess), ProcessContent: projection.ProcessContent{Name: text}},
			&projection.Form{Header: newHeader(projection.KindForm), FormContent: projection.FormContent{Schema: text}},
		} {
			encoded, err := projection.Encode(document)
			require.NoError(t, err)
			require.NotContains(t, string(encoded), "\n")
			decoded, err := projection.Decode(encoded)
			require.NoError(t, err)
			if utf8.ValidString(text) && utf8.ValidString(text[len(text)/2:]) {
				require.Equal(t, document, decoded)
				standard, err := json.Marshal(document, json.Deterministic(true), jsontext.EscapeForJS(true))
				require.NoError(t, err)
				require.Equal(t, string(standard), string(encoded))
			}
		}
	})
}

func TestEncode_StoredBytes(t *testing.T) {
	task := &projection.Task{Header: projection.Header{Kind: projection.KindTask, ID: "1"}, CreationTime: new(projection.Instant(5))}
	task.CustomHeaders = map[string]string{"b": "<é&>\u2028", "a": "\"\b\x00"}
	task.FieldVersions.Assignee = projection.FieldVersion{Position: 9007199254740993, Revision: 2}
	const expected = `{"kind":"task","id":"1","tenantId":"","flowNodeInstanceId":"","implementation":"","creationTime":"1970-01-01T00:00:00.005Z",` +
		`"state":"","completionTime":null,"flowNodeBpmnId":"","bpmnProcessId":"","processDefinitionId":"","processDefinitionVersion":0,` +
		`"dueDate":null,"followUpDate":null,"priority":0,"customHeaders":{"a":"\"\b\u0000","b":"<é&>\u2028"},"assignee":null,` +
		`"stamps":{"birth":"0","lifecycle":"0","definition":"0","attributes":"0","assignee":"9007199254740993.2"}}`
	encoded, err := projection.Encode(task)
	require.NoError(t, err)
	require.Equal(t, expected, string(encoded)) //nolint:testifylint // The bytes must be equal, not only the JSON values.
}
