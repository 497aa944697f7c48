// Package ignite keeps a copy of each layer in an SQL table of Apache Ignite 2.
//
// SQL defines the table, and rows are written to the table's cache as binary objects. Ignite's two SQL engines have no
// common upsert statement, and a cache operation needs no parsing or planning.
package ignite

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/storage/ignite/thinclient"
)

// ErrTableMissing means that a layer's table does not exist.
var ErrTableMissing = errors.New("the table does not exist")

var errForeignTable = errors.New("this installation did not create it, so it is left unchanged: drop the table or rename the layer")

// Error is a failed operation on a table, as opposed to a failure to read the layer.
type Error struct {
	Table string
	Err   error
}

func (e *Error) Error() string { return fmt.Sprintf("Ignite table %s: %v", e.Table, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// IsPermanent reports whether a retry cannot succeed without an operator's action.
func (e *Error) IsPermanent() bool {
	return errors.Is(e.Err, errForeignTable) || thinclient.IsPermanent(e.Err)
}

// IsOutage reports whether Ignite did not respond, as opposed to rejecting the request or the credentials.
func (e *Error) IsOutage() bool { return thinclient.IsUnavailable(e.Err) && !e.IsPermanent() }

// Database provides the tables of an installation. It is safe for concurrent use.
type Database struct {
	client *thinclient.Client
	prefix string
}

// NewDatabase returns nil if settings has no address. prefix is the installation's index prefix. It sends no request.
func NewDatabase(settings config.Ignite, prefix string) (*Database, error) {
	if !settings.IsConfigured() {
		return nil, nil
	}
	options := thinclient.Options{Addresses: settings.Addresses, Username: settings.Username, Password: settings.Password.Reveal()}
	if settings.TLSEnabled {
		var err error
		if options.TLS, err = settings.TLS.BuildConfig(); err != nil {
			return nil, err
		}
	}
	return &Database{client: thinclient.New(options), prefix: prefix}, nil
}

// FormatTableName returns the name of a layer's table. It is in upper case, so that SQL need not quote it.
func FormatTableName(layerName string) string { return strings.ToUpper(layerName) }

// formatCacheName returns the name of the cache behind a layer's table, which marks the table as this installation's.
func (d *Database) formatCacheName(layerName string) string {
	return "tidemark." + d.prefix + "." + layerName
}

// CountRows returns the row count of a layer's table, or ErrTableMissing. It changes nothing.
func (d *Database) CountRows(ctx context.Context, layerName string) (int64, error) {
	rowCount, err := d.client.CountEntries(ctx, d.formatCacheName(layerName))
	if thinclient.IsCacheNotFound(err) {
		return 0, ErrTableMissing
	}
	return rowCount, err
}
