package store

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/model"
)

func keepGreater(stored, incoming []byte) ([]byte, error) {
	return slices.MaxFunc([][]byte{stored, incoming}, bytes.Compare), nil
}

func respondWithItemFailure(status int, cause string) faultproxy.Action {
	return faultproxy.Respond(http.StatusOK, fmt.Sprintf(`{"errors":true,"items":[{"create":{"status":%d,"error":{"type":%q}}}]}`, status, cause))
}

func TestWriter(t *testing.T) {
	f := newFixture(t)
	live := f.Aliases.Live()
	write := func(t *testing.T, hook faultproxy.Hook, writes ...Write) (WriteResult, error) {
		f.proxy.SetHook(hook)
		defer f.proxy.SetHook(nil)
		return f.Writer.Write(t.Context(), writes, keepGreater)
	}
	assertStored := func(t *testing.T, expected Write) {
		assert.Equal(t, string(expected.Source), f.forSubtest(t).readSources(live)[expected.ID])
	}

	t.Run("merge of existing documents marked as new", func(t *testing.T) {
		f := f.forSubtest(t)
		f.overwrite(newTaskWrite(live, "low", "1"), newTaskWrite(live, "high", "9"))
		low, high := newTaskWrite(live, "low", "5"), newTaskWrite(live, "high", "5")
		low.IsNew, high.IsNew = true, true
		mismatches, err := f.Writer.Compare(t.Context(), []Write{high, low, newTaskWrite(live, "absent", "1")}, keepGreater)
		require.NoError(t, err)
		assert.Equal(t, []Mismatch{{Index: 1}, {Index: 2, Missing: true}}, mismatches)
		result, err := write(t, nil, low, high)
		require.NoError(t, err)
		assert.Equal(t, WriteResult{ChangedCount: 1}, result)
		assertStored(t, low)
		assertStored(t, newTaskWrite(live, "high", "9"))
	})
	t.Run("concurrent modification", func(t *testing.T) {
		f := f.forSubtest(t)
		f.overwrite(newTaskWrite(live, "raced", "1"))
		_, err := write(t, faultproxy.ApplyToFirst(1, "_bulk", faultproxy.Action{Before: func() { f.overwrite(newTaskWrite(live, "raced", "9")) }}), newTaskWrite(live, "raced", "5"))
		require.NoError(t, err)
		assertStored(t, newTaskWrite(live, "raced", "9"))
	})
	t.Run("persistent conflicts", func(t *testing.T) {
		_, err := write(t, faultproxy.ApplyToFirst(100, "_bulk", respondWithItemFailure(http.StatusConflict, "version_conflict_engine_exception")), newTaskWrite(live, "contested", "1"))
		assert.ErrorContains(t, err, "version conflicts persist")
	})
	t.Run("transient item failures", func(t *testing.T) {
		for status, cause := range map[int]string{429: "rejected_execution_exception", 503: "unavailable_shards_exception", 403: "cluster_block_exception"} {
			result, err := write(t, faultproxy.ApplyToFirst(maxItemRetries+1, "_bulk", respondWithItemFailure(status, cause)), newTaskWrite(live, cause, "1"))
			assert.ErrorContains(t, err, cause)
			assert.Zero(t, result)
			_, err = write(t, faultproxy.ApplyToFirst(maxItemRetries, "_bulk", respondWithItemFailure(status, cause)), newTaskWrite(live, cause, "1"))
			require.NoError(t, err)
			assertStored(t, newTaskWrite(live, cause, "1"))
		}
	})
	t.Run("retry after lost response", func(t *testing.T) {
		_, err := write(t, faultproxy.ApplyToFirst(1, "_bulk", faultproxy.DropResponse()), newTaskWrite(live, "lost", "1"))
		require.Error(t, err)
		result, err := write(t, nil, newTaskWrite(live, "lost", "1"))
		require.NoError(t, err)
		assert.Zero(t, result)
		assertStored(t, newTaskWrite(live, "lost", "1"))
	})
	t.Run("invalid document", func(t *testing.T) {
		result, err := write(t, nil, newTaskWrite(live, "valid", "1"), Write{Alias: live, ID: "invalid", Source: []byte(`{"priority":"high"}`)})
		require.NoError(t, err)
		assert.Len(t, result.Invalid, 1)
		assert.Contains(t, result.Invalid[1], "priority")
		assertStored(t, newTaskWrite(live, "valid", "1"))
	})
	t.Run("results of concurrent requests", func(t *testing.T) {
		writes := make([]Write, parallelWriteThreshold)
		for i := range writes {
			writes[i] = newTaskWrite(live, fmt.Sprintf("parallel-%05d", len(writes)-i), "1")
		}
		last := len(writes) - 1
		writes[0].Source, writes[last].Source = []byte(`{"priority":"high"}`), []byte(`{"priority":"low"}`)
		result, err := write(t, nil, writes...)
		require.NoError(t, err)
		assert.EqualValues(t, len(writes)-2, result.ChangedCount)
		assert.Len(t, result.Invalid, 2)
		assert.Contains(t, result.Invalid[0], "high")
		assert.Contains(t, result.Invalid[last], "low")
	})
	t.Run("missing field or alias", func(t *testing.T) {
		for _, unmapped := range []Write{{Alias: live, ID: "unmapped", Source: []byte(`{"unmapped":1}`)}, {Alias: f.Prefix + "-absent", ID: "a", Source: []byte(`{}`), IsNew: true}} {
			_, err := write(t, nil, unmapped)
			assert.ErrorContains(t, err, "`tidemark migrate` adds")
		}
		assert.Empty(t, f.listIndexNames("-absent*"))
	})
	t.Run("oversized read is split", func(t *testing.T) {
		var requests atomic.Int32
		f.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
			if requests.Add(1) == 1 {
				return faultproxy.Respond(http.StatusOK, strings.Repeat(" ", maxReadBytes+1))
			}
			return faultproxy.Pass()
		})
		defer f.proxy.SetHook(nil)
		firstIDByOffset := map[int]string{}
		require.NoError(t, f.Writer.Read(t.Context(), live, []string{"a", "b"}, func(offset int, hits []elastic.Hit) error {
			firstIDByOffset[offset] = hits[0].ID
			return nil
		}))
		assert.Equal(t, map[int]string{0: "a", 1: "b"}, firstIDByOffset)
	})
	t.Run("conditional delete", func(t *testing.T) {
		f := f.forSubtest(t)
		f.overwrite(newTaskWrite(live, "same", "1"), newTaskWrite(live, "changed", "1"))
		hits, err := f.client.MultiGet(t.Context(), live, []string{"same", "changed"}, 0)
		require.NoError(t, err)
		f.overwrite(newTaskWrite(live, "changed", "2"))
		conflicts, err := f.Writer.Delete(t.Context(), live, []Deletion{{"same", hits[0].Version}, {"changed", hits[1].Version}})
		require.NoError(t, err)
		assert.Equal(t, []int{1}, conflicts)
		assert.NotContains(t, f.readSources(live), "same")
		assertStored(t, newTaskWrite(live, "changed", "2"))
	})
}

