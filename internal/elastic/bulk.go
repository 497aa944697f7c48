package elastic

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

const (
	// MaxBulkBytes caps one request, unless a single document is larger.
	MaxBulkBytes = 4 << 20

	// bulkCancelGracePeriod lets a request in flight complete after its context is cancelled,
	// so that no document appears after Bulk has returned.
	bulkCancelGracePeriod = 3 * time.Second
)

// Action is the type of a bulk operation.
type Action string

// The actions. Only the benchmark's baseline sends Update.
const (
	Create Action = "create"
	Index  Action = "index"
	Update Action = "update"
	Delete Action = "delete"
)

// Operation is one item of a bulk request.
type Operation struct {
	Action Action
	// Index overrides the request's index.
	Index   string
	ID      string
	Routing string
	// IfVersion, when set, makes the operation conflict unless the document still has this version.
	IfVersion Version
	// Document is JSON on one line.
	Document []byte
}

// RemoveNewlines makes an indented document fit a bulk request. In JSON, a newline can only be whitespace.
func RemoveNewlines(source []byte) []byte {
	if bytes.IndexByte(source, '\n') < 0 {
		return source
	}
	return bytes.ReplaceAll(source, []byte("\n"), nil)
}

// ItemResult is the result of one Operation.
type ItemResult struct {
	Status int    `json:"status"`
	Cause  *Cause `json:"error"`
	Version
}

// Succeeded is also true for the deletion of an absent document.
func (r ItemResult) Succeeded() bool { return r.Cause == nil }

// IsConflict reports that the document exists already, or no longer has the expected version.
func (r ItemResult) IsConflict() bool { return r.Status == http.StatusConflict }

// IsInvalidDocument reports that the document itself is invalid, so that no retry can succeed.
// It is false for an incomplete mapping, a write block and overload, which are conditions of the cluster.
func (r ItemResult) IsInvalidDocument() bool {
	if r.Status != http.StatusBadRequest || r.Cause == nil {
		return false
	}
	text := r.Cause.String()
	if strings.Contains(text, "strict_dynamic_mapping_exception") || strings.Contains(text, "Limit of total fields") {
		return false
	}
	return strings.HasSuffix(r.Cause.Type, "parsing_exception") || strings.Contains(text, "immense term")
}

// Err describes a failure. It omits the reason for an invalid document, which may quote the document.
func (r ItemResult) Err() error {
	if r.Succeeded() {
		return nil
	}
	if r.IsInvalidDocument() {
		return &Error{Status: r.Status, Cause: &Cause{Type: r.Cause.Type, Reason: "the document does not fit the mapping"}}
	}
	return &Error{Status: r.Status, Cause: r.Cause}
}

// BulkOptions apply to every operation of a call.
type BulkOptions struct {
	Index string
	// RequireAlias rejects a target that is not an alias, so that a write cannot create an index.
	RequireAlias bool
	// Refresh makes the writes searchable before the call returns.
	Refresh bool
	// StatusOnly allows results without Version or an exact Status, so that a response without failures is not decoded.
	StatusOnly bool
}

// Bulk sends the operations in order, in as many requests as their size needs, and returns an
// ItemResult for each. After an error any of them may have been applied. No request starts once ctx is done.
func (c *Client) Bulk(ctx context.Context, options BulkOptions, operations []Operation) ([]ItemResult, error) {
	results := make([]ItemResult, 0, len(operations))
	for limit := MaxBulkBytes; len(operations) > 0; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		body, count := encodeBulk(operations, limit)
		partResults, err := c.sendBulk(ctx, options, body, count)
		tooLarge := HasStatus(err, http.StatusRequestEntityTooLarge)
		switch {
		case tooLarge && count > 1:
			limit = len(body) / 2
		case tooLarge:
			return nil, fmt.Errorf("a document of %d bytes needs a higher http.max_content_length, or a higher limit in the proxy: %w", len(body), err)
		case err != nil:
			return nil, err
		default:
			results = append(results, partResults...)
			operations = operations[count:]
		}
	}
	return results, nil
}

// encodeBulk encodes the operations that fit in limit, and at least one.
func encodeBulk(operations []Operation, limit int) (body []byte, count int) {
	const actionBytes = 128
	size := 0
	for _, operation := range operations {
		next := actionBytes + len(operation.Index) + len(operation.ID) + len(operation.Document)
		if count > 0 && size+next > limit {
			break
		}
		size += next
		count++
	}
	body = make([]byte, 0, size)
	for _, operation := range operations[:count] {
		body = operation.appendTo(body)
	}
	return body, count
}

// appendTo runs once per document, so it writes the action line without reflection.
func (o Operation) appendTo(body []byte) []byte {
	body = append(append(append(body, `{"`...), o.Action...), `":{`...)
	for _, member := range [...][2]string{{`"_index":`, o.Index}, {`"_id":`, o.ID}, {`"routing":`, o.Routing}} {
		if member[1] != "" {
			body, _ = jsontext.AppendQuote(append(body, member[0]...), member[1]) // Invalid UTF-8 is replaced.
			body = append(body, ',')
		}
	}
	if o.IfVersion.Exists() {
		body = fmt.Appendf(body, `"if_seq_no":%d,"if_primary_term":%d`, o.IfVersion.SeqNo, o.IfVersion.PrimaryTerm)
	}
	body = append(bytes.TrimSuffix(body, []byte(",")), "}}\n"...)
	if o.Action != Delete {
		body = append(append(body, o.Document...), '\n')
	}
	return body
}

func (c *Client) sendBulk(ctx context.Context, options BulkOptions, body []byte, count int) ([]ItemResult, error) {
	sendContext, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(bulkCancelGracePeriod, abort) })()

	request := esapi.BulkRequest{Index: options.Index, Body: bytes.NewReader(body)}
	if options.RequireAlias {
		request.RequireAlias = new(true)
	}
	if options.Refresh {
		request.Refresh = "true"
	}
	var response struct {
		Items []struct {
			Create ItemResult `json:"create"`
			Index  ItemResult `json:"index"`
			Update ItemResult `json:"update"`
			Delete ItemResult `json:"delete"`
		} `json:"items"`
	}
	allSucceeded := false
	_, err := c.send(sendContext, request, MaxResponseBytes, func(body []byte) error {
		// Inside a JSON string these quotes would be escaped, so they can only be member names.
		allSucceeded = options.StatusOnly && bytes.Contains(body, []byte(`"errors":false`)) && bytes.Count(body, []byte(`"status":20`)) == count
		if allSucceeded {
			return nil
		}
		return jsoncodec.DecodeDocument(body, &response)
	})
	if err != nil {
		return nil, err
	}
	if allSucceeded {
		return slices.Repeat([]ItemResult{{Status: http.StatusOK}}, count), nil
	}
	results := make([]ItemResult, 0, count)
	for _, item := range response.Items {
		for _, result := range [...]ItemResult{item.Create, item.Index, item.Update, item.Delete} {
			if result.Status >= http.StatusMultipleChoices && result.Status != http.StatusNotFound && result.Cause == nil {
				result.Cause = &Cause{Type: "error", Reason: http.StatusText(result.Status)}
			}
			if result.Status != 0 {
				results = append(results, result)
			}
		}
	}
	if len(results) != count {
		return nil, fmt.Errorf("%d results for %d operations: %w", len(results), count, ErrPartialResponse)
	}
	return results, nil
}
