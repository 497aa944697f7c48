package ui

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
)

const rowSelector = ".list li"

func (page *tab) waitForRowCount(n int) {
	page.t.Helper()
	page.waitUntil(fmt.Sprintf("document.querySelectorAll(%q).length === %d", rowSelector, n))
}

func (page *tab) showAllRows(expectedCount int) {
	page.t.Helper()
	for rowCount := 50; rowCount < expectedCount; rowCount *= 2 {
		page.waitForRowCount(rowCount)
		page.click("button", "Show more")
	}
	page.waitForRowCount(expectedCount)
}

func (f *fixture) testQueues(t *testing.T) {
	openCount := 0
	for _, element := range []string{"review", "pack", "read", "score", "sign", "ask"} { // The clerk is not a candidate for "decide".
		openCount += len(f.tasks[element])
	}
	page := f.signIn(t, "clerk", "/")
	page.waitForText(".queues a", strconv.Itoa(openCount)+" Open")
	page.showAllRows(openCount)
	for _, library := range []string{"form-js", "bpmn-js", "uplot", "leaflet"} {
		assert.False(t, page.hasRequested(library), "the list must not load %s", library)
	}

	page.pressKeys("/")
	page.fillField("[type=search]:focus", "carrier=rail"+kb.Enter)
	page.showAllRows(len(f.tasks["pack"]) - 1) // One task's variable is the invalid record.
	page.waitForText(rowSelector, `carrier "rail"`)
	page.pressKeys("j")
	page.waitForText(rowSelector+":nth-child(1) [aria-current]", "Pack the goods")
	page.pressKeys("j")
	page.waitForText(rowSelector+":nth-child(2) [aria-current]", "")
	page.runActions(chromedp.Reload())
	page.waitForText(rowSelector+":nth-child(2) [aria-current]", `"rail"`)
	page.waitForText("h1", "Pack the goods")

	page.click(".queues a", "Mine")
	page.waitForText(".empty", "No task matches")
	page.fillField(searchField, kb.Backspace)
	page.waitForText(".empty", "Nothing is assigned to you")
	page.click(".queues a", "Unassigned")
	page.click("button", "Filters")
	page.fillField("dialog [name=group]", "risk"+kb.Enter)
	page.waitForRowCount(len(f.tasks["score"]))
	page.waitForText(rowSelector, markup)
	assert.Zero(t, page.countElements(injectedSelector))
}

func (f *fixture) testForm(t *testing.T) {
	id := f.takeTask(t, "score")
	page := f.signIn(t, "clerk", "/?task="+id)
	page.waitForText("h1", markup)
	page.waitForText(".fjs-form h2", "Application of "+markup)
	page.waitForText(".fjs-form input[readonly]", unsafeInteger)
	page.click("button", "Claim")
	page.waitForText(".queues a", "1 Mine")
	page.waitForText(limitField+":not([readonly])", "")
	page.click(".task footer button", "Complete")
	page.waitForText("[role=alert]", "Correct 1 marked field")

	page.fillField(limitField, "12345678901234567890.25")
	page.fillField(reasonField, markup)
	page.click(".fjs-form [type=checkbox]", "")
	page.waitForText(".draft-status", "Draft saved")
	page.runActions(chromedp.Reload())
	page.waitForText(limitField, "12345678901234567890.25")
	page.waitForText(reasonField, markup)
	page.waitForText(".fjs-form :checked", "")
	page.waitForText(".fjs-powered-by", "")
	page.click(reasonField, "")
	page.pressKeys(kb.Enter)
	assert.Equal(t, 1, page.countElements(".task footer button[aria-disabled=false]"), "Enter in a field started to complete the task")

	page.click(".tabs button", "Process")
	page.waitForText(".djs-element.current[data-element-id=score]", "")
	page.waitForText(".bjs-powered-by", "")
	assert.Zero(t, page.countElements(injectedSelector))
	page.click(".tabs button", "Task")
	page.click(".fjs-form button", "Send")
	page.waitForText("h1 .badge", "Completed")
	sent := f.getCompletionVariables(t, id)
	assert.Equal(t, "12345678901234567890.25", sent["limit"])
	assert.Equal(t, "true", sent["approved"])
	assert.JSONEq(t, strconv.Quote(markup), sent["reason"])
	for _, member := range []string{`"id":` + unsafeInteger, `"rate":0.1234567890123456789012`, `"fee":1.50`} {
		assert.Contains(t, sent["application"], member)
	}

	page.waitForText(limitField+"[readonly]", "12345678901234567890.25")
	page.click(".tabs button", "History")
	page.waitForText(".history", "clerk claimed the task")
	page.waitForText(".history", "clerk completed the task")
	completedCount := 0
	for _, task := range f.getHistory(t).UserTasks {
		if task.State == "COMPLETED" {
			completedCount++
		}
	}
	page.waitForText(".queues a", strconv.Itoa(completedCount)+" Completed")
}

