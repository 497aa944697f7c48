// Package gisapi contains what the GIS protocols share: layer access control, served field names, validation of
// filter values, routing and streamed responses.
package gisapi

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
)

// ErrLayerNotFound deliberately does not distinguish a forbidden layer from a missing one.
var ErrLayerNotFound = httpjson.Errorf(http.StatusNotFound, "the layer does not exist, or you lack the required role")

// Catalog returns only the layers that the principal in the context may access.
type Catalog struct {
	// configured holds layers whose Description and Fields are not loaded.
	configured []Layer
}

// Layer is a published layer with its configuration.
type Layer struct {
	Kind config.Kind
	// ID is the configured layerId, or else the lowest unused number in configuration order.
	ID          int
	Storage     layer.Layer
	Description layer.Description
	// Fields starts with the object ID and the record ID. Names are unique, ignoring case.
	Fields []Field

	// fieldIndexes maps lower-case names to indexes in Fields.
	fieldIndexes map[string]int
}

// NewCatalog returns a catalog with one layer for each of kinds.
func NewCatalog(repository *layer.Repository, kinds []config.Kind) *Catalog {
	isUsed := map[int]bool{}
	for _, kind := range kinds {
		if kind.LayerID != nil {
			isUsed[*kind.LayerID] = true
		}
	}
	catalog := &Catalog{}
	for _, kind := range kinds {
		id := 0
		for isUsed[id] {
			id++
		}
		if kind.LayerID != nil {
			id = *kind.LayerID
		}
		isUsed[id] = true
		catalog.configured = append(catalog.configured, Layer{Kind: kind, ID: id, Storage: repository.Open(kind.Layer)})
	}
	return catalog
}

// ListLayers omits the layers that are not published yet.
func (c *Catalog) ListLayers(ctx context.Context) (layers []*Layer, err error) {
	for _, configured := range c.listAccessible(ctx) {
		loaded, err := loadLayer(ctx, configured)
		if err == nil {
			layers = append(layers, loaded)
		} else if !errors.Is(err, layer.ErrNotPublished) {
			return nil, err
		}
	}
	return layers, nil
}

// FindByName returns the named layer, or ErrLayerNotFound.
func (c *Catalog) FindByName(ctx context.Context, name string) (*Layer, error) {
	return c.findLayer(ctx, func(l Layer) bool { return l.Kind.Layer == name })
}

// FindByID returns the layer with id, or ErrLayerNotFound.
func (c *Catalog) FindByID(ctx context.Context, id int) (*Layer, error) {
	return c.findLayer(ctx, func(l Layer) bool { return l.ID == id })
}

func (c *Catalog) findLayer(ctx context.Context, isMatch func(Layer) bool) (*Layer, error) {
	accessible := c.listAccessible(ctx)
	index := slices.IndexFunc(accessible, isMatch)
	if index < 0 {
		return nil, ErrLayerNotFound
	}
	return loadLayer(ctx, accessible[index])
}

func (c *Catalog) listAccessible(ctx context.Context) []Layer {
	principal := access.PrincipalFromContext(ctx)
	return slices.DeleteFunc(slices.Clone(c.configured), func(l Layer) bool { return !principal.CanAccessLayer(l.Kind) })
}

// loadLayer returns a copy of l with its current description and fields.
func loadLayer(ctx context.Context, l Layer) (_ *Layer, err error) {
	if l.Description, err = l.Storage.Describe(ctx); err != nil {
		return nil, err
	}
	l.buildFields()
	return &l, nil
}
