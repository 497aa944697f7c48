package status

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/model"
)

// Erase is the state of the workflow Erase, while it runs or has work left.
type Erase struct {
	JobState
	// PendingInstances counts the erased instances whose data may still be stored.
	PendingInstances int64 `json:"pendingInstances"`
}

func (b *reportBuilder) readErase(ctx context.Context) {
	var erase Erase
	var hasExcludedVariables bool
	erasures := b.reader.Store.Erasures
	// Temporal is read first, so that a run which has just completed is not reported as interrupted.
	erase.JobState = b.describeWorkflow(ctx, b.reader.Jobs.Prefix.JobID(model.JobErase)).JobState
	isKnown := b.queryService(ctx, &b.report.Target, func(ctx context.Context) (err error) {
		erase.PendingInstances, err = erasures.CountPending(ctx)
		if err == nil {
			hasExcludedVariables, err = erasures.HasExcludedVariables(ctx)
		}
		return err
	})
	isStopped := erase.State == model.StateStopped
	if erase.State == model.StateStalled {
		b.addProblem(ProblemStalled, "the erasure is stalled: %s", erase.LastError)
	}
	if isStopped && erase.PendingInstances > 0 {
		b.addProblem(ProblemErasureIncomplete, "the data of %s may still be stored: unless an erasure, a copy or a restore is in progress, run `tidemark erase --resume`",
			humanize.FormatCount(erase.PendingInstances, "erased process instance"))
	}
	if isStopped && hasExcludedVariables {
		b.addProblem(ProblemErasureIncomplete, "values of the variables in tidemark.variables.exclude are still stored: run `tidemark erase --excluded-variables`")
	}
	if isKnown && (erase.PendingInstances > 0 || erase.State == model.StateRunning || erase.State == model.StatePaused || erase.State == model.StateStalled) {
		b.report.Erase = &erase
	}
}
