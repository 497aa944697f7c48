package starter

import (
	"bufio"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

func newExportCommand() *cobra.Command {
	var localChanges bool
	command := &cobra.Command{
		Use:     "export {LAYER | --local-changes}",
		Short:   "Write a layer as GeoJSON, or the claims and drafts that exist only in Tidemark, to standard output",
		Example: "  tidemark export wells > wells.geojson\n  tidemark export --local-changes > local-changes.json",
		Args: func(_ *cobra.Command, arguments []string) error {
			if len(arguments) > 1 || localChanges == (len(arguments) == 1) {
				return usageError("export takes either one layer's name or --local-changes")
			}
			return nil
		},
		RunE: withSession(func(ctx context.Context, s *session, arguments []string) error {
			if err := s.checkInstallation(ctx); err != nil {
				return err
			}
			if localChanges {
				return exportLocalChanges(ctx, s)
			}
			return exportLayer(ctx, s, arguments[0])
		}),
	}
	command.Flags().BoolVar(&localChanges, "local-changes", false, "list, as JSON, the claims and drafts that a rollback to Tasklist would lose")
	return command
}

func exportLayer(ctx context.Context, s *session, name string) error {
	exported := s.deps.Layers.Open(name)
	if _, err := exported.Describe(ctx); errors.Is(err, layer.ErrNotPublished) {
		return fmt.Errorf("%w: check its name in tidemark.osdu.kinds, and run `tidemark sync`", err)
	} else if err != nil {
		return err
	}
	count, err := exported.Export(ctx, s.out.stdout)
	if err != nil {
		return fmt.Errorf("export layer %s: %w", name, err)
	}
	s.deps.Log.Info("exported", "layer", name, "features", count)
	return nil
}

// exportLocalChanges writes a JSON array with one task per line. After an error, the output is not valid JSON.
func exportLocalChanges(ctx context.Context, s *session) error {
	if err := s.deps.Store.Refresh(ctx); err != nil {
		return err
	}
	out, count, separator := bufio.NewWriter(s.out.stdout), 0, ""
	fmt.Fprint(out, "[")
	err := s.deps.Tasks.VisitLocalChanges(ctx, func(change query.LocalChange) error {
		line, err := jsoncodec.Marshal(change)
		fmt.Fprintf(out, "%s\n%s", separator, line)
		count, separator = count+1, ","
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "\n]")
	s.deps.Log.Info("exported the local changes", "tasks", count)
	return out.Flush()
}
