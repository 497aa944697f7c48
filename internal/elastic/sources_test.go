package elastic

import (
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

func FuzzDecodeSearchResponse_PreservesSources(f *testing.F) {
	for _, source := range []string{`{}`, `{"_source":{"a":["}\"\\",{}]}}`, `{"a":"_source","b":{"c":"]"}}`, `{"a":`, `"\`} {
		f.Add(source, "_source")
	}
	f.Fuzz(func(t *testing.T, source, id string) {
		encodedID, err := jsoncodec.Marshal(id)
		require.NoError(t, err)
		hit := `{"_id":` + string(encodedID) + `,"_source":` + source + `,"sort":[1]}`
		var response searchResponse
		err = response.decode([]byte(`{"hits":{"hits":[` + hit + `,{"_id":"_source"},` + hit + `]}}`))
		if value := jsontext.Value(source); !value.IsValid() || source[0] != '{' || source[len(source)-1] != '}' {
			return // Malformed input must only not panic.
		}
		require.NoError(t, err)
		require.Len(t, response.Hits.Hits, 3)
		for i, expected := range []string{source, "", source} {
			require.Equal(t, expected, string(response.Hits.Hits[i].Source))
		}
	})
}
