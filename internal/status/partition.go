package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// noProgressTimeout is how long a backlog may remain without progress.
	noProgressTimeout = time.Minute
	// stallConfirmationDelay gives an idle import time to read records that have just appeared with old timestamps.
	stallConfirmationDelay = 2 * time.Second
	// pollerStartTimeout gives a node time to find a new partition and start polling its task queue.
	pollerStartTimeout = 5 * time.Second
)

// partitionState is a Partition with the data that it was derived from.
type partitionState struct {
	Partition
	// stored are the cursors as the import saved them, and reconciled as it would update them now.
	// Both are nil if the target cannot be read.
	stored, reconciled []zeebe.Cursor
	conflict           *zeebe.BrokerConflict
	workflow           workflowState
}

func (b *reportBuilder) readPartition(ctx context.Context, p *partitionState, inventory *zeebe.Inventory) {
	prefix := b.reader.Jobs.Prefix
	queue := prefix.PartitionQueue(model.JobImport, p.ID)
	pollersKnown := false
	runConcurrently(ctx,
		func(ctx context.Context) { b.readStreams(ctx, p, inventory) },
		func(ctx context.Context) {
			p.workflow = b.describeWorkflow(ctx, prefix.PartitionID(model.JobImport, p.ID))
			p.Workers, pollersKnown = b.listPollers(ctx, queue)
		})
	p.JobState = p.workflow.JobState
	if p.workflow.hasOverdueTask {
		p.Workers = []string{}
	}
	switch {
	case p.State != model.StateRunning:
	case p.conflict != nil:
		p.markStalled(p.conflict.Evidence)
	case pollersKnown && len(p.Workers) == 0 && !p.workflow.hasRunningActivity && b.report.ReadAt.Sub(p.workflow.startTime) > pollerStartTimeout:
		p.markStalled(describeUnservedQueue(queue))
	case p.Backlog != nil && p.Records == 0 && !p.workflow.hasFetchedBatch:
		p.State = model.StateIdle
	}
}

func (b *reportBuilder) readStreams(ctx context.Context, p *partitionState, inventory *zeebe.Inventory) {
	if p.stored == nil {
		return
	}
	p.reconciled, p.conflict = zeebe.CloneCursors(p.stored), zeebe.FindConflict(p.stored)
	canRead := inventory != nil && inventory.CheckSearchable() == nil
	if canRead && p.conflict == nil {
		canRead = b.queryService(ctx, &b.report.Source, func(ctx context.Context) error {
			err := b.reader.Source.Reconcile(ctx, p.reconciled, inventory)
			if errors.As(err, &p.conflict) {
				return nil
			}
			return err
		})
	}
	for _, cursor := range p.reconciled {
		p.Streams = append(p.Streams, b.describeStream(cursor))
	}
	if canRead && p.conflict == nil {
		b.readBacklog(ctx, p, inventory)
	}
}

// readBacklog runs a bounded count first, so that a timeout of the exact count is not mistaken for an outage.
// A partition that has consumed the whole inventory needs no request.
func (b *reportBuilder) readBacklog(ctx context.Context, p *partitionState, inventory *zeebe.Inventory) {
	limit := cmp.Or(b.reader.BacklogCountLimit, DefaultBacklogCountLimit)
	lags := make([]zeebe.Lag, len(p.reconciled))
	countLags := func(ctx context.Context) (err error) {
		lags, err = b.reader.Source.CountLagsUpTo(ctx, p.reconciled, limit)
		return err
	}
	isBehind := slices.ContainsFunc(p.reconciled, func(cursor zeebe.Cursor) bool { return !cursor.HasConsumedAll(inventory) })
	if isBehind && !b.queryService(ctx, &b.report.Source, countLags) {
		return
	}
	isTruncated := func(lag zeebe.Lag) bool { return lag.Records >= int64(limit) }
	exact := !slices.ContainsFunc(lags, isTruncated)
	if !exact {
		ctx, cancel := b.withTimeout(ctx)
		defer cancel()
		if exactLags, err := b.reader.Source.CountLags(ctx, p.reconciled); err == nil {
			lags, exact = exactLags, true
		}
	}
	p.Backlog = &Backlog{AtLeast: !exact}
	for i, lag := range lags {
		unreadCount, unreadTime := p.reconciled[i].CountUnread()
		backlog := &Backlog{
			Records: lag.Records + unreadCount, Seconds: max(b.secondsSince(lag.Oldest), b.secondsSince(unreadTime)), AtLeast: !exact && isTruncated(lag),
		}
		p.Streams[i].Backlog = backlog
		p.Records, p.Seconds = p.Records+backlog.Records, max(p.Seconds, backlog.Seconds)
	}
}

func (b *reportBuilder) describeStream(cursor zeebe.Cursor) Stream {
	stream := Stream{Type: cursor.Type, Position: cursor.Position, Sequence: cursor.Sequence, QueryMode: "position"}
	if b.reader.Source.ReadsBySequence(cursor) {
		stream.QueryMode = "sequence"
	}
	for _, gap := range cursor.Gaps {
		stream.Gaps = append(stream.Gaps, Gap{
			FirstSequence: gap.After.Sequence + 1, LastSequence: gap.Before.Sequence - 1, Missing: gap.Missing,
			FoundAt: time.UnixMilli(gap.FoundAt).UTC(), Lost: gap.IsLost(b.report.ReadAt),
		})
	}
	for _, index := range cursor.Indices {
		stream.DeletedUnread += index.Missing
	}
	return stream
}

// detectSilentStalls finds the stalls that show no error: a backlog whose cursors do not move.
func (b *reportBuilder) detectSilentStalls(ctx context.Context, partitions []partitionState) {
	if !slices.ContainsFunc(partitions, b.isStallSuspected) || concurrency.Sleep(ctx, stallConfirmationDelay) != nil {
		return
	}
	current := b.loadCursors(ctx)
	runForEach(len(partitions), func(i int) {
		p := &partitions[i]
		if !b.isStallSuspected(*p) || current == nil || !slices.EqualFunc(p.stored, zeebe.NewProgress(p.ID, current[p.ID]).Cursors, zeebe.Cursor.Equal) {
			return
		}
		b.queryService(ctx, &b.report.Temporal, func(ctx context.Context) error {
			_, resumed, err := b.findLastSignal(ctx, p.workflow.id)
			if err == nil && b.report.ReadAt.Sub(resumed) > noProgressTimeout {
				cause := fmt.Sprintf("%s, and none has been imported for over %.0f s", humanize.FormatCount(p.Records, "record is pending|records are pending"), noProgressTimeout.Seconds())
				if p.LastError != "" {
					cause += ": " + p.LastError
				}
				p.markStalled(cause)
			}
			return err
		})
	})
}

func (b *reportBuilder) isStallSuspected(p partitionState) bool {
	if p.State != model.StateRunning || p.Backlog == nil || p.Seconds < int64(noProgressTimeout.Seconds()) {
		return false
	}
	progress := p.workflow.startTime.UnixMilli()
	for _, cursor := range p.stored {
		progress = max(progress, cursor.ReadAt)
	}
	return b.report.ReadAt.Sub(time.UnixMilli(progress)) > noProgressTimeout
}
