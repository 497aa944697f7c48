package layersync

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/sources/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// memoryPerSourceByte estimates the memory of a record together with its document.
	memoryPerSourceByte = 3
	// maxGroupSourceBytes limits a group of more than one batch, measured on OSDU's responses.
	maxGroupSourceBytes = 5 << 20
	maxConcurrentWrites = 2
)

// batchGroup holds the batches between two positions of a run. A kind that is read as several ranges gets up to one
// batch per range, because a step through Temporal costs about as much as loading a batch. Each batch is still
// converted and written separately.
type batchGroup struct {
	target         *target
	start, end     runState
	batches        []*recordBatch
	sourceBytes    int
	writeAttempted bool
	retryTimeout   time.Duration
}

// Fetch returns the layer's next records. If it fails, the pages received so far are kept for the next attempt.
func (s *Syncer) Fetch(ctx context.Context, request batch.Request) (batch.Batch, error) {
	t, err := s.findTarget(request.Source.Layer)
	if err != nil {
		return nil, err
	}
	group := &batchGroup{target: t, retryTimeout: s.RetryTimeout}
	if previous, ok := request.Previous.(*batchGroup); ok {
		group.start = previous.end
	} else {
		state, err := loadState(ctx, t.store, t.layer.Name)
		if err != nil {
			return nil, err
		}
		if state.Run == nil || state.Run.SettingsHash != t.settingsHash {
			return group, nil // Finish detects the same condition.
		}
		group.start = *state.Run
	}
	// Wait for free memory, but read outside the slot so that a slow OSDU does not occupy it.
	if err := request.WithSlot(ctx, func() error { return nil }); err != nil {
		return nil, err
	}
	return group, t.failures.classifyError(group.readRecords(ctx), s.RetryTimeout)
}

func (g *batchGroup) readRecords(ctx context.Context) error {
	t := g.target
	reader := t.readers.take(&g.start)
	if reader == nil {
		reader = t.client.NewReader(t.buildSelection(&g.start), g.start.Ranges, t.batchSize)
	}
	batchCount := 1
	if recordBytes := int(t.meanRecordBytes.Load()); recordBytes > 0 {
		batchCount = max(min(len(g.start.Ranges), maxGroupSourceBytes/recordBytes/t.batchSize), 1)
	}
	receivedBefore := reader.ReceivedCount()
	result, err := reader.Next(ctx, batchCount*t.batchSize)
	if reader.ReceivedCount() > receivedBefore {
		t.failures.reset()
	}
	if ctx.Err() != nil {
		// This fetch was abandoned, so it must not evict the reader of its successor.
		reader.Close()
		return ctx.Err()
	}
	if err != nil {
		t.readers.put(reader, g.start)
		return sourceError{err}
	}
	g.setRecords(slices.Concat(result.Parts...), result.Ranges)
	if osdu.AllDone(result.Ranges) {
		reader.Close()
	} else {
		t.readers.put(reader, g.end)
	}
	return nil
}

func (g *batchGroup) setRecords(records []osdu.Record, endRanges []osdu.Range) {
	g.end = g.start
	g.end.Ranges, g.end.ReadCount = endRanges, g.start.ReadCount+len(records)
	for chunk := range slices.Chunk(records, g.target.batchSize) {
		g.batches = append(g.batches, &recordBatch{target: g.target, records: chunk})
	}
	for _, record := range records {
		g.sourceBytes += len(record.Source)
	}
	if len(records) > 0 {
		g.target.meanRecordBytes.Store(int64(g.sourceBytes / len(records)))
	}
}

func (g *batchGroup) Metadata() model.BatchMetadata {
	metadata := model.BatchMetadata{Records: int64(g.end.ReadCount - g.start.ReadCount), CaughtUp: osdu.AllDone(g.end.Ranges), Empty: len(g.batches) == 0}
	if !metadata.Empty {
		metadata.Range = fmt.Sprintf("records %d to %d", g.start.ReadCount+1, g.end.ReadCount)
	}
	if len(g.batches) > 1 {
		metadata.Range += fmt.Sprintf(" in %d batches of up to %d", len(g.batches), g.target.batchSize)
	}
	return metadata
}

func (g *batchGroup) SizeBytes() int { return memoryPerSourceByte * g.sourceBytes }

func (g *batchGroup) Transform(context.Context) (counts model.Counts, _ error) {
	for _, b := range g.batches {
		b.convert()
		counts.Documents += int64(len(b.documents))
	}
	return counts, nil
}

func (g *batchGroup) Write(ctx context.Context) (total model.Counts, err error) {
	if g.writeAttempted { // The previous attempt may have failed because Ignite restarted without persistence.
		if err := g.target.refillTable(ctx); err != nil {
			return total, g.target.failures.classifyRunError(err, g.retryTimeout)
		}
	}
	probablyNew := g.start.LayerWasEmpty && !g.writeAttempted
	g.writeAttempted = true
	counts := make([]model.Counts, len(g.batches))
	err = concurrency.ForEach(len(g.batches), maxConcurrentWrites, func(i int) error {
		changedCount, rejections, err := g.batches[i].write(ctx, probablyNew)
		counts[i] = model.Counts{Written: changedCount, Rejected: store.CountUndismissed(rejections)}
		return err
	})
	for _, batchCounts := range counts {
		total.Add(batchCounts)
	}
	return total, g.target.failures.classifyRunError(err, g.retryTimeout)
}

func (g *batchGroup) Save(ctx context.Context) (model.Counts, error) {
	counts := model.Counts{Batches: int64(len(g.batches) - 1)} // The batch loop counts the first one.
	for _, b := range g.batches {
		counts.Add(model.Counts{BatchSizes: []model.BatchSize{{Records: int64(len(b.records)), Batches: 1}}})
	}
	return counts, g.target.updateState(ctx, func(state *layerState) error {
		if !g.start.hasSamePosition(state.Run) && !g.end.hasSamePosition(state.Run) {
			return batch.ErrLost
		}
		state.Run.Ranges, state.Run.ReadCount = g.end.Ranges, g.end.ReadCount
		return nil
	})
}
