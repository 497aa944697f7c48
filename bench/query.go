package main

import (
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

const (
	pageSize    = 200
	sampleCount = 41
)

func benchQuery(h *harness) {
	source := h.exportBacklog(newBrokerOptions(), h.scaleSize(defaultInstanceCount))
	alias, partition := source.prefix+"-"+string(record.ProcessInstance), elastic.Term("partitionId", 1)
	fetchPage := func(query elastic.Query, sortField string) []elastic.Hit {
		search := elastic.Search{Indices: []string{alias}, Query: query, Size: pageSize, Sort: []elastic.Sort{elastic.Ascending(sortField)}}
		return must(h.client.Search(h.ctx, search)).Hits.Hits
	}
	decodeOffset := func(hits []elastic.Hit) (offset zeebe.Offset) {
		checkError(jsoncodec.Unmarshal(hits[0].Source, &offset))
		return offset
	}
	firstSequence, recordCount := decodeOffset(fetchPage(partition, "sequence")).Sequence, must(h.client.Count(h.ctx, alias, partition))

	printHeader("Cursor", "Records beyond the cursor", "By position", "By sequence")
	for round := -1; round < 1; round++ { // The first round warms the cluster.
		for i, name := range []string{"start", "middle", "end"} {
			skippedCount := int64(i) * (recordCount - pageSize - sampleCount) / 2
			var byPosition, bySequence []time.Duration
			for sample := range int64(sampleCount) {
				// Each sample uses a different cursor, so that no response comes from a cache.
				cursor := decodeOffset(fetchPage(elastic.Term("sequence", firstSequence+skippedCount+sample), "sequence"))
				byPosition = append(byPosition, measureTime(func() {
					fetchPage(elastic.And(partition, elastic.Range("position", elastic.Bounds{GT: cursor.Position})), "position")
				}).duration)
				bySequence = append(bySequence, measureTime(func() {
					fetchPage(elastic.Range("sequence", elastic.Bounds{GT: cursor.Sequence, LTE: cursor.Sequence + pageSize}), "sequence")
				}).duration)
			}
			if round == 0 {
				printRow(name, recordCount-skippedCount, computePercentile(byPosition, 50), computePercentile(bySequence, 50))
			}
		}
	}
}
