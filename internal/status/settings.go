package status

import "context"

// readSettings reports the processes whose settings or target cluster are not the installation's.
func (b *reportBuilder) readSettings(ctx context.Context) {
	var pollerIDs []string
	if b.reader.Jobs.Temporal != nil {
		b.queryService(ctx, &b.report.Temporal, func(ctx context.Context) (err error) {
			pollerIDs, err = b.reader.Jobs.ListWorkers(ctx)
			return err
		})
	}
	b.queryService(ctx, &b.report.Target, func(ctx context.Context) error {
		messages, err := b.reader.Identity.DescribeMismatches(ctx)
		if err != nil {
			return err
		}
		for _, message := range messages {
			b.addProblem(ProblemSettingsMismatch, "%s", message)
		}
		message, err := b.reader.Identity.DescribeOtherTarget(ctx, pollerIDs)
		if message != "" {
			b.addProblem(ProblemSettingsMismatch, "%s", message)
		}
		return err
	})
}
