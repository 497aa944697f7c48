package starter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidemark-project/tidemark/internal/service"
	"github.com/tidemark-project/tidemark/internal/status"
)

// acknowledgement is the operator action for one kind of problem. It returns a description of each thing it accepted.
type acknowledgement func(ctx context.Context, deps *service.Dependencies) ([]string, error)

var acknowledgements = map[status.ProblemKind]acknowledgement{
	status.ProblemGap: func(ctx context.Context, deps *service.Dependencies) ([]string, error) {
		return deps.Importer.AcknowledgeGaps(ctx)
	},
	status.ProblemDataMissing: func(ctx context.Context, deps *service.Dependencies) (descriptions []string, err error) {
		plan, planErr := deps.Store.Schema.Plan(ctx) // It fails while the meta index is unreadable, which the next call explains.
		indices, err := deps.Store.AcknowledgeMissingData(ctx)
		if err == nil && planErr == nil && plan.StoredVersion == 0 && len(indices) == 0 {
			return []string{"no indices existed under the prefix " + deps.Store.Prefix + ", so they were created empty"}, nil
		}
		for _, index := range indices {
			descriptions = append(descriptions, "the data of "+index.Name+" is lost")
		}
		return descriptions, err
	},
	status.ProblemSettingsMismatch: func(ctx context.Context, deps *service.Dependencies) (descriptions []string, err error) {
		differences, err := deps.Identity.AdoptSettings(ctx)
		for _, difference := range differences {
			descriptions = append(descriptions, fmt.Sprintf("%s changes from %q to %q", difference.Key, difference.Expected, difference.Actual))
		}
		return descriptions, err
	},
	status.ProblemBrokerRecreated: func(ctx context.Context, deps *service.Dependencies) ([]string, error) {
		return deps.Importer.AcknowledgeConflicts(ctx)
	},
}

func newAcknowledgeCommand() *cobra.Command {
	var kinds []string
	for kind := range acknowledgements {
		kinds = append(kinds, string(kind))
	}
	slices.Sort(kinds)
	return &cobra.Command{
		Use:   "acknowledge KIND",
		Short: "Accept a problem that only an operator can clear",
		Long: `Clears the present problems of one kind. Read the runbook first: it says when each one is safe to accept.

  gap               accepts that the missing records are lost
  broker-recreated  accepts the source's records as those of the imported broker
  data-missing      accepts the loss of deleted indices, and recreates those that are required
  settings-mismatch makes this command's settings the installation's`,
		Example:   "  tidemark acknowledge gap",
		ValidArgs: kinds,
		Args: func(_ *cobra.Command, arguments []string) error {
			if len(arguments) != 1 || !slices.Contains(kinds, arguments[0]) {
				return fmt.Errorf("expected one of %s", strings.Join(kinds, ", "))
			}
			return nil
		},
		RunE: withSession(func(ctx context.Context, s *session, arguments []string) error {
			accepted, err := acknowledgements[status.ProblemKind(arguments[0])](ctx, s.deps)
			for _, description := range accepted {
				s.out.printf("Acknowledged: %s.\n", description)
			}
			if err == nil && len(accepted) == 0 {
				s.out.printf("There is no %s problem to acknowledge.\n", arguments[0])
			}
			return err
		}),
	}
}
