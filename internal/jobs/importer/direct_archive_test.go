package importer_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/model"
)

func TestImport_ArchivesABacklogDirectly(t *testing.T) {
	for name, isContinuous := range map[string]bool{"continuous": true, "one-off": false} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			mover := &archiver.Archiver{Store: f.Store, WaitPeriod: "1h", Rollover: "1d", Now: time.Now}
			f.DirectArchive = &archiver.Direct{Archiver: mover, IsEnabled: func() bool { return true }}
			broker := f.newBroker(zeebesim.Options{Seed: 1, Partitions: []int{partition}, LongLived: true})
			records := slices.Concat(slices.Collect(broker.StreamInstances(20))...)
			parts := slices.Collect(slices.Chunk(records, len(records)/8+1))

			// The first batch is no backlog. The ends of most instances of the second are exported after it is read.
			source, request := f.NewImportSource(), newRequest(model.FetchInput{Source: model.SourceID{Partition: partition}})
			request.Follow = isContinuous
			fetchNext := func(exported []zeebesim.Record) batch.Batch {
				f.exportRecords(exported...)
				fetched, err := source.Fetch(t.Context(), request)
				require.NoError(t, err)
				request.Previous = fetched
				return fetched
			}
			var totals model.Counts
			require.NoError(t, processBatch(t.Context(), fetchNext(parts[0]), &totals))
			second := fetchNext(parts[1])
			f.exportRecords(slices.Concat(parts[2:]...)...)
			require.NoError(t, processBatch(t.Context(), second, &totals))
			assert.Equal(t, isContinuous, totals.Archived > 0)
			f.importAll()
			require.NoError(t, f.Store.Refresh(t.Context()))

			f.requireImported(broker)
			archivedCount, err := f.direct.Count(t.Context(), f.Store.Aliases.Archive(), elastic.Term("kind", "process-instance"))
			require.NoError(t, err)
			assert.Equal(t, totals.Archived, archivedCount)
			liveIDs, err := f.Store.Archive.ListLiveInstances(t.Context(), partition, "")
			require.NoError(t, err)
			inBothIndices, err := f.Store.Documents.FindArchivedInstances(t.Context(), liveIDs)
			require.NoError(t, err)
			assert.NotEmpty(t, liveIDs)
			assert.Empty(t, inBothIndices)
			assert.Empty(t, f.runSource(f.NewVerifySource(), model.SourceOptions{}).Differences)
		})
	}
}
