package ui

import (
	"encoding/json/jsontext"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

const tableRowSelector = "tbody tr"

// changeBroker exports the records of change, and returns the broker's resulting history.
func (f *fixture) changeBroker(t *testing.T, change func(*zeebesim.Broker) ([]zeebesim.Record, error)) (history zeebesim.History) {
	var changeErr error
	require.NoError(t, f.gateway.WithBroker(t.Context(), func(broker *zeebesim.Broker) (records []zeebesim.Record) {
		records, changeErr = change(broker)
		history = broker.History()
		return records
	}))
	require.NoError(t, changeErr)
	require.NoError(t, f.env.Exporter.Refresh(t.Context()))
	return history
}

func (f *fixture) getHistory(t *testing.T) zeebesim.History {
	return f.changeBroker(t, func(*zeebesim.Broker) ([]zeebesim.Record, error) { return nil, nil })
}

// createInstance returns once the instance is imported. taskKey is one of its own tasks, or 0.
func (f *fixture) createInstance(t *testing.T, processID string, variables zeebesim.Variables) (created zeebesim.CreatedInstance, taskKey int64) {
	history := f.changeBroker(t, func(broker *zeebesim.Broker) (records []zeebesim.Record, err error) {
		created, records, err = broker.CreateInstance(zeebesim.InstanceRequest{BpmnProcessID: processID, Variables: variables})
		return records, err
	})
	for key, task := range history.UserTasks {
		if task.InstanceKey == created.Key {
			taskKey = key
		}
	}
	f.env.WaitUntil(func(c *assert.CollectT) {
		storedID := projection.StoredID(projection.KindProcessInstance, strconv.FormatInt(created.Key, 10))
		existing, err := f.env.Store.Writer.FindExisting(t.Context(), f.env.Store.Aliases.Live(), []string{storedID})
		assert.NoError(c, err)
		assert.True(c, existing[storedID])
	})
	return created, taskKey
}

func buildInstancePath(key int64) string { return fmt.Sprint("/processes?instance=", key) }

func (page *tab) waitForMarker(elementID, marker string) {
	page.t.Helper()
	page.waitUntil(fmt.Sprintf(`document.querySelector('[data-element-id="%s"].%s')`, elementID, marker))
}

func (page *tab) waitForTableRowCount(count int) {
	page.t.Helper()
	page.waitUntil(fmt.Sprintf("document.querySelectorAll(%q).length === %d", tableRowSelector, count))
}

func (page *tab) selectValue(name, value string) {
	page.t.Helper()
	page.waitUntil(fmt.Sprintf(`((select) => [...select.options].some((option) => option.value === %[2]q) &&
		(select.value = %[2]q, select.dispatchEvent(new Event('change'))))(document.querySelector('select[name=%[1]s]'))`, name, value))
}

// checkSmallScreen reloads the page in dark mode on a phone, where readySelector must appear and nothing may overflow.
func (page *tab) checkSmallScreen(name, readySelector string) {
	page.t.Helper()
	page.saveScreenshot(name)
	phone := page.openTab()
	phone.enableDarkMode()
	phone.runActions(chromedp.EmulateViewport(360, 1100), chromedp.Navigate(evaluateScript[string](page, "location.href")))
	phone.waitForText(readySelector, "")
	phone.waitForText(tableRowSelector, "")
	phone.waitUntil(noHorizontalOverflow)
	phone.waitUntil("[...document.querySelectorAll('.incidents ul, .tabs')].every((e) => e.scrollWidth <= e.clientWidth)")
	phone.saveScreenshot(name + "-phone")
	phone.runActions(chromedp.Navigate("data:,"))
	page.bringToFront()
}

func (f *fixture) testDashboardAndFailedJob(t *testing.T) {
	const message = "Label printer 3 did not respond within 30 s"
	_, slowTaskKey := f.createInstance(t, "order-fulfilment", nil)
	created, taskKey := f.createInstance(t, "order-fulfilment", zeebesim.Variables{"order": jsontext.Value(`{"id":` + unsafeInteger + `}`)})
	f.changeBroker(t, func(broker *zeebesim.Broker) ([]zeebesim.Record, error) {
		broker.AdvanceClock(broker.Now().Add(20 * time.Minute))
		return broker.CompleteTask(slowTaskKey, nil)
	})
	history := f.changeBroker(t, func(broker *zeebesim.Broker) ([]zeebesim.Record, error) {
		return broker.ExhaustJobRetries(taskKey, message)
	})
	runningCount := 0
	for _, instance := range history.Instances {
		if instance.DefinitionKey == created.DefinitionKey && instance.State == "ACTIVE" {
			runningCount++
		}
	}

	page := f.signIn(t, "admin", "/processes")
	page.waitForText(tableRowSelector, fmt.Sprintf("Order fulfilment v1%d1", runningCount))
	page.waitForText(tableRowSelector, message+"1")
	page.checkSmallScreen("dashboard", ".totals")
	page.click("a", message)
	page.waitForText(".notice", message)
	page.waitForText(tableRowSelector, fmt.Sprint(created.Key, "Incident"))
	page.waitForTableRowCount(1)

	page.click(".breadcrumbs a", "Processes")
	page.click("a", "Order fulfilment")
	page.waitForText("[data-labels-of=pack]", fmt.Sprint(runningCount-1, "! 1"))
	page.waitForTableRowCount(min(runningCount, 50))
	page.checkSmallScreen("process", ".diagram-labels")
	page.click("[data-element-id=reserve] .djs-hit", "")
	page.waitForText(".empty", "No instance matches")
	page.selectValue("state", "completed")
	page.waitForText(tableRowSelector, "Completed")
	page.waitForTableRowCount(1)

	page.click(".tabs button", "Durations")
	page.waitForText(tableRowSelector, "Pack the goods Slowest step120 min")
	page.waitForMarker("pack", "heat-5")
	page.checkSmallScreen("durations", ".diagram-labels")

	page.click(".tabs button", "Instances")
	page.selectValue("state", "incident")
	page.click("[data-element-id=pack] .djs-hit", "")
	page.waitForMarker("pack", "chosen")
	page.click("td a", fmt.Sprint(created.Key))
	page.waitForMarker("pack", "failed")
	page.waitForMarker("shipping", "current")
	page.waitForMarker("reserve_shipping", "taken")
	assert.Zero(t, page.countElements("[data-element-id=shipping_order-fulfilment-end].taken"))
	page.waitForText(".incidents", message)
	page.waitForText(tableRowSelector, "Reserve stockService taskCompleted")
	page.runActions(chromedp.EmulateViewport(1366, 900))
	page.checkSmallScreen("instance", ".diagram-labels")

	// The variable parcels is local to the subprocess, and must be changed there.
	page.click("button", "Edit variable and retry")
	page.selectValue("existingName", "order")
	page.waitForText("dialog textarea", unsafeInteger)
	page.selectValue("existingName", "parcels")
	page.waitUntil("document.querySelector('dialog textarea').value === '0'")
	page.fillField("dialog textarea", "two")
	page.waitForText("dialog textarea:invalid", "two")
	page.fillField("dialog textarea", unsafeInteger)
	page.saveScreenshot("edit-variable")
	page.click("dialog button", "Save and retry")
	page.waitForText(".notice.success", "The incident was resolved")
	page.click(".tabs button", "Variables")
	page.waitUntil(`/Process instance.*order.*Shipping.*parcels` + unsafeInteger + `/.test(document.querySelector('tbody').textContent)`)
	page.saveScreenshot("variables")
	page.click(".tabs button", "Audit trail")
	page.waitUntil(`/^Resolve incident.*retries to 1.*adminCompleted.*Set parcels/.test(document.querySelector('tbody').textContent)`)
	page.waitForText("h1 .badge", "Running")
	page.saveScreenshot("audit-trail")
	page.click(".tabs button", "Tasks")
	page.click("td a", "Pack the goods")
	page.waitForText(".task h1", "Pack the goods")
}

func (f *fixture) testCallTreeAndCommands(t *testing.T) {
	created, _ := f.createInstance(t, "loan-application", zeebesim.Variables{"applicant": jsontext.Value(strconv.Quote(markup))})
	page := f.signIn(t, "admin", buildInstancePath(created.Key)+"&tab=variables")
	page.waitForText("td code", markup)
	page.waitForMarker("large", "failed")

	// A failed command keeps the dialog and its input.
	page.click("button", "Edit variable and retry")
	page.fillField("dialog [name=newName]", "amount")
	page.fillField("dialog textarea", "5000")
	page.interceptRequests("/retry", "Response.json({ detail: 'Zeebe is unavailable' }, { status: 503 })")
	page.click("dialog button", "Save and retry")
	page.waitForText("dialog .error", "The variable amount was saved, but the retry did not succeed: Zeebe is unavailable")
	page.waitForText("dialog textarea", "5000")
	page.restoreRequests()
	page.click("dialog button", "Cancel")
	page.click("button", "Retry…")
	page.click("dialog button", "Retry")
	page.waitForText(".notice.success", "The incident was resolved")

	page.click(".tabs button", "Call tree")
	page.waitForText(".call-tree ul ul", "Calls no other process")
	page.click(".call-tree a", "Credit check")
	page.waitForText("h1", "Credit check")
	page.waitForText(".call-tree > li:first-child a", "Loan application")
	page.waitForMarker("score", "current")
	page.saveScreenshot("call-tree")
	page.click(".tabs button", "Timeline")
	page.waitForText("td a", markup)
	assert.Zero(t, page.countElements(injectedSelector))

	page.click("button", "Cancel root instance")
	page.waitUntil("document.activeElement.textContent === 'Keep running'")
	page.pressKeys(kb.Enter)
	page.waitUntil("!document.querySelector('dialog')")
	assert.False(t, page.hasRequested("/cancellation"))
	page.pressKeys(kb.Enter) // The focus has returned to the button.
	page.click("dialog button", "Cancel instance")
	page.waitForText("h1 .badge", "Cancelled")
	assert.False(t, f.getHistory(t).Instances[created.Key].EndTime.IsZero())
}

// writeElements stores count completed instances of the element "read", which took 1 to count seconds and ended ten
// days ago, and one multi-instance body with the same element id.
func (f *fixture) writeElements(t *testing.T, instance zeebesim.CreatedInstance, count int) {
	instanceID, endDate := strconv.FormatInt(instance.Key, 10), projection.Instant(time.Now().AddDate(0, 0, -10).UnixMilli())
	writes := make([]store.Write, count+1)
	for index := range writes {
		key, durationMs := instance.Key+1e9+int64(index), int64(index)*1000
		element := &projection.FlowNode{
			Kind: projection.KindFlowNode, ID: strconv.FormatInt(key, 10), Key: key, TenantID: zeebesim.DefaultTenant, ProcessInstanceID: instanceID,
			Type: "USER_TASK", FlowNodeID: "read", ProcessDefinitionID: strconv.FormatInt(instance.DefinitionKey, 10), ParentFlowNodeID: instanceID,
			State: projection.StateCompleted, StartDate: new(endDate - projection.Instant(durationMs)), EndDate: &endDate, Duration: &durationMs,
		}
		if index == 0 {
			element.Type = "MULTI_INSTANCE_BODY"
		}
		source, err := projection.Encode(element)
		require.NoError(t, err)
		writes[index] = store.Write{Alias: f.env.Store.Aliases.Live(), ID: element.StoredID(), Source: source}
	}
	result, err := f.env.Store.Writer.Write(t.Context(), writes, nil)
	require.NoError(t, err)
	require.Empty(t, result.Invalid)
	require.NoError(t, f.env.Store.Refresh(t.Context()))
}

func (f *fixture) testLargeInstance(t *testing.T) {
	created, _ := f.createInstance(t, "contract-review", nil)
	f.writeElements(t, created, 20_000)
	page := f.signIn(t, "admin", buildInstancePath(created.Key))
	page.waitForText("[data-labels-of=read]", "✓ 20,00")
	page.waitForText(".pager", "Page 1 of 401")
	page.waitForText(tableRowSelector+":first-child", "5 h 33 min")
	assert.Less(t, page.countElements("*"), 2000, "number of DOM elements")
	page.saveScreenshot("large-instance")
	page.click("button", "Last page")
	page.waitForText(tableRowSelector, "Running")
	page.runActions(chromedp.Reload())
	page.waitForText(".pager", "Page 401 of 401")
	page.click("button", "Previous page") // This offset is past the cluster's result window, and no multiple of it.
	page.waitForText(tableRowSelector+":first-child", "Completed")
	page.waitForText(tableRowSelector+":nth-child(50)", "1 s")
	page.click("[data-element-id=contract-review-start] .djs-hit", "")
	page.waitForText(tableRowSelector+":only-child", "Start event")

	page.click(".breadcrumbs a", "Version 1")
	page.click(".tabs button", "Durations")
	page.waitForText(tableRowSelector+":only-child", "contract-review-start")
	page.selectValue("period", "month")
	page.waitForText(tableRowSelector+":first-child", "Read the contract Slowest step20,000")
	percentiles := evaluateScript[[2]float64](page, fmt.Sprintf(`fetch('api/operator/process-definitions/%d/durations').then((response) => response.json())
		.then(({ items }) => items.find((item) => item.elementId === 'read')).then((item) => [item.medianMs, item.p95Ms])`, created.DefinitionKey))
	assert.InEpsilonSlice(t, []float64{10_000_000, 19_000_000}, percentiles[:], 0.03)
}

func (f *fixture) testProcessRolesAndErrors(t *testing.T) {
	created, _ := f.createInstance(t, "loan-application", nil)
	fetchStatus := func(page *tab, path string) int {
		page.expectedErrors = append(page.expectedErrors, path)
		return evaluateScript[int](page, fmt.Sprintf("fetch(%q).then((response) => response.status)", "api/operator/"+path))
	}
	clerk := f.signIn(t, "clerk", buildInstancePath(created.Key))
	clerk.waitForText(".empty", "This page is for operators")
	assert.False(t, clerk.hasRequested("/v2/"))
	for _, path := range []string{"process-definitions/1/durations", "process-definitions/1/active-elements", "process-instances/1/operations", "incidents/1/scopes"} {
		assert.Equal(t, 403, fetchStatus(clerk, path), path)
	}

	auditor := f.signIn(t, "auditor", buildInstancePath(created.Key))
	auditor.waitForText(".incidents", "Large amount?")
	assert.Zero(t, auditor.countElements("main header button, .incidents button"))
	for path, status := range map[string]int{
		"process-definitions/x/durations": 400, "process-definitions/1/durations?since=yesterday": 400, "incidents/1/scopes": 404,
		"process-instances/1/operations": 400, "process-instances/1/operations?from=0&limit=1": 404,
	} {
		assert.Equal(t, status, fetchStatus(auditor, path), path)
	}
	auditor.expectedErrors = append(auditor.expectedErrors, "v2/process-instances/1")
	auditor.navigate(buildInstancePath(1))
	auditor.waitForText(".notice.error", "with key 1")
}
