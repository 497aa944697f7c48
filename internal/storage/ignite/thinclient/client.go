// Package thinclient implements the part of Apache Ignite 2's thin client protocol that loading a table needs: the
// handshake, SQL with string parameters and results, and bulk operations on binary objects with string keys.
package thinclient

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	maxConnections = 16
	connectTimeout = 10 * time.Second
)

// Options configures a Client.
type Options struct {
	// Addresses lists host:port of at least one node of one cluster.
	Addresses          []string
	Username, Password string
	// TLS is nil for an unencrypted connection.
	TLS *tls.Config
}

// unavailableError marks a failure to connect, or a connection that broke during a request.
type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

// IsUnavailable reports whether err means that no node accepted a connection or responded to the request.
func IsUnavailable(err error) bool {
	_, isUnavailable := errors.AsType[unavailableError](err)
	return isUnavailable
}

// Client is a pool of connections to a cluster. It is safe for concurrent use.
type Client struct {
	options   Options
	semaphore chan struct{}
	idle      chan *connection
	// addressIndex selects the address to try first.
	addressIndex atomic.Int32
}

// New returns a Client. It opens no connection.
func New(options Options) *Client {
	return &Client{options: options, semaphore: make(chan struct{}, maxConnections), idle: make(chan *connection, maxConnections)}
}

// withConnection calls action with exclusive use of a connection. If a pooled connection fails, it repeats action on a
// new one, because the node may have restarted or left while the connection was idle.
func (c *Client) withConnection(ctx context.Context, action func(*connection) error) error {
	select {
	case c.semaphore <- struct{}{}:
		defer func() { <-c.semaphore }()
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case pooled := <-c.idle:
		if isBroken, err := c.runAndRelease(pooled, action); !isBroken || ctx.Err() != nil {
			return err
		}
	default:
	}
	opened, err := c.connect(ctx)
	if err == nil {
		_, err = c.runAndRelease(opened, action)
	}
	return err
}

// runAndRelease calls action, and then returns conn to the pool, or closes it if it is broken.
func (c *Client) runAndRelease(conn *connection, action func(*connection) error) (isBroken bool, err error) {
	err = action(conn)
	if _, isRejection := errors.AsType[*ServerError](err); err != nil && !isRejection {
		conn.Close()
		return true, unavailableError{fmt.Errorf("%s: %w", conn.address, err)}
	}
	select {
	case c.idle <- conn:
	default:
		conn.Close()
	}
	return false, err
}

// connect tries each address once, starting with the last one that worked. The addresses share the time until the
// deadline of ctx, so that an unresponsive node does not prevent an attempt on the next one.
func (c *Client) connect(ctx context.Context) (_ *connection, failures error) {
	addresses, firstIndex := c.options.Addresses, int(c.addressIndex.Load())
	for attempt := range addresses {
		timeout, index := connectTimeout, (firstIndex+attempt)%len(addresses)
		if deadline, ok := ctx.Deadline(); ok {
			timeout = min(timeout, time.Until(deadline)/time.Duration(len(addresses)-attempt))
		}
		attemptCtx, cancel := context.WithTimeout(ctx, timeout)
		conn, err := openConnection(attemptCtx, addresses[index], c.options)
		cancel()
		if err == nil {
			c.addressIndex.Store(int32(index))
			return conn, nil
		}
		err = fmt.Errorf("%s: %w", addresses[index], err)
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
	}
	return nil, unavailableError{failures}
}
