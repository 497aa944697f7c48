package elastic_test

import (
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

func FuzzSortValues_UnmarshalJSON(f *testing.F) {
	for _, seed := range []string{
		`[]`, `null`, `[9007199254740993,"a",null,-1.5e3,true]`, `["a,]\"b","\\",""]`, `[ 1 , "a b" ]`, `[[1,2],{"a":[]}]`, `["["]`, `[1,]`, `"a"`, `{}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var expected []jsontext.Value
		var actual elastic.SortValues
		expectedErr, err := jsoncodec.Unmarshal(data, &expected), jsoncodec.DecodeDocument(data, &actual)
		if expectedErr != nil {
			require.Error(t, err, "%q", data)
			return
		}
		require.NoError(t, err, "%q", data)
		require.Equal(t, expected, []jsontext.Value(actual), "%q", data)
	})
}