func (f *fixture) testVariables(t *testing.T) {
	const longValueLength = 9000
	id := f.takeTask(t, "sign")
	page := f.signIn(t, "clerk", "/?task="+id)
	page.waitForText(".variable pre", `"id": `+unsafeInteger)
	page.pressKeys("c")
	page.click("button", "Add variable")
	page.fillField(lastVariableRow+"input", markup)
	page.fillField(lastVariableRow+"textarea", "plain")
	page.waitForText(lastVariableRow, "Text needs double quotes")
	page.pressKeys(kb.Enter, kb.ModifierCtrl)
	page.waitForText("[role=alert]", "Correct the marked variables")

	// A value of this length is stored with a preview, which must never replace the full value.
	value := `[` + unsafeInteger + `,1e400,"` + strings.Repeat("x", longValueLength) + `"]`
	evaluateScript[bool](page, fmt.Sprintf("document.activeElement.select(), document.execCommand('insertText', false, %q)", value))
	// Navigating away immediately saves the draft too.
	page.click(rowSelector+" a:not([aria-current])", "Pack the goods")
	page.waitForText("h1", "Pack the goods")
	evaluateScript[bool](page, "history.back(), true")
	page.waitForText("textarea", strings.Repeat("x", longValueLength))
	page.reloadWhenSaved()
	page.waitForText("textarea", strings.Repeat("x", longValueLength))
	assert.Zero(t, page.countElements(injectedSelector))

	page.click(".task footer label", "Then open the next")
	page.pressKeys(kb.Enter, kb.ModifierCtrl)
	page.waitUntil(fmt.Sprintf("!location.search.includes(%q) && location.search.includes('task=')", id))
	assert.Equal(t, map[string]string{markup: value}, f.getCompletionVariables(t, id))
	page.navigate("/?task=" + id)
	page.waitForText(".variable pre", strings.Repeat("x", longValueLength))
}

// The two "read" tasks of an instance share its variables, but each has its own drafts.
func (f *fixture) testLongDrafts(t *testing.T) {
	ids := []string{f.takeTask(t, "read"), f.takeTask(t, "read")}
	page := f.signIn(t, "admin", "/")
	const script = "import('./ui/tasks/api.js').then(async (api) => { const id = %q; %s })"
	var instances []string
	for _, id := range ids {
		instances = append(instances, evaluateScript[string](page, fmt.Sprintf(script, id, `
			const task = await api.reassign(id, 'admin');
			await api.patchDrafts(id, new Map([['amount', JSON.stringify(id.repeat(1000))]]), new Map());
			return task.processInstanceKey;`)))
	}
	assert.Equal(t, instances[0], instances[1])
	for _, id := range ids {
		assert.Equal(t, id, evaluateScript[string](page, fmt.Sprintf(script, id, `
			const { value, draft } = (await api.getVariables(await api.getTask(id))).find(({ name }) => name === 'amount');
			return value && JSON.parse(draft).slice(-id.length);`)))
	}
}

func (f *fixture) testReassignmentAndFailures(t *testing.T) {
	id := f.takeTask(t, "review")
	page := f.signIn(t, "clerk", "/?task="+id)
	page.expectedErrors = append(page.expectedErrors, "/complete", "status of 403", "/tasks/1")
	page.click("button", "Claim")
	page.waitForText(".task footer button", "Complete")
	page.waitForText(".fjs-form-field-checkbox:not(.fjs-readonly)", "")
	page.interceptRequests("v1/", "Promise.reject(new TypeError())")
	page.click(".fjs-form [type=checkbox]", "")
	page.waitForText(".draft-status", "The draft is not saved: Tidemark cannot be reached")
	page.restoreRequests()
	f.faults.Store(id, gatewaysim.Reject(gateway.ReasonInvalidState,
		"Completion of the User Task with key '"+id+"' was denied by Task Listener. Reason to deny: 'the limit is too high'"))
	page.click(".task footer button", "Complete")
	page.waitForText("[role=alert]", "A task listener denied the change: the limit is too high")
	page.waitForText(".fjs-form :checked", "")

	page.click("button", "Hand over")
	page.fillField("dialog input", markup+kb.Enter)
	page.click("dialog button", "Hand over anyway")
	page.waitForText(".task footer", markup+" is working on this task")
	page.waitForText(".fjs-readonly :checked", "") // The draft is transferred with the task.
	assert.Zero(t, page.countElements(".task > header .buttons button, .task footer button"))
	page.click(".tabs button", "History")
	page.waitForText(".history li", "clerk asked to complete the task Failed")
	page.waitForText(".history li", "clerk handed the task to "+markup)
	assert.Zero(t, page.countElements(injectedSelector))

	page.navigate("/?task=" + f.takeTask(t, "ask"))
	page.waitForText("[role=alert]", "The form cannot be shown")
	page.waitForText(".variable", "amount")
	page.navigate("/?task=" + f.takeTask(t, "decide"))
	page.waitForText(".empty", "This task is with somebody else")
	page.navigate("/?task=1")
	page.waitForText(".task [role=alert]", "was not found")
}

func (f *fixture) testMobile(t *testing.T) {
	page := f.signIn(t, "admin", "/?group=risk")
	page.expectedErrors = append(page.expectedErrors, "status of 401")
	page.runActions(chromedp.EmulateViewport(375, 700))
	page.click(rowSelector+" a", "")
	page.waitForText(".fjs-form", "Limit")
	page.waitUntil(noHorizontalOverflow)
	page.click("a", "All tasks")
	page.waitForText(rowSelector, "")
	page.waitUntil(noHorizontalOverflow)

	evaluateScript[bool](page, "fetch('api/logout', { method: 'POST' }).then(() => true)")
	page.click(".queues a", "Mine")
	page.waitForText("[role=alert]", "Your session has ended")
	page.click("button", "Sign out")
	page.waitForText("button", "Sign in")
}
