package importer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// verifyCheckpoint holds, for each stream, the position that a verification has reached and the one at which it ends.
type verifyCheckpoint struct {
	Reached []int64 `json:"reached"`
	Limits  []int64 `json:"limits"`
}

// NewVerifySource replays the records that the import has read, and compares their documents with the store.
func (i *Importer) NewVerifySource() batch.Source { return verifySource{i} }

type verifySource struct{ importer *Importer }

type verifyBatch struct {
	recordBatch
	checkpoint string
	repair     bool
}

func (s verifySource) Fetch(ctx context.Context, request batch.Request) (batch.Batch, error) {
	partition := request.Source.Partition
	checkpoint := verifyCheckpoint{}
	var err error
	if request.Checkpoint == "" {
		checkpoint.Limits, err = s.importer.findImportedPositions(ctx, partition)
		if err == nil && !request.Since.IsZero() {
			checkpoint.Reached, err = s.importer.Source.FindPositionsBefore(ctx, partition, request.Since, checkpoint.Limits)
		}
	} else {
		err = jsoncodec.Unmarshal([]byte(request.Checkpoint), &checkpoint)
	}
	if err != nil {
		return nil, err
	}
	checkpoint.Reached, checkpoint.Limits = zeebe.PadPositions(checkpoint.Reached), zeebe.PadPositions(checkpoint.Limits)
	var read *zeebe.Batch
	err = request.WithSlot(ctx, func() (err error) {
		read, err = s.importer.Source.ReplayBatch(ctx, partition, checkpoint.Reached, checkpoint.Limits)
		return err
	})
	if err != nil {
		return nil, err
	}
	encodedCheckpoint, err := jsoncodec.Marshal(checkpoint)
	return &verifyBatch{s.importer.newReplayBatch(partition, read), string(encodedCheckpoint), request.Repair}, err
}

// findImportedPositions returns, for each stream, the position up to which the import has written every record of the source.
func (i *Importer) findImportedPositions(ctx context.Context, partition int) ([]int64, error) {
	cursors, err := i.Store.Cursors.Load(ctx, partition)
	if err != nil {
		return nil, err
	}
	positions, err := i.Source.FindImportedPositions(ctx, cursors.Streams)
	return positions, i.recordConflict(ctx, partition, err)
}

func (b *verifyBatch) Metadata() model.BatchMetadata {
	metadata := b.recordBatch.Metadata()
	metadata.Checkpoint = b.checkpoint
	return metadata
}

func (b *verifyBatch) Write(ctx context.Context) (model.Counts, error) {
	mismatches, err := b.importer.Store.Documents.FindMismatches(ctx, b.documents)
	if err == nil && len(mismatches) > 0 {
		mismatches, err = b.confirmMismatches(ctx, mismatches)
	}
	if err != nil || len(mismatches) == 0 {
		return model.Counts{}, err
	}
	var found model.Counts
	indexes := make([]int, len(mismatches))
	for i, mismatch := range mismatches {
		header := b.documents.Headers[mismatch.Index]
		indexes[i] = mismatch.Index
		found.Differences = append(found.Differences, model.Difference{Kind: string(header.Kind), ID: header.ID, Missing: mismatch.Missing})
	}
	var counts model.Counts
	if b.repair {
		mismatched := b.documents.Select(indexes)
		if counts, err = b.writeDocuments(ctx, mismatched); err == nil {
			err = b.importer.Store.Documents.RefreshWrittenIndices(ctx, mismatched)
		}
	}
	counts.Add(found)
	return counts, err
}

// recheckImportedRecords eliminates false positives. It excludes rejected and dismissed records, and late records that the import
// has not read yet. The second comparison also finds a document that was archived during the first.
func (b *verifyBatch) recheckImportedRecords(ctx context.Context) ([]store.Mismatch, error) {
	limits, err := b.importer.findImportedPositions(ctx, b.partition)
	if err != nil {
		return nil, err
	}
	for i, page := range b.pages {
		candidates := make([]store.Rejection, len(page.Hits))
		for j, hit := range page.Hits {
			candidates[j] = b.newRejection(page.Type, hit, "")
		}
		rejected, err := b.importer.Store.Rejections.FindStored(ctx, candidates)
		if err != nil {
			return nil, fmt.Errorf("read the rejected records: %w", err)
		}
		var imported []zeebe.Hit
		limit := limits[slices.Index(record.ValueTypes, page.Type)]
		for j, hit := range page.Hits {
			if envelope, _ := record.Decode(hit.Source); envelope.Position <= limit && !rejected[j] {
				imported = append(imported, hit)
			}
		}
		b.pages[i].Hits = imported
	}
	if err := b.project(ctx); err != nil {
		return nil, err
	}
	b.documents.OldestTimestamp = time.Time{} // A difference is reported only after a search of every dated index.
	return b.importer.Store.Documents.FindMismatches(ctx, b.documents)
}
