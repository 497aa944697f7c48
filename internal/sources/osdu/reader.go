package osdu

import (
	"context"
	"slices"
)

// maxBatchBytes ends a batch early, so that no configured batch size can exhaust memory.
const maxBatchBytes = 256 << 20

// Batch holds consecutive records of a selection.
type Batch struct {
	// Parts[i] holds the records of range i, in ID order.
	Parts [][]Record
	// Ranges holds the read positions after the batch.
	Ranges []Range
}

// AllDone reports whether all ranges have been read completely.
func AllDone(ranges []Range) bool {
	return !slices.ContainsFunc(ranges, func(r Range) bool { return !r.Done })
}

// Reader reads ranges concurrently, prefetches about two pages, and assembles batches of any size from the pages.
// It is not safe for concurrent use.
type Reader struct {
	ranges []Range
	pages  chan rangePage
	cancel context.CancelFunc

	// buffered holds the pages that were received but not yet returned, oldest first.
	buffered []rangePage
	// retrySignals resume the scans whose error was returned.
	retrySignals    []chan struct{}
	activeScanCount int
	receivedCount   int
}

type rangePage struct {
	rangeIndex int
	records    []Record
	done       bool
	err        error
	retry      chan struct{}
}

// NewReader starts reading at the positions in ranges. The caller must close the reader.
func (c *Client) NewReader(selection Selection, ranges []Range, pageSize int) *Reader {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Reader{ranges: slices.Clone(ranges), pages: make(chan rangePage, len(ranges)), cancel: cancel}
	for index, idRange := range ranges {
		if !idRange.Done {
			r.activeScanCount++
			go r.runScan(ctx, index, newScan(c, selection, idRange, pageSize))
		}
	}
	return r
}

// Close stops reading and releases the cursors.
func (r *Reader) Close() { r.cancel() }

// ReceivedCount returns the number of records received so far. It may increase even when Next fails.
func (r *Reader) ReceivedCount() int { return r.receivedCount }

func (r *Reader) runScan(ctx context.Context, index int, s *scan) {
	defer s.close()
	retry := make(chan struct{}, 1)
	for !s.Done {
		records, err := s.readPage(ctx)
		select {
		case r.pages <- rangePage{rangeIndex: index, records: records, done: s.Done, err: err, retry: retry}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			select {
			case <-retry:
			case <-ctx.Done():
				return
			}
		}
	}
}

// Next returns size records, or fewer at the end or at maxBatchBytes. A failed request is retried only by the next
// call, and the records received so far are kept.
func (r *Reader) Next(ctx context.Context, size int) (Batch, error) {
	for _, retry := range r.retrySignals {
		retry <- struct{}{}
	}
	r.retrySignals = nil
	recordCount, byteCount := 0, 0
	for i := 0; recordCount < size && byteCount < maxBatchBytes; i++ {
		if i == len(r.buffered) {
			if r.activeScanCount == 0 {
				break
			}
			if err := r.receivePage(ctx); err != nil {
				return Batch{}, err
			}
		}
		recordCount += len(r.buffered[i].records)
		for _, record := range r.buffered[i].records {
			byteCount += len(record.Source)
		}
	}
	return r.takeBatch(min(size, recordCount)), nil
}

// receivePage buffers one page. Cursors often expire together, so after an error it also drains the channel, and
// one retry resumes all failed scans.
func (r *Reader) receivePage(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case page := <-r.pages:
		err := r.bufferPage(page)
		if err == nil {
			return nil
		}
		for range len(r.pages) {
			nextErr := r.bufferPage(<-r.pages)
			if IsPermanent(nextErr) {
				err = nextErr
			}
		}
		return err
	}
}

func (r *Reader) bufferPage(page rangePage) error {
	if page.err != nil {
		r.retrySignals = append(r.retrySignals, page.retry)
		return page.err
	}
	if page.done {
		r.activeScanCount--
	}
	r.buffered, r.receivedCount = append(r.buffered, page), r.receivedCount+len(page.records)
	return nil
}

func (r *Reader) takeBatch(size int) Batch {
	parts := make([][]Record, len(r.ranges))
	for len(r.buffered) > 0 {
		page := &r.buffered[0]
		taken := page.records[:min(size, len(page.records))]
		parts[page.rangeIndex] = append(parts[page.rangeIndex], taken...)
		r.ranges[page.rangeIndex].advance(taken)
		page.records, size = page.records[len(taken):], size-len(taken)
		if len(page.records) > 0 {
			break
		}
		r.ranges[page.rangeIndex].Done = page.done
		r.buffered = slices.Delete(r.buffered, 0, 1)
	}
	return Batch{Parts: parts, Ranges: slices.Clone(r.ranges)}
}
