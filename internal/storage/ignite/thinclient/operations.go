package thinclient

import (
	"context"
)

// Operation codes. Every operation is idempotent, because withConnection may repeat it.
const (
	operationGetAll        = 1003
	operationPutAll        = 1004
	operationRemoveKeys    = 1018
	operationGetSize       = 1020
	operationQuery         = 2004
	operationGetQueryPage  = 2005
	operationPutBinaryType = 3003
)

const (
	// Schema is the SQL schema of all statements.
	Schema        = "PUBLIC"
	queryPageSize = 5000
)

// Entry is a key and its value in a cache.
type Entry struct {
	Key   string
	Value Object
}

func newCacheRequest(cacheName string, capacity int) encoder {
	request := make(encoder, 0, capacity)
	request.writeInt32(computeHash(cacheName))
	request.writeByte(0) // No flag is set.
	return request
}

// sendRequest calls decode, unless it is nil, with the body of a successful response.
func (c *Client) sendRequest(ctx context.Context, operation int16, request encoder, decode func(*decoder)) error {
	return c.withConnection(ctx, func(conn *connection) error {
		response, err := conn.sendRequest(ctx, operation, request)
		if err != nil || decode == nil {
			return err
		}
		decode(response)
		return response.err
	})
}

// RegisterType stores the metadata with which the server and other clients read the fields of objectType.
func (c *Client) RegisterType(ctx context.Context, objectType *ObjectType) error {
	var request encoder
	objectType.writeMetadata(&request)
	return c.sendRequest(ctx, operationPutBinaryType, request, nil)
}

// PutAll inserts or replaces entries. Each entry is replaced atomically.
func (c *Client) PutAll(ctx context.Context, cacheName string, entries []Entry) error {
	capacity := 2 * maxValueOverheadBytes
	for _, entry := range entries {
		capacity += maxValueOverheadBytes + len(entry.Key) + len(entry.Value)
	}
	request := newCacheRequest(cacheName, capacity)
	request.writeLength(len(entries))
	for _, entry := range entries {
		request.writeString(entry.Key)
		request = append(request, entry.Value...)
	}
	return c.sendRequest(ctx, operationPutAll, request, nil)
}

// GetAll returns the values of those keys that exist.
func (c *Client) GetAll(ctx context.Context, cacheName string, keys []string) (values map[string]Object, err error) {
	request := newCacheRequest(cacheName, 0)
	request.writeStrings(keys)
	err = c.sendRequest(ctx, operationGetAll, request, func(response *decoder) { values = decodeEntries(response) })
	return values, err
}

func decodeEntries(response *decoder) map[string]Object {
	values := map[string]Object{}
	for count := response.readLength(); count > 0 && response.err == nil; count-- {
		key := response.readString()
		values[key] = response.readObject()
	}
	return values
}

// RemoveKeys deletes the entries of those keys that exist.
func (c *Client) RemoveKeys(ctx context.Context, cacheName string, keys []string) error {
	request := newCacheRequest(cacheName, 0)
	request.writeStrings(keys)
	return c.sendRequest(ctx, operationRemoveKeys, request, nil)
}

// CountEntries returns the number of entries in the whole cluster, excluding backups.
func (c *Client) CountEntries(ctx context.Context, cacheName string) (count int64, err error) {
	request := newCacheRequest(cacheName, 0)
	request.writeLength(0) // Without peek modes, the server counts the primary copies.
	err = c.sendRequest(ctx, operationGetSize, request, func(response *decoder) { count = response.readInt64() })
	return count, err
}

// Execute runs an idempotent DDL statement.
func (c *Client) Execute(ctx context.Context, statement string) error {
	return c.sendRequest(ctx, operationQuery, newQueryRequest(statement, nil), nil)
}

// QueryStrings returns the result of a query that selects one VARCHAR column. arguments are bound to its parameters.
func (c *Client) QueryStrings(ctx context.Context, query string, arguments ...string) (values []string, err error) {
	err = c.withConnection(ctx, func(conn *connection) error {
		response, err := conn.sendRequest(ctx, operationQuery, newQueryRequest(query, arguments))
		if err != nil {
			return err
		}
		var pageRequest encoder
		pageRequest.writeInt64(decodeCursorID(response))
		values = nil
		for hasMore := true; hasMore && err == nil; {
			values, hasMore = decodePage(response, values)
			if hasMore {
				response, err = conn.sendRequest(ctx, operationGetQueryPage, pageRequest)
			} else {
				err = response.err
			}
		}
		return err
	})
	return values, err
}

func newQueryRequest(statement string, arguments []string) encoder {
	request := newCacheRequest("", 0) // The cache ID 0 selects no cache.
	request.writeString(Schema)
	request.writeLength(queryPageSize)
	request.writeInt32(0) // The row count is unlimited.
	request.writeString(statement)
	request.writeStrings(arguments)
	request.writeByte(0) // The statement may have any type.
	// The flags are: distributed joins, local, replicated only, enforce join order, collocated, lazy.
	request = append(request, 0, 0, 0, 0, 0, 1)
	request.writeInt64(requestTimeout.Milliseconds())
	request.writeByte(0) // The response omits the column names.
	return request
}

func decodeCursorID(response *decoder) int64 {
	cursorID := response.readInt64()
	if columnCount := response.readInt32(); columnCount != 1 {
		response.recordError("the result has %d columns, expected 1", columnCount)
	}
	return cursorID
}

// decodePage appends the rows of a page to values. The server closes a cursor after its last page.
func decodePage(response *decoder, values []string) (_ []string, hasMore bool) {
	for count := response.readLength(); count > 0 && response.err == nil; count-- {
		values = append(values, response.readString())
	}
	return values, response.readByte() != 0
}
