package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/model"
)

// CursorStore holds the import cursor of every stream.
type CursorStore struct {
	client *elastic.Client
	writer *Writer
	alias  string
}

// PartitionCursors are the stored cursors of one partition.
type PartitionCursors struct {
	// Streams has one cursor for each of record.ValueTypes, in that order. An unsaved cursor is at position 0.
	Streams  []zeebe.Cursor
	versions []elastic.Version
}

// ImportedThrough returns a position up to which every stream of the partition has been imported.
func (c PartitionCursors) ImportedThrough() (position int64) {
	for _, cursor := range c.Streams {
		position = max(position, cursor.ImportedThrough)
	}
	return position
}

// HasSameVersions reports whether no cursor was saved, deleted or restored between loading c and other.
func (c PartitionCursors) HasSameVersions(other PartitionCursors) bool {
	return slices.Equal(c.versions, other.versions)
}

type cursorDocument struct {
	ID string `json:"id"`
	zeebe.Cursor
}

// Load reads the cursors of partition in real time, so it needs no refresh.
func (s *CursorStore) Load(ctx context.Context, partition int) (PartitionCursors, error) {
	loaded, err := s.LoadAll(ctx, []int{partition})
	if err != nil {
		return PartitionCursors{}, err
	}
	return loaded[0], nil
}

// LoadAll is Load for several partitions.
func (s *CursorStore) LoadAll(ctx context.Context, partitions []int) ([]PartitionCursors, error) {
	loaded := make([]PartitionCursors, len(partitions))
	var ids []string
	for i, partition := range partitions {
		loaded[i].Streams = zeebe.NewProgress(partition, nil).Cursors
		for _, cursor := range loaded[i].Streams {
			ids = append(ids, cursor.ID())
		}
	}
	err := s.writer.Read(ctx, s.alias, ids, func(first int, hits []elastic.Hit) error {
		for i, hit := range hits {
			cursors := &loaded[(first+i)/len(record.ValueTypes)]
			cursor := &cursors.Streams[len(cursors.versions)]
			cursors.versions = append(cursors.versions, hit.Version)
			if !hit.Exists() {
				continue
			}
			if err := jsoncodec.Unmarshal(hit.Source, cursor); err != nil {
				return fmt.Errorf("cursor %s in %s is corrupt; delete it to re-import its stream: %w", hit.ID, s.alias, err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("load cursors: %w", addMigrateHint(err))
	}
	return loaded, nil
}

// Update applies change to the current cursors of partition, and again if the import saves them in the meantime.
func (s *CursorStore) Update(ctx context.Context, partition int, change func([]zeebe.Cursor)) error {
	for {
		saved, err := s.Load(ctx, partition)
		if err != nil {
			return err
		}
		next := zeebe.CloneCursors(saved.Streams)
		change(next)
		if _, err := s.Save(ctx, saved, next); !errors.Is(err, ErrVersionConflict) {
			return err
		}
	}
}

// Save stores the cursors of next that differ from saved, and returns the new state. It returns ErrVersionConflict if
// another writer has saved one of them since saved was loaded. It is idempotent. Call it only after the data is written.
func (s *CursorStore) Save(ctx context.Context, saved PartitionCursors, next []zeebe.Cursor) (PartitionCursors, error) {
	var operations []elastic.Operation
	var changedStreams []int
	for i, cursor := range next {
		if cursor.Equal(saved.Streams[i]) {
			continue
		}
		source, err := jsoncodec.Marshal(cursorDocument{cursor.ID(), cursor})
		if err != nil {
			return saved, err
		}
		operations = append(operations, newConditionalWrite(cursor.ID(), source, saved.versions[i]))
		changedStreams = append(changedStreams, i)
	}
	versions, err := s.writer.compareAndSet(ctx, s.alias, operations)
	if err != nil {
		return saved, fmt.Errorf("save cursors: %w", addMigrateHint(err))
	}
	updated := PartitionCursors{Streams: next, versions: slices.Clone(saved.versions)}
	for i, stream := range changedStreams {
		updated.versions[stream] = versions[i]
	}
	return updated, nil
}

// ListPartitions returns the partitions that have a searchable cursor, in ascending order.
func (s *CursorStore) ListPartitions(ctx context.Context) ([]int, error) {
	partitions, err := zeebe.AggregatePartitions(ctx, s.client, []string{s.alias}, elastic.MatchAll())
	if err != nil {
		return nil, fmt.Errorf("list the partitions of cursors: %w", err)
	}
	return partitions, nil
}

// RefreshAndListPartitions is like ListPartitions, but includes cursors that were saved since the last refresh.
func (s *CursorStore) RefreshAndListPartitions(ctx context.Context) ([]int, error) {
	if err := s.client.Refresh(ctx, s.alias); err != nil {
		return nil, err
	}
	return s.ListPartitions(ctx)
}

// deleteAll returns a model.NonRetryableError if a cursor has a broker conflict, which its deletion would clear.
func (s *CursorStore) deleteAll(ctx context.Context) error {
	partitions, err := s.RefreshAndListPartitions(ctx)
	if err != nil {
		return err
	}
	loaded, err := s.LoadAll(ctx, partitions)
	if err != nil {
		return err
	}
	var deletions []Deletion
	for _, cursors := range loaded {
		if conflict := zeebe.FindConflict(cursors.Streams); conflict != nil {
			return model.NonRetryableError("resolve the problem broker-recreated first: " + conflict.Error())
		}
		for _, cursor := range cursors.Streams {
			deletions = append(deletions, Deletion{ID: cursor.ID()})
		}
	}
	_, err = s.writer.Delete(ctx, s.alias, deletions)
	return err
}
