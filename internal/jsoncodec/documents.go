package jsoncodec

import (
	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
)

// The functions in this file are for data that is processed in bulk: records, documents and cluster responses. They use
// an implementation of encoding/json/v2 that is about twice as fast. It calls a type's MarshalJSON and UnmarshalJSON
// methods, but not its MarshalJSONTo and UnmarshalJSONFrom methods.

var (
	// encodeOptions define the stored bytes of a document. Checking for duplicate names would take a second pass.
	encodeOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.EscapeForJS(true))
	decodeOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))
)

// EncodeDocument returns the stored form of value. Equal values have equal encodings, and a nil slice or map is encoded as an empty one.
func EncodeDocument(value any) ([]byte, error) { return json.Marshal(value, encodeOptions) }

// DecodeDocument has the same result as Unmarshal without options.
func DecodeDocument(data []byte, out any) error { return json.Unmarshal(data, out, decodeOptions) }
