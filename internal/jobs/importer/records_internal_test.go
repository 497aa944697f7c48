package importer

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

func TestSave_ReleasesTheRecordsOfAReplay(t *testing.T) {
	verified, replayed := &verifyBatch{}, &replayBatch{}
	for saved, records := range map[batch.Batch]*recordBatch{verified: &verified.recordBatch, replayed: &replayed.recordBatch} {
		*records = new(Importer).newReplayBatch(1, &zeebe.Batch{Pages: make([]zeebe.Page, 1)})
		_, err := saved.Save(t.Context())
		require.NoError(t, err)
		assert.Empty(t, records.pages, "%T", saved)
		assert.Empty(t, records.read.Pages, "%T", saved)
	}
}

func TestProject_OldestTimestampCoversOnlyAppliedRecords(t *testing.T) {
	page := zeebe.Page{Type: record.Variable}
	for position, envelope := range []string{
		`"timestamp":3000,"intent":"CREATED"`, `"timestamp":2000,"intent":"UPDATED"`, `"timestamp":4000,"intent":"UPDATED"`,
		`"timestamp":1000,"intent":"UNKNOWN"`, `"timestamp":0,"intent":"UPDATED"`,
	} {
		source := fmt.Sprintf(`{%s,"position":%d,"partitionId":1,"key":2,"recordType":"EVENT","valueType":"VARIABLE",
			"value":{"name":"v","value":"1","scopeKey":1,"processInstanceKey":1}}`, envelope, position+1)
		page.Hits = append(page.Hits, elastic.Hit{Source: []byte(source)})
	}
	records := new(Importer).newReplayBatch(1, &zeebe.Batch{Pages: []zeebe.Page{page}})
	require.NoError(t, records.project(t.Context()))
	assert.Empty(t, records.undecodable)
	assert.Equal(t, time.UnixMilli(2000), records.documents.OldestTimestamp)
}
