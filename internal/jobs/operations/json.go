package operations

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"reflect"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

func toGatewayVariables(values projection.NamedValues) gateway.Variables {
	variables := make(gateway.Variables, len(values))
	for name, value := range values {
		variables[name] = jsontext.Value(value)
	}
	return variables
}

// isEqualJSON ignores what Zeebe may rewrite: whitespace, escapes, member order and number notation.
func isEqualJSON(a, b string) bool {
	var valueA, valueB any
	return a == b || jsoncodec.Unmarshal([]byte(a), &valueA, exactIntegers) == nil &&
		jsoncodec.Unmarshal([]byte(b), &valueB, exactIntegers) == nil && reflect.DeepEqual(valueA, valueB)
}

// exactIntegers decodes integers that float64 would round as int64, and all other numbers as float64.
var exactIntegers = json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, value *any) error {
	if decoder.PeekKind() != jsontext.KindNumber {
		return errors.ErrUnsupported
	}
	number, err := decoder.ReadValue()
	*value, _ = strconv.ParseFloat(string(number), 64) // A number out of range becomes infinite.
	if integer, err := strconv.ParseInt(string(number), 10, 64); err == nil && max(integer, -integer) > 1<<53 {
		*value = integer
	}
	return err
}))
