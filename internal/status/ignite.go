package status

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/jobs/layersync"
	"github.com/tidemark-project/tidemark/internal/storage/ignite"
	"github.com/tidemark-project/tidemark/model"
)

// IgniteTable is the copy of a layer in Ignite.
type IgniteTable struct {
	Layer string `json:"layer"`
	Name  string `json:"table"`
	// RowCount is nil if Ignite cannot be read, and 0 if the table does not exist.
	RowCount *int64 `json:"rows"`
}

// readIgniteTables counts the rows of each layer's table. layers is nil if the target cannot be read.
func (b *reportBuilder) readIgniteTables(ctx context.Context, layers []model.LayerState) []IgniteTable {
	if b.reader.Ignite == nil {
		return nil
	}
	settings := b.reader.Config.OSDU
	b.report.Ignite.Address = settings.Ignite.FormatAddresses()
	tables := make([]IgniteTable, len(settings.Kinds))
	for i, kind := range settings.Kinds {
		tables[i] = IgniteTable{Layer: kind.Layer, Name: ignite.FormatTableName(kind.Layer)}
		var rowCount int64
		var isMissing bool
		isKnown := b.queryService(ctx, &b.report.Ignite, func(ctx context.Context) (err error) {
			rowCount, err = b.reader.Ignite.CountRows(ctx, kind.Layer)
			isMissing = errors.Is(err, ignite.ErrTableMissing)
			if isMissing {
				return nil
			}
			return err
		})
		if !isKnown {
			continue
		}
		tables[i].RowCount = &rowCount
		if layers != nil && !layers[i].LastSuccess.IsZero() {
			b.checkIgniteTable(ctx, kind, layers[i], tables[i], isMissing)
		}
	}
	return tables
}

// checkIgniteTable compares a table with the state that its layer had before the rows were counted.
func (b *reportBuilder) checkIgniteTable(ctx context.Context, kind config.Kind, state model.LayerState, table IgniteTable, isMissing bool) {
	finding := "does not exist"
	if !isMissing {
		// The counts may differ during a sync, including one that has started since state was read.
		if *table.RowCount == state.Features || state.Unfinished || !b.isLayerUnchanged(ctx, kind, state) {
			return
		}
		finding = fmt.Sprintf("has %s, but its layer has %s", humanize.FormatCount(*table.RowCount, "row"), humanize.FormatCount(state.Features, "feature"))
	}
	b.addProblem(ProblemIgniteTable, "the Ignite table %s %s: the next sync repairs it, or run `tidemark sync %s`", table.Name, finding, kind.Layer)
}

func (b *reportBuilder) isLayerUnchanged(ctx context.Context, kind config.Kind, previous model.LayerState) bool {
	var states []model.LayerState
	return b.queryService(ctx, &b.report.Target, func(ctx context.Context) (err error) {
		states, err = layersync.ReadStates(ctx, b.reader.Store, []config.Kind{kind})
		return err
	}) && states[0] == previous
}

func (t tableWriter) writeIgnite(service Service, tables []IgniteTable) {
	if service.Address == "" {
		return
	}
	t.writeRow("Ignite", service.describe())
	for _, table := range tables {
		t.writeRow("", table.Name+": "+formatOptionalCount(table.RowCount, "row"))
	}
}
