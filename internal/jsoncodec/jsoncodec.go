// Package jsoncodec is encoding/json/v2 with the options that stored and exchanged JSON needs.
//
// Member names are case-sensitive, and HTML characters are not escaped. Options that are passed to a function take
// precedence over the defaults.
package jsoncodec

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
)

var defaults = json.JoinOptions(
	// Equal values must encode to equal bytes, because documents are compared by their encoding.
	json.Deterministic(true),
	// Stored documents and API responses distinguish null from an empty array or object.
	json.FormatNilSliceAsNull(true),
	json.FormatNilMapAsNull(true),
	// One invalid byte or repeated name in a user's data must not fail a whole record or response.
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	// Raw values, such as a variable's JSON, pass through unchanged.
	jsontext.PreserveRawStrings(true),
)

func withDefaults(options []json.Options) json.Options {
	if len(options) == 0 {
		return defaults
	}
	return json.JoinOptions(defaults, json.JoinOptions(options...))
}

// Marshal returns the encoding of value.
func Marshal(value any, options ...json.Options) ([]byte, error) {
	return json.Marshal(value, withDefaults(options))
}

// Unmarshal decodes data into out, which keeps no reference to data. The error may quote data.
func Unmarshal(data []byte, out any, options ...json.Options) error {
	return json.Unmarshal(data, out, withDefaults(options))
}

// WriteLine writes the encoding of value and a newline. It writes nothing if value cannot be encoded.
func WriteLine(writer io.Writer, value any, options ...json.Options) error {
	encoded, err := Marshal(value, options...)
	if err != nil {
		return err
	}
	_, err = writer.Write(append(encoded, '\n'))
	return err
}

// Write streams the encoding of value, without holding all of it in memory.
func Write(writer io.Writer, value any) error { return json.MarshalWrite(writer, value, defaults) }

// Read decodes the whole content of reader into out.
func Read(reader io.Reader, out any, options ...json.Options) error {
	return json.UnmarshalRead(reader, out, withDefaults(options))
}
