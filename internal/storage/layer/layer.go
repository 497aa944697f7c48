// Package layer stores GeoJSON features in a spatial index, and queries them.
//
// A layer is one index. It is updated in place, so a sync never empties it.
// The read alias is created when the layer is first published.
package layer

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// Indexed fields of a stored feature.
const (
	fieldID           = "id"
	fieldObjectID     = "objectId"
	fieldGeometry     = "geometry"
	fieldGeometryType = "geometryType"
	fieldTerms        = "terms"
	fieldFields       = "fields"
	fieldSortKeys     = "sortKeys"
	fieldFormat       = "format"
)

// FeatureFormat is the version of a stored feature's encoding. A sync reloads a layer that it wrote in another version.
const FeatureFormat = 2

// Role identifies the index of a layer.
const Role store.Role = "layer"

var (
	aggregatableDouble = store.Field{Type: "double", Index: new(false)}

	mapping = store.Fields{
		"type":            store.Unindexed,
		fieldID:           store.Keyword,
		fieldGeometry:     {Type: "geo_shape"},
		"properties":      store.Unindexed,
		fieldObjectID:     store.Integer,
		fieldGeometryType: store.Keyword,
		"revision":        store.Unindexed,
		"bounds": {Properties: store.Fields{
			"west": aggregatableDouble, "south": aggregatableDouble, "east": aggregatableDouble, "north": aggregatableDouble,
		}},
		fieldTerms:    {Type: "keyword", DocValues: new(false)},
		fieldFields:   store.Keyword,
		fieldSortKeys: {Type: "object", Dynamic: "false"},
		fieldFormat:   store.Integer,
	}
)

// Repository provides the layers of an installation.
type Repository struct {
	client *elastic.Client
	store  *store.Store
}

// NewRepository returns the repository for target. client must connect to the same cluster.
func NewRepository(client *elastic.Client, target *store.Store) *Repository {
	return &Repository{client: client, store: target}
}

// Open returns a handle for the named layer, which need not exist. It sends no request.
func (r *Repository) Open(name string) Layer {
	return Layer{Name: name, client: r.client, store: r.store}
}

// Layer reads and writes the features of one layer. It is safe for concurrent use.
type Layer struct {
	Name   string
	client *elastic.Client
	store  *store.Store
}

// Alias returns the read alias, which does not exist until the layer is published.
func (l Layer) Alias() string { return l.store.Prefix + "-layer-" + l.Name }

func (l Layer) writeAlias() string { return l.store.Prefix + "-sync-" + l.Name }

func (l Layer) defineIndex(alias string) store.Index {
	return store.Index{
		Name: l.store.Indices.LayerIndexName(l.Name), Role: Role, Fields: mapping,
		Aliases: map[string]store.IndexAlias{alias: {}},
	}
}

// Prepare creates the index and its write alias if necessary, and reports whether the read alias exists.
func (l Layer) Prepare(ctx context.Context) (isPublished bool, err error) {
	index := l.defineIndex(l.writeAlias())
	if err := l.store.Indices.Ensure(ctx, index); err != nil {
		return false, err
	}
	if err := l.repairCounter(ctx); err != nil {
		return false, err
	}
	existing, err := l.store.Indices.List(ctx, index.Name)
	_, isPublished = existing[index.Name].Aliases[l.Alias()]
	return isPublished, err
}

// Refresh makes all written features searchable.
func (l Layer) Refresh(ctx context.Context) error { return l.client.Refresh(ctx, l.writeAlias()) }
