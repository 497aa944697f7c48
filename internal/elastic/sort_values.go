package elastic

import (
	"bytes"
	"encoding/json/jsontext"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// SortValues are the values by which a hit was sorted, as JSON text.
type SortValues []jsontext.Value

// UnmarshalJSON makes the values share one buffer, because a hit can have many. data must be valid JSON.
func (v *SortValues) UnmarshalJSON(data []byte) error {
	if len(data) <= len("[]") || data[0] != '[' || bytes.ContainsAny(data[1:], "[{ \t\r\n") {
		return jsoncodec.DecodeDocument(data, (*[]jsontext.Value)(v))
	}
	list := bytes.Clone(data[1:])
	*v = make(SortValues, 0, bytes.Count(list, []byte(","))+1)
	for start, i := 0, 0; i < len(list); i++ {
		switch list[i] {
		case '"':
			i = findClosingQuote(list, i+1)
		case ',', ']':
			*v, start = append(*v, list[start:i:i]), i+1
		}
	}
	return nil
}
