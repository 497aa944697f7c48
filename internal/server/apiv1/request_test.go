package apiv1

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
)

func decodeSearchRequest(body string) (request searchRequest, err error) {
	err = apiRequest{Request: httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))}.decodeBody(&request)
	return request, err
}

func TestDecodeBody_ErrorNamesFieldAndType(t *testing.T) {
	for body, expected := range map[string]string{
		`[]`:                           "the body must be a JSON object",
		`{"pageSize":"x"}`:             `"pageSize" cannot be this string`,
		`{"pageSize":1.5}`:             `"pageSize" cannot be this number 1.5`,
		`{"assignees":1}`:              `"assignees" cannot be this number`,
		`{"sort":["x"]}`:               `"sort" cannot be this string`,
		`{"sort":[{},{"field":true}]}`: `"sort.field" cannot be this bool`,
		`{"dueDate":{"from":1}}`:       `"dueDate.from" cannot be this number`,
		`{"dueDate":{"from":"today"}}`: `"today" is not an ISO 8601`,
		`{"pageSize":"x",`:             "the body is not JSON",
		`{"sort":[{}`:                  "the body is not JSON",
		`{"asignee":"x"}`:              `unknown field "asignee"`,
		`{"page_size":1}`:              `unknown field "page_size"`,
		`{"sort":[{"feld":"x"}]}`:      `unknown field "sort.feld"`,
		`{} {}`:                        "the body is not JSON",
	} {
		_, err := decodeSearchRequest(body)
		assert.ErrorContains(t, err, expected, body)
	}
}

func TestDecodeBody_AcceptsLenientInput(t *testing.T) {
	for body, expected := range map[string]searchRequest{
		`null`: {},
		`{"assignees":null,"dueDate":null,"processInstanceKey":null,"state":null}`: {},
		`{"PAGESIZE":5,"Priority":{"Gte":1}}`:                                      {PageSize: new(5), Priority: priorityRange{GTE: new(int32(1))}},
		`{"Sort":[{"FIELD":"priority"}]}`:                                          {Sort: httpjson.List[sortField]{{Field: "priority"}}},
		`{"assignees":["a"],"assignees":["b"]}`:                                    {Assignees: httpjson.List[string]{"b"}},
		"{\"assignees\":[\"\xff\"]}":                                               {Assignees: httpjson.List[string]{"\ufffd"}},
		`{"searchAfter":[9007199254740993,"2",null]}`:                              {SearchAfter: httpjson.List[lenientString]{"9007199254740993", "2", "null"}},
	} {
		request, err := decodeSearchRequest(body)
		assert.NoError(t, err, body)
		assert.Equal(t, expected, request, body)
	}
}
