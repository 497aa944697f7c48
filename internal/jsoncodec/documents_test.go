package jsoncodec_test

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

type testHeader struct {
	Key     int64 `json:"key"`
	Version int32 `json:"version"`
}

// testDocument has a field of each kind that records, documents and cluster responses use.
type testDocument struct {
	testHeader
	Text    string            `json:"text"`
	Bytes   []byte            `json:"bytes"`
	Quoted  int64             `json:"quoted,string"`
	Number  float64           `json:"number"`
	IsSet   *bool             `json:"isSet"`
	Headers map[string]string `json:"headers"`
	Raw     jsontext.Value    `json:"raw"`
	Sort    []jsontext.Value  `json:"sort"`
	Value   *testDocument     `json:"value"`
}

func FuzzDecodeDocument_MatchesUnmarshal(f *testing.F) {
	for _, seed := range []string{
		`{"key":9223372036854775807,"version":-1,"text":"plain","bytes":"AQI=","quoted":"7","number":1.7116128E12,"isSet":true}`,
		`{"headers":{"a":"b","\u0061":"c"},"raw": { "a" : "\u00e9\/" , "a":1e999},"sort":[1,null,"\ud83d"],"value":{"text":"\ud83d\u0000"}}`,
		`{"raw":null,"sort":null,"value":null,"text":null,"Key":1,"k\u0065y":2}`,
		`{"value":{"key":1},"value":{"version":2},"sort":[1,2],"sort":[3]}`,
		"{\"text\":\"\xff\xc3\",\"raw\":\"\xff\",\"headers\":{\"\xff\":\"\"}}",
		`{"key":9223372036854775808}`, `{"version":2147483648}`, `{"key":1.0}`, `{"key":"1"}`, `{"unknown":[1,]}`, `{} {}`, `{"text":"a`,
		`{"unknown":` + strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000) + `}`,
		`{"raw":` + strings.Repeat("[", 9_999) + strings.Repeat("]", 9_999) + `}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var expected, actual testDocument
		expectedErr := jsoncodec.Unmarshal(data, &expected)
		buffer := bytes.Clone(data)
		err := jsoncodec.DecodeDocument(buffer, &actual)
		clear(buffer) // The cluster's client reuses its buffers.
		if expectedErr != nil {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		require.Equal(t, expected, actual)
	})
}
