package status

import (
	"context"

	"github.com/tidemark-project/tidemark/model"
)

func (b *reportBuilder) readBackfill(ctx context.Context) {
	var isPending, isPaused bool
	isKnown := b.queryService(ctx, &b.report.Target, func(ctx context.Context) error {
		progress, err := b.reader.Store.State.LoadBackfill(ctx)
		isPending = progress.IsPending
		if isPending && err == nil {
			isPaused, err = b.reader.Store.State.IsPaused(ctx, model.SourceID{Job: model.JobBackfill})
		}
		return err
	})
	if !isKnown || !isPending {
		return
	}
	state := b.describeWorkflow(ctx, b.reader.Jobs.Prefix.JobID(model.JobBackfill)).JobState
	switch {
	case state.State == model.StateStalled:
		b.addProblem(ProblemStalled, "the backfill of variables is stalled: %s", state.LastError)
	case state.State == model.StateStopped && state.LastError != "":
		b.addProblem(ProblemRunFailed, "the backfill of variables failed: %s; fix the cause, and `tidemark run` restarts it", state.LastError)
	case state.State == model.StateStopped && isPaused:
		state.State = model.StatePaused
	}
	b.report.Backfill = &state
}
