package ui

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/model"
)

func (f *fixture) testPause(t *testing.T) {
	const backlogSelector = ".stat:first-child"
	getState := func(partition int) model.State {
		status, err := f.env.Jobs.QueryStatus(t.Context(), f.env.Jobs.Prefix.PartitionID(model.JobImport, partition))
		require.NoError(t, err)
		return status.State
	}
	page := f.signIn(t, "admin", "/operations")
	page.waitForText(".plot canvas", "")
	page.waitForText("[aria-label=Layers] tr", fmt.Sprint("wells", wellCount+1))
	page.waitForText("[aria-label=Layers] td time", "")
	page.waitForText(fmt.Sprintf(`a[href="https://temporal.example.com/namespaces/default/workflows/%s-import-2"]`, f.env.Jobs.Prefix), "")

	page.click("button", "Pause partition 2")
	page.waitForText("button", "Resume partition 2")
	page.waitForText(".problems", "partition 2")
	assert.Equal(t, model.StatePaused, getState(2))
	assert.NotEqual(t, model.StatePaused, getState(1))
	page.click("button", "Pause the import")
	page.waitForText("[aria-label=Import] header .badge", "Paused")
	require.NoError(t, f.gateway.WithBroker(t.Context(), func(broker *zeebesim.Broker) []zeebesim.Record { return broker.StartInstances(4) }))
	page.waitForText(backlogSelector, "Lag: ")
	page.click("button", "Resume the import")
	page.waitForText(backlogSelector, "Up to date")
	assert.NotEqual(t, model.StatePaused, getState(2))

	page.click("button", "Pause the archive")
	page.waitForText("[aria-label=Archive] .badge", "Paused")
	page.click("button", "Resume the archive")
	page.waitForText("[aria-label=Archive] .badge", "Idle")

	// A real backlog that exceeds the count timeout is too large for a test, so the response is patched.
	evaluateScript[bool](page, `window.real = fetch, window.fetch = async (...request) => {
		const report = await (await real(...request)).json();
		if (report.import) Object.assign(report.import.partitions[0], { recordsBehind: 100000, secondsBehind: 120, atLeast: true });
		report.bulkActions = [{ id: 'first', type: 'RETRY_INCIDENTS', state: 'paused', appliedCount: 1234, failedCount: 0, totalCount: 5000 }];
		return Response.json(report);
	}, true`)
	page.waitForText(backlogSelector, "100,000+")
	page.waitForText(backlogSelector, "at least 2 minutes")
	page.waitForText("[aria-label=Import] td", "100,000+")
	page.waitForText("[aria-label=Import] .hint", "too large to count")
	page.waitForText(`[aria-label="Bulk actions"] a[href="processes?action=first"]`, "Retry incidents")
	page.waitForText(`[aria-label="Bulk actions"] td`, "1,234")
	page.waitForText(".problems", "the bulk action first")
}

func (f *fixture) testRejections(t *testing.T) {
	const section = `[aria-label="Rejected records"] `
	page := f.signIn(t, "admin", "/operations")
	page.waitForText(".problems .error", "rejected")
	page.waitForText(section+"td", fmt.Sprintf("%d-%d", f.repairedRecord.PartitionID, f.repairedRecord.Position))
	page.click("button", "Retry all")
	page.waitForText(section, "stored 0 records, and rejected 1 record again")
	assert.Zero(t, page.countElements(injectedSelector))

	f.env.ExportRecords([]zeebesim.Record{f.repairedRecord})
	page.click("button", "Retry all")
	page.waitForText(section, "stored 1 record, and rejected 0 records again")
	page.waitForText(".problems", "Nothing needs your attention")
}

func (f *fixture) testRoles(t *testing.T) {
	const readCount, writeCount = 2, 3
	endpoints := [readCount + writeCount][2]string{
		{"GET", "status"}, {"GET", "rejections"}, {"POST", "rejections/retry"}, {"POST", "jobs/import/pause"}, {"POST", "jobs/import/resume"},
	}
	fetchStatus := func(page *tab, method, path string) int {
		page.expectedErrors = append(page.expectedErrors, "api/operator/"+path)
		return evaluateScript[int](page, fmt.Sprintf("fetch(%q, { method: %q }).then((response) => response.status)", "api/operator/"+path, method))
	}

	clerk := f.signIn(t, "clerk", "/operations")
	clerk.waitForText(".empty", "This page is for operators")
	assert.Equal(t, "Tasks", evaluateScript[string](clerk, "document.querySelector('.app-header nav').textContent"))
	assert.NotContains(t, evaluateScript[string](clerk, "document.documentElement.outerHTML"), "temporal.example.com")
	for _, endpoint := range endpoints {
		assert.Equal(t, 403, fetchStatus(clerk, endpoint[0], endpoint[1]), endpoint)
	}
	clerk.navigate("/map")
	clerk.waitForText(".empty", "There is no layer to show")

	auditor := f.signIn(t, "auditor", "/operations")
	auditor.waitForText("[aria-label=Import]", "Partition 1")
	assert.Zero(t, auditor.countElements(".buttons button"))
	for _, endpoint := range endpoints[readCount:] {
		assert.Equal(t, 403, fetchStatus(auditor, endpoint[0], endpoint[1]), endpoint)
	}

	admin := f.signIn(t, "admin", "/operations")
	for path, status := range map[string]int{
		"jobs/migrate/pause": 404, "jobs/import/pause?partition=0": 400, "jobs/sync/pause?partition=1": 400, "jobs/verify/pause?partition=1": 400,
		"jobs/import/pause?partition=9": 409,
	} {
		assert.Equal(t, status, fetchStatus(admin, "POST", path), path)
	}
}
