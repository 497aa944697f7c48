package thinclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

const (
	requestTimeout = time.Minute
	// maxResponseBytes is far above a page of rows. The first bytes of an HTTP response exceed it as a length.
	maxResponseBytes = 256 << 20
	maxMessageRunes  = 500

	handshakeCode, thinClientCode = 1, 2
)

// protocolVersion is the first version with authentication. Later ones add nothing that this package uses.
var protocolVersion = [...]int16{1, 1, 0}

// Status codes of a ServerError.
const (
	statusCacheNotFound        = 1000
	statusPermissionDenied     = 1012
	statusAuthenticationFailed = 2000
)

// ServerError is a request or handshake that the server rejected.
type ServerError struct {
	Status  int32
	Message string
}

func (e *ServerError) Error() string { return fmt.Sprintf("%.*s", maxMessageRunes, e.Message) }

func hasStatus(err error, status int32) bool {
	serverError, ok := errors.AsType[*ServerError](err)
	return ok && serverError.Status == status
}

// IsCacheNotFound reports whether err is the response to an operation on a cache that does not exist.
func IsCacheNotFound(err error) bool { return hasStatus(err, statusCacheNotFound) }

// IsPermanent reports whether err is caused by credentials, permissions or certificates, so that a retry cannot succeed.
func IsPermanent(err error) bool {
	_, isCertificateError := errors.AsType[*tls.CertificateVerificationError](err)
	return isCertificateError || hasStatus(err, statusAuthenticationFailed) || hasStatus(err, statusPermissionDenied)
}

// connection carries one request at a time.
type connection struct {
	net.Conn
	address       string
	lastRequestID int64
}

func openConnection(ctx context.Context, address string, options Options) (*connection, error) {
	dial := new(net.Dialer).DialContext
	if options.TLS != nil {
		dial = (&tls.Dialer{Config: options.TLS}).DialContext
	}
	socket, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: socket, address: address}
	if err := c.performHandshake(ctx, options); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *connection) performHandshake(ctx context.Context, options Options) error {
	request := encoder{handshakeCode}
	for _, number := range protocolVersion {
		request.writeInt16(number)
	}
	request.writeByte(thinClientCode)
	if options.Username != "" {
		request.writeString(options.Username)
		request.writeString(options.Password)
	}
	response, err := c.exchangeMessages(ctx, request, nil)
	if err != nil {
		return fmt.Errorf("the handshake failed (check that this is the client port of Ignite 2, and that the TLS settings match): %w", err)
	}
	return decodeHandshake(response)
}

func decodeHandshake(response *decoder) error {
	if isAccepted := response.readByte() == 1; isAccepted {
		return nil
	}
	response.readBytes(2 * len(protocolVersion))
	rejection := &ServerError{Message: response.readString()}
	rejection.Status = response.readInt32()
	if response.err != nil {
		return response.err
	}
	return rejection
}

// sendRequest returns the body of a successful response.
func (c *connection) sendRequest(ctx context.Context, operation int16, body encoder) (*decoder, error) {
	c.lastRequestID++
	var header encoder
	header.writeInt16(operation)
	header.writeInt64(c.lastRequestID)
	response, err := c.exchangeMessages(ctx, header, body)
	if err != nil {
		return nil, err
	}
	return response, decodeHeader(response, c.lastRequestID)
}

func decodeHeader(response *decoder, requestID int64) error {
	if id := response.readInt64(); id != requestID {
		response.recordError("the request ID is %d, expected %d", id, requestID)
	}
	if status := response.readInt32(); status != 0 {
		return &ServerError{Status: status, Message: response.readString()}
	}
	return response.err
}

// exchangeMessages closes the connection if ctx is done or requestTimeout expires before the response has been read.
func (c *connection) exchangeMessages(ctx context.Context, header, body encoder) (_ *decoder, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { c.Close() })
	defer func() {
		if !stop() {
			err = fmt.Errorf("no response: %w", ctx.Err())
		}
	}()
	var prefix encoder
	prefix.writeLength(len(header) + len(body))
	if _, err := (&net.Buffers{append(prefix, header...), body}).WriteTo(c.Conn); err != nil {
		return nil, err
	}
	return readMessage(c.Conn)
}

// readMessage allocates memory for the bytes that arrive, rather than for the length that the peer declares.
func readMessage(reader io.Reader) (*decoder, error) {
	var length uint32
	if err := binary.Read(reader, binary.LittleEndian, &length); err != nil {
		return nil, fmt.Errorf("read the response: %w", err)
	}
	if length > maxResponseBytes {
		return nil, fmt.Errorf("%w: its length %d exceeds the limit of %d bytes", errMalformed, length, maxResponseBytes)
	}
	var message bytes.Buffer
	if _, err := io.CopyN(&message, reader, int64(length)); err != nil {
		return nil, fmt.Errorf("read the response: %w", err)
	}
	return &decoder{remaining: message.Bytes()}, nil
}
