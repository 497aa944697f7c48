package starter

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/internal/status"
)

func newStatusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Show each job's state, backlog and problems",
		Long: `Reads the clusters and Temporal, needs no running worker, and changes nothing. It prints the available
information, and exits with status 1 only if a cluster cannot be read.`,
		Example: "  tidemark status\n  tidemark status --json | jq .problems",
		Args:    cobra.NoArgs,
		RunE:    withSession(func(ctx context.Context, s *session, _ []string) error { return printStatus(ctx, s, asJSON) }),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func printStatus(ctx context.Context, s *session, asJSON bool) error {
	err := s.connect(ctx, service.ConnectOnly)
	if _, isConfigError := errors.AsType[*config.Error](err); isConfigError {
		return err
	}
	reader := service.NewStatusReader(s.deps, s.temporal)
	reader.IncludeSourceIndices = true
	if err != nil && !errors.Is(err, jobs.ErrNotRunning) {
		reader.Temporal.Error = cmp.Or(errors.Unwrap(err), err).Error()
	}
	report := reader.ReadReport(ctx)
	if err := cmp.Or(ctx.Err(), writeReport(s.out.stdout, report, asJSON)); err != nil {
		return err
	}
	for _, cluster := range []status.Service{report.Target, report.Source} {
		if cluster.Error != "" {
			return fmt.Errorf("the status is incomplete, because the cluster at %s cannot be read", cluster.Address)
		}
	}
	return nil
}

func writeReport(out io.Writer, report *status.Report, asJSON bool) error {
	if !asJSON {
		_, err := io.WriteString(out, report.FormatTable())
		return err
	}
	return jsoncodec.WriteLine(out, report, jsontext.WithIndent("  "))
}
