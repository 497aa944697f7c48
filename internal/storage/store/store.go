// Package store manages Tidemark's indices: their schema, the bulk writer, cursors, rejections, state documents,
// archive queries and snapshots. It modifies and deletes only indices that carry its owner metadata, and writes only
// through aliases, so that no write can create an index.
package store

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// Options configure the names of an installation's indices and the settings of new ones.
type Options struct {
	Prefix string
	// Shards defaults to 1.
	Shards int
	// Replicas defaults to one replica if the cluster has a node for it, and to none otherwise.
	Replicas *int
	// RetentionAge is the date math age, such as "30d", from which the deletion of a dated index is no data loss.
	// If it is empty, every deletion that Tidemark did not make is one.
	RetentionAge string
	// Exclusion selects the variables that are not stored.
	Exclusion projection.Exclusion
}

// Store groups the storage components of one installation. All of them are safe for concurrent use.
type Store struct {
	Prefix     string
	Aliases    Aliases
	Writer     *Writer
	Documents  *DocumentStore
	Searcher   *Searcher
	Cursors    *CursorStore
	Rejections *RejectionStore
	State      *StateStore
	Indices    *IndexManager
	Schema     *Schema
	Archive    *ArchiveStore
	Snapshots  *SnapshotStore
	Erasures   *ErasureStore
	Exclusion  projection.Exclusion

	client *elastic.Client
}

// New returns a Store without contacting the cluster.
func New(client *elastic.Client, options Options) *Store {
	aliases, writer := Aliases{options.Prefix}, &Writer{client: client}
	s := &Store{Prefix: options.Prefix, Aliases: aliases, Writer: writer, Exclusion: options.Exclusion, client: client}
	s.Erasures = &ErasureStore{WriteWindow: defaultWriteWindow, store: s}
	s.Indices = &IndexManager{client: client, options: options, aliases: aliases, instanceFields: instanceFields}
	s.Documents = &DocumentStore{client: client, writer: writer, indices: s.Indices, aliases: aliases, erasures: s.Erasures}
	s.Cursors = &CursorStore{client: client, writer: writer, alias: aliases.Positions()}
	s.Rejections = &RejectionStore{client: client, writer: writer, alias: aliases.Rejected(), erasures: s.Erasures}
	s.State = &StateStore{client: client, writer: writer, alias: aliases.Meta(), checkRead: s.Indices.checkMetaRead}
	s.Searcher = &Searcher{client: client, indices: s.Indices, state: s.State, aliases: aliases}
	s.Schema = &Schema{indices: s.Indices, state: s.State, writer: writer, aliases: aliases}
	s.Archive = &ArchiveStore{client: client, writer: writer, cursors: s.Cursors, state: s.State, liveAlias: aliases.Live(), indices: s.Indices}
	s.Indices.state, s.Indices.archive = s.State, s.Archive
	s.Snapshots = &SnapshotStore{client: client}
	return s
}

// IsIndexMissing reports whether err was caused by a missing index or alias.
func IsIndexMissing(err error) bool { return elastic.IsIndexMissing(err) }

// Refresh makes every imported document, cursor, rejection and feature searchable.
func (s *Store) Refresh(ctx context.Context) error {
	if err := s.client.Refresh(ctx, s.Aliases.Live(), s.Aliases.Definitions(), s.Aliases.Positions(), s.Aliases.Rejected()); err != nil {
		return err
	}
	return s.Indices.refreshReadable(ctx, s.Indices.archivePattern(), s.Indices.LayerIndexName("*"))
}
