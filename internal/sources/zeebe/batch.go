package zeebe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

const (
	// maxBatchBytes and maxBatchDuration bound one batch. It ends when another response as large as its largest would not fit.
	maxBatchBytes    = 16 << 20
	maxBatchDuration = 2 * time.Second
)

// Hit is an exported record with its index and _id.
type Hit = elastic.Hit

// Page is a list of records of one value type.
type Page struct {
	Type record.ValueType
	Hits []elastic.Hit
}

// Batch is the result of one ReadBatch or ReplayBatch.
type Batch struct {
	Pages []Page
	// RecordCount counts the source documents covered, including those that the prefilter excluded from Pages.
	RecordCount   int64
	ResponseBytes int
	// Advanced reports that Next must be saved, once the pages are written.
	Advanced bool
	// CaughtUp reports that every record that the source held at the start of the batch has been read.
	CaughtUp bool
	Next     Progress

	after, through       int64
	modes                []string
	largestResponseBytes int
}

// DescribeRange describes the positions that the batch covers, and the query modes used.
func (b *Batch) DescribeRange() string {
	if len(b.modes) == 0 {
		return ""
	}
	return fmt.Sprintf("positions %d to %d %s", b.after+1, b.through, strings.Join(b.modes, ", "))
}

func (b *Batch) addWindow(valueType record.ValueType, window *recordWindow, after, through int64, mode string) {
	if len(b.modes) == 0 || after < b.after {
		b.after = after
	}
	b.through = max(b.through, through)
	if !slices.Contains(b.modes, mode) {
		b.modes = append(b.modes, mode)
	}
	b.Pages = append(b.Pages, Page{valueType, window.hits})
	b.RecordCount += window.count
	b.ResponseBytes, b.largestResponseBytes = b.ResponseBytes+window.bytes, max(b.largestResponseBytes, window.bytes)
	b.Advanced = true
}

func (b *Batch) hasCapacity(startTime time.Time) bool {
	return !b.Advanced || b.ResponseBytes+b.largestResponseBytes < maxBatchBytes && time.Since(startTime) < maxBatchDuration
}
