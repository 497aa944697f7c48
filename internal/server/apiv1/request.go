package apiv1

import (
	jsonv1 "encoding/json" //nolint:depguard // Only this package has the option MatchCaseSensitiveDelimiter.
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/access"
)

// Limits of a search.
const (
	maxPageSize   = 1000
	maxListLength = 1000
	maxConditions = 20
)

// apiRequest is an authenticated request.
type apiRequest struct {
	*http.Request
	caller access.Principal
}

// nameMatching ignores the case of field names. Without the second option, "page_size" would also match pageSize.
var nameMatching = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsonv1.MatchCaseSensitiveDelimiter(true))

// decodeBody does not modify out if the body is empty. An unknown field is an error.
func (r apiRequest) decodeBody(out any) error {
	return httpjson.DecodeBody(r.Request, httpjson.MaxCommandBytes, out, nameMatching)
}

// lenientString is a string, or the JSON text of any other value, such as an unquoted key, number or boolean.
type lenientString string

func (s *lenientString) UnmarshalJSON(source []byte) error {
	if source[0] == '"' {
		return jsoncodec.Unmarshal(source, (*string)(s))
	}
	*s = lenientString(source)
	return nil
}

// namedValue is a variable in a request. Value is JSON text.
type namedValue struct {
	Name  string        `json:"name"`
	Value lenientString `json:"value"`
}

// UnmarshalJSONFrom ignores other fields, so that a client may send back a variable as it received it.
func (v *namedValue) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type fields namedValue
	return json.UnmarshalDecode(decoder, (*fields)(v), json.RejectUnknownMembers(false))
}

// decodeVariables decodes the body of the requests that complete a task and save drafts.
func (r apiRequest) decodeVariables() (map[string]string, error) {
	var body struct {
		Variables httpjson.List[namedValue] `json:"variables"`
	}
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	return r.parseVariables(body.Variables)
}

// parseVariables returns compact JSON text, as Zeebe exports it, by name. For a repeated name, the last value wins.
func (r apiRequest) parseVariables(variables []namedValue) (map[string]string, error) {
	values := make(httpjson.Variables, len(variables))
	for _, variable := range variables {
		if err := values.Add(r.Context(), variable.Name, string(variable.Value)); err != nil {
			return nil, err
		}
	}
	return values, nil
}