func TestSave_CompareAndSet(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	empty, err := f.Cursors.Load(ctx, 7)
	require.NoError(t, err)
	cursorsAt := func(position int64) []zeebe.Cursor {
		next := slices.Clone(empty.Streams)
		next[0].Offset = zeebe.Offset{Position: position, Sequence: 7<<51 + position}
		return next
	}
	f.proxy.SetHook(faultproxy.ApplyToFirst(1, "_bulk", faultproxy.DropResponse()))
	_, err = f.Cursors.Save(ctx, empty, cursorsAt(1))
	require.Error(t, err)
	first, err := f.Cursors.Save(ctx, empty, cursorsAt(1))
	require.NoError(t, err, "retry after a lost response")
	_, err = f.Cursors.Save(ctx, first, cursorsAt(3))
	require.NoError(t, err)
	for _, stale := range []PartitionCursors{empty, first} {
		_, err = f.Cursors.Save(ctx, stale, cursorsAt(2))
		assert.ErrorIs(t, err, ErrVersionConflict)
	}
	loaded, err := f.Cursors.Load(ctx, 7)
	require.NoError(t, err)
	assert.Equal(t, cursorsAt(3), loaded.Streams)

	_, err = f.State.Save(ctx, "job", "first", elastic.Version{})
	require.NoError(t, err)
	_, err = f.State.Save(ctx, "job", "second", elastic.Version{})
	assert.ErrorIs(t, err, ErrVersionConflict)
}

func TestRejectionStore_AddReplacesAndTruncatesReason(t *testing.T) {
	f := newFixture(t)
	for _, reason := range []string{"first", "x" + strings.Repeat("é", maxReasonBytes)} {
		require.NoError(t, f.Rejections.Add(t.Context(), []Rejection{{Job: model.JobImport, Type: record.Job, SourceID: "1-9", Reason: reason, Record: "{"}}))
	}
	listed, err := f.Rejections.ListAll(t.Context(), "", 10)
	require.NoError(t, err)
	require.Len(t, listed, 1)
	assert.Equal(t, "x"+strings.Repeat("é", maxReasonBytes/2-1), listed[0].Reason)
	assert.Contains(t, f.readSources(f.Aliases.Rejected())[listed[0].ID], `"record":"{"`)
}

func TestPut_RoutesByKindAndArchivedInstance(t *testing.T) {
	f := newFixture(t)
	day := time.Date(2024, 3, 28, 0, 0, 0, 0, time.UTC)
	require.NoError(t, f.Indices.Ensure(t.Context(), f.Indices.DefineArchive(day)))
	f.overwrite(newTaskWrite(f.Aliases.ForArchiveDay(day), "process-instance:1", ""))
	require.NoError(t, f.Refresh(t.Context()))
	var set projection.DocumentSet
	set.Add(&projection.Task{Header: projection.Header{Kind: projection.KindTask, ID: "11", ProcessInstanceID: "1"}}, true)
	set.Add(&projection.Task{Header: projection.Header{Kind: projection.KindTask, ID: "21", ProcessInstanceID: "2"}}, true)
	set.Add(&projection.Form{Header: projection.Header{Kind: projection.KindForm, ID: "3"}}, true)
	documents, err := EncodeDocuments(&set)
	require.NoError(t, err)
	_, err = f.Documents.Put(t.Context(), documents)
	require.NoError(t, err)
	for alias, id := range map[string]string{f.Aliases.ForArchiveDay(day): "task:11", f.Aliases.Live(): "task:21", f.Aliases.Definitions(): "form:3"} {
		assert.Contains(t, f.readSources(alias), id)
	}
	assert.Len(t, f.readSources(f.Aliases.Live()), 1)
}
