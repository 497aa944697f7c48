package apiv1

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
)

func newLongValue(byteCount int) string { return `"` + strings.Repeat("v", byteCount) + `"` }

func TestSearch_LoadsOnlyRequestedFullValues(t *testing.T) {
	f := newFixture(t, 4<<20)
	for key := 100; key < 130; key++ {
		f.addTask(key, "1", "1")
		f.addVariable("1", strconv.Itoa(key), "own", newLongValue(200<<10), 5)
		f.addVariable("1", "1", fmt.Sprint("unused", key), newLongValue(200<<10), 5)
	}
	f.addVariable("1", "1", "shared", newLongValue(500<<10), 5)
	f.storePending()
	assert.Greater(t, len(f.requireStatus(200, "POST /tasks/search",
		`{"includeVariables":[{"name":"own"},{"name":"shared","alwaysReturnFullValue":true}]}`)), 30*500<<10, "a shared value is loaded once")
	assert.Contains(t, f.requireStatus(400, "POST /tasks/search", `{"includeVariables":[{"name":"own","alwaysReturnFullValue":true}]}`), "more than 4 MiB")
	f.requireStatus(200, "POST /tasks/100/variables/search", "")
	f.requireStatus(200, "GET /internal/tasks/100/last-variables", "")
	assert.Contains(t, f.requireStatus(413, "POST /tasks/search", strings.Repeat(" ", httpjson.MaxCommandBytes+1)), "8 MiB")
}

func TestRequestCost_IndependentOfSiblingCount(t *testing.T) {
	const siblingCount, firstKey = 3000, 10_000
	f := newFixture(t, 8<<20)
	for key := firstKey; key < firstKey+siblingCount; key++ {
		f.addTask(key, "1", "2")
		f.addVariable("1", strconv.Itoa(key), "item", strconv.Itoa(key), 5)
	}
	f.addVariable("1", "1", "inRoot", "1", 5)
	f.addVariable("1", "2", "inBody", "1", 5)
	f.storePending()
	for _, c := range []struct{ line, body, expected string }{
		{"GET /variables/1-inRoot", "", `"value":"1"`},
		{"GET /variables/2-inBody", "", `"value":"1"`},
		{"GET /variables/12999-item", "", `"value":"12999"`},
		{"POST /tasks/12999/variables/search", "", `"value":"12999"`},
		{"POST /tasks/search", `{"taskVariables":[{"name":"item","value":"10000"}]}`, `"id":"10000"`},
	} {
		f.clusterRequestCount.Store(0)
		assert.Contains(t, f.requireStatus(200, c.line, c.body), c.expected)
		assert.LessOrEqual(t, f.clusterRequestCount.Load(), int64(30), c.line)
	}
}

func encodeDrafts(field, prefix string, count int, value string) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"name":"%s%d","value":%q}`, prefix, i, value)
	}
	return fmt.Sprintf(`{%q:[%s]}`, field, strings.Join(entries, ","))
}

func TestSaveDrafts_CostIndependentOfEarlierDrafts(t *testing.T) {
	f := newFixture(t, 4<<20)
	f.addTask(1, "2", "2").Assignee = &salesUser.Name
	f.storePending()
	for round := range 8 {
		f.requireStatus(204, "POST /tasks/1/variables", encodeDrafts("variables", strings.Repeat(strconv.Itoa(round), 8000), 20, "1"))
	}
	assert.Equal(t, 20, strings.Count(f.requireStatus(200, "POST /tasks/1/variables/search", ""), `"draft"`))
}

func TestPatchDrafts_KeepsConcurrentChangesWithinLimit(t *testing.T) {
	f := newFixture(t, 160<<20)
	f.addTask(1, "2", "2").Assignee = &salesUser.Name
	f.storePending()
	const patch = "PATCH /internal/tasks/1/drafts"
	assert.NoError(t, concurrency.ForEach(6, 6, func(i int) error {
		status, _ := f.send(salesUser, patch, encodeDrafts("set", strconv.Itoa(i), 1, "1"))
		assert.Equal(t, 204, status)
		return nil
	}))
	f.requireStatus(204, patch, `{"remove":["00","10"]}`)
	f.requireStatus(204, patch, `{"set":[{"name":"00","value":"2","previewValue":"1"}]}`)
	assert.Equal(t, 5, strings.Count(f.requireStatus(200, "POST /tasks/1/variables/search", ""), `"draft"`))

	f.requireStatus(204, patch, encodeDrafts("set", "first", 1, newLongValue(4<<20)))
	assert.Contains(t, f.requireStatus(400, patch, encodeDrafts("set", "second", 1, newLongValue(4<<20))), "8 MiB of names and values")
}

func TestPatchDrafts_RejectsUnexpectedValue(t *testing.T) {
	f := newFixture(t, 8<<20)
	f.addTask(1, "2", "2").Assignee = &salesUser.Name
	f.storePending()
	patchDraft := func(expectedStatus int, expected, value string) {
		f.requireStatus(expectedStatus, "PATCH /internal/tasks/1/drafts", fmt.Sprintf(`{"expected":[{"name":"a","value":%q}],"set":[{"name":"a","value":%q}]}`, expected, value))
	}
	patchDraft(204, "", "1")
	patchDraft(409, "", "2")
	patchDraft(204, "1", newLongValue(10_000))
	patchDraft(409, "1", "2")
	patchDraft(204, newLongValue(10_000), "3")
	f.requireStatus(204, "PATCH /internal/tasks/1/drafts", `{"remove":["a"]}`)
	patchDraft(409, "3", "4")
	patchDraft(204, "", "4")
}
