package zeebe

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	// The source is recounted every RecentGapInterval while a gap is younger than RecentGapAge.
	RecentGapAge      = 5 * time.Second
	RecentGapInterval = 500 * time.Millisecond
)

// ReadBatch returns the next records of a partition from all of its streams, after reconciling the cursors with the
// source. If isFinal is set, it reports CaughtUp only after reconciling with a count of every index taken at that moment.
// It returns a *BrokerConflict instead of records that belong to another broker.
func (s *Source) ReadBatch(ctx context.Context, from Progress, isFinal bool) (*Batch, error) {
	batch := &Batch{Next: Progress{Cursors: CloneCursors(from.Cursors), backlog: slices.Clone(from.backlog)}}
	next := &batch.Next
	options := refreshOptions{countsBacklog: next.backlog == nil}
	if slices.ContainsFunc(next.Cursors, func(c Cursor) bool { return c.HasGapYoungerThan(RecentGapAge, s.Now()) }) {
		options.notBefore = time.Now().Add(-RecentGapInterval / 2)
	}
	options.countsOldIndices = isFinal && options.countsBacklog
	if err := s.refreshProgress(ctx, next, options); err != nil {
		return nil, err
	}
	if err := s.readWindows(ctx, batch); err != nil {
		return nil, err
	}
	before := slices.Clone(next.backlog)
	if isFinal && next.selectStream() < 0 && next.findUnreadStream() < 0 {
		options.notBefore = time.Now()
	}
	if batch.Advanced || isFinal {
		if err := s.refreshProgress(ctx, next, refreshOptions{notBefore: options.notBefore, countsBacklog: true}); err != nil {
			return nil, err
		}
	}
	next.updateImportedThrough(from)
	batch.Advanced = batch.Advanced || !slices.EqualFunc(next.Cursors, from.Cursors, Cursor.Equal)
	batch.CaughtUp = next.findUnreadStream() < 0
	for i, backlog := range next.backlog {
		batch.CaughtUp = batch.CaughtUp && (backlog.records == 0 || before[i].isDrained())
	}
	if batch.CaughtUp || !batch.Advanced {
		next.backlog = nil
	}
	return batch, nil
}

type refreshOptions struct {
	// notBefore is the earliest allowed start of the inventory's full pass.
	notBefore     time.Time
	countsBacklog bool
	// countsOldIndices counts the old indices again, so that the backlog includes the records that they have received.
	countsOldIndices bool
}

// refreshProgress reconciles the cursors with the inventory. It counts the backlog after taking the inventory, so that
// a stream without a backlog must have consumed every record in it.
func (s *Source) refreshProgress(ctx context.Context, progress *Progress, options refreshOptions) error {
	callTime := time.Now()
	inventory, err := s.getInventory(ctx, options.notBefore)
	suggestsLoss := func(c Cursor) bool { return c.suggestsLoss(inventory) }
	if err == nil && (options.countsOldIndices && inventory.countOldIndices() > 0 || slices.ContainsFunc(progress.Cursors, suggestsLoss)) {
		inventory, err = s.getInventory(ctx, callTime)
	}
	if err == nil {
		err = inventory.CheckSearchable()
	}
	progress.scope = searchScope{}
	if err == nil && inventory.countOldIndices() > 0 {
		progress.scope.inventory = inventory
		progress.scope.listing, err = s.listIndices(ctx, maxListingAge)
	}
	if err != nil {
		return err
	}
	if !options.countsBacklog {
		return s.Reconcile(ctx, progress.Cursors, inventory)
	}
	if progress.backlog, err = s.countBacklog(ctx, *progress); err != nil {
		return err
	}
	return s.reconcile(ctx, *progress, inventory)
}

// readWindows fills batch, and checks that its records belong to the imported log. Each batch re-reads at least one
// window, and then prefers new records, so that neither a long re-read nor a large backlog starves the other.
func (s *Source) readWindows(ctx context.Context, batch *Batch) error {
	next := &batch.Next
	check := brokerCheck{cursors: next.Cursors, scope: next.scope}
	for startTime := time.Now(); batch.hasCapacity(startTime); {
		unread, behind := next.findUnreadStream(), next.selectStream()
		if unread < 0 && behind < 0 {
			break
		}
		var err error
		if behind < 0 || unread >= 0 && !batch.Advanced {
			err = s.rereadSpan(ctx, batch, &next.Cursors[unread], &check)
		} else {
			err = s.readNextWindow(ctx, batch, behind, &check)
		}
		if err != nil {
			return err
		}
	}
	if !batch.Advanced {
		return nil
	}
	return s.checkBroker(ctx, check)
}

