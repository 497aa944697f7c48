package httpjson

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

const maxListLength = 10_000

// DecodeBody decodes a JSON body of at most maxBytes. It does not modify out if the body is empty. An unknown field is an error.
func DecodeBody(r *http.Request, maxBytes int, out any, options json.Options) error {
	body, err := ReadBody(r, maxBytes)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" && mediaType != "" {
		return Errorf(http.StatusUnsupportedMediaType, "the body must be application/json")
	}
	if err := jsoncodec.Unmarshal(body, out, options, json.RejectUnknownMembers(true)); err != nil {
		return describeDecodeError(body, err)
	}
	return nil
}

var kindNames = map[jsontext.Kind]string{'"': "string", '0': "number", 't': "bool", 'f': "bool", '[': "array", '{': "object"}

// describeDecodeError returns the 400 error for err. A syntax error anywhere in body takes precedence.
func describeDecodeError(body []byte, err error) error {
	syntaxErr := jsoncodec.Unmarshal(body, new(jsontext.Value))
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	if syntaxErr != nil || !ok {
		return BadRequestf("the body is not JSON: %.200v", cmp.Or(syntaxErr, err))
	}
	if described, ok := errors.AsType[*Error](err); ok {
		return described
	}
	isUnknown := errors.Is(err, json.ErrUnknownName)
	if !isUnknown && mismatch.JSONKind == jsontext.KindString && mismatch.Err != nil { // An invalid date.
		return BadRequestf("%v", mismatch.Err)
	}
	isArrayIndex := func(token string) bool { return strings.Trim(token, "0123456789") == "" }
	path := strings.Join(slices.DeleteFunc(slices.Collect(mismatch.JSONPointer.Tokens()), isArrayIndex), ".")
	if isUnknown {
		return BadRequestf("the body has the unknown field %.100q", path)
	}
	if path == "" {
		return BadRequestf("the body must be a JSON object")
	}
	value := strings.TrimSpace(kindNames[mismatch.JSONKind] + " " + string(mismatch.JSONValue))
	return BadRequestf("the body's field %q cannot be this %.40s", path, value)
}

// List is a JSON array whose decoding stops with an error after maxListLength elements, which bounds its memory.
type List[T any] []T

func (l *List[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != jsontext.KindBeginArray {
		return errors.ErrUnsupported // Use the default decoding of a slice.
	}
	*l = nil
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != jsontext.KindEndArray {
		if len(*l) == maxListLength {
			return BadRequestf("a list has more than %d entries", maxListLength)
		}
		var element T
		err = json.UnmarshalDecode(decoder, &element)
		*l = append(*l, element)
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}