// findNextWindow returns the window of request, and the query mode used. If the next sequences are absent (a wide gap,
// a restarted counter, records without a sequence) it searches by position, which finds whatever follows.
func (s *Source) findNextWindow(ctx context.Context, request windowRequest) (_ *recordWindow, mode string, err error) {
	if request.bySequence {
		if window, err := s.readWindow(ctx, request); err != nil || window.count > 0 {
			return window, "by sequence", err
		}
	}
	request.bySequence, request.isRouted = false, false
	window, err := s.readWindow(ctx, request)
	return window, "by position", err
}

// searchAfterCursor returns the window after a stream's cursor. It searches all shards of all indices only if a narrower
// search misses a record.
func (s *Source) searchAfterCursor(ctx context.Context, progress *Progress, stream int) (_ *recordWindow, mode string, err error) {
	cursor, backlog := progress.Cursors[stream], &progress.backlog[stream]
	unrestricted := windowRequest{stream: cursor.Stream, after: cursor.Offset, bySequence: s.ReadsBySequence(cursor)}
	request, selection := unrestricted, s.selectIndices(progress.scope, cursor.Position, cursor)
	request.through = selection.findWindowEnd(cursor.Position, int64(s.getPager(cursor.Stream).Size()))
	request.indices, request.isRouted = selection.listOverlapping(cursor.Position, request.through), request.bySequence
	request.allowsColumns = true
	if !backlog.isLowerBound {
		request.expectedCount = backlog.records
	}
	window, mode, err := s.findNextWindow(ctx, request)
	if err != nil {
		return nil, "", err
	}
	omitsIndices := !slices.Equal(request.indices, []string{s.Alias(cursor.Type)})
	lacksSequences := cursor.Sequence > 0 && window.last.Sequence-cursor.Sequence > window.count
	if lacksSequences && (omitsIndices || request.isRouted) || request.through > 0 && window.count == 0 {
		backlog.isLowerBound = backlog.isLowerBound || omitsIndices // The backlog does not include the omitted indices either.
		return s.findNextWindow(ctx, unrestricted)
	}
	return window, mode, nil
}

// readNextWindow adds the window after a stream's cursor to batch, and advances the cursor.
func (s *Source) readNextWindow(ctx context.Context, batch *Batch, stream int, check *brokerCheck) error {
	window, mode, err := s.searchAfterCursor(ctx, &batch.Next, stream)
	if err != nil {
		return err
	}
	cursor := &batch.Next.Cursors[stream]
	batch.Next.backlog[stream].consume(window, cursor.Offset)
	if window.count == 0 {
		return nil
	}
	irregular, err := s.addWindowGaps(ctx, cursor, window)
	if err != nil {
		return err
	}
	check.addWindow(cursor, window, irregular)
	batch.addWindow(cursor.Type, window, cursor.Position, window.last.Position, mode)
	cursor.advance(window, s.Now())
	return nil
}

// addWindowGaps adds the gaps in the window that follows cursor, and returns the positions of irregular sequences.
func (s *Source) addWindowGaps(ctx context.Context, cursor *Cursor, window *recordWindow) (irregular []int64, err error) {
	if window.last.Sequence == 0 {
		return nil, nil
	}
	if isConsecutive, err := s.checkConsecutive(ctx, cursor.Stream, cursor.Offset, window); err != nil || isConsecutive {
		return nil, err
	}
	gaps, irregular, err := s.scanSequences(ctx, cursor.Stream, cursor.Offset, window.last, s.Now().UnixMilli())
	cursor.Gaps = append(cursor.Gaps, gaps...)
	cursor.compactGaps()
	return irregular, err
}

// rereadSpan reads the first window of one of the cursor's unread spans.
func (s *Source) rereadSpan(ctx context.Context, batch *Batch, cursor *Cursor, check *brokerCheck) error {
	index, span := cursor.findUnreadSpan()
	request := windowRequest{stream: cursor.Stream, indices: []string{index.Name}, after: Offset{Position: index.getSpanStart(span)}, through: index.Spans[span].Through}
	window, through, err := s.readRange(ctx, batch, request, "again")
	if err != nil {
		return err
	}
	var part windowPart
	if window.count > 0 {
		part = window.indices[0]
		check.addRange(cursor, part.firstPosition+sampleSize-1)
		check.addRange(cursor, window.last.Position)
	}
	index.markReread(span, through, part)
	cursor.recordRead(window, s.Now())
	return s.updateGaps(ctx, cursor, request.after.Position, through)
}

// readRange adds the first window of request to batch, and returns the position that it reached.
func (s *Source) readRange(ctx context.Context, batch *Batch, request windowRequest, mode string) (*recordWindow, int64, error) {
	window, err := s.readWindow(ctx, request)
	if err != nil {
		return nil, 0, err
	}
	through := cmp.Or(window.through, request.through)
	batch.addWindow(request.stream.Type, window, request.after.Position, through, mode)
	return window, through, nil
}
