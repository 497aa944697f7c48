package ui

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

func (f *fixture) testHandOver(t *testing.T) {
	page, id := f.claimTask(t, "sign")
	page.expectedErrors = append(page.expectedErrors, "status of 403")
	page.click("button", "Hand over")
	page.waitForText(".user-choices button", "auditor")
	page.fillField("dialog input", "Admin"+kb.Enter)
	page.waitForText("dialog [role=alert]", "“Admin” is not a known user")
	page.saveScreenshot("hand-over-warning")
	page.click("dialog button", "Hand over anyway")
	page.waitForText(".task footer", "Admin is working on this task")
	page.saveScreenshot("hand-over-undo")

	other := f.signIn(t, "admin", "/?instance=1")
	other.expectedErrors = append(other.expectedErrors, "status of 403")
	assert.Equal(t, 403, evaluateScript[int](other, fmt.Sprintf("fetch('v1/internal/tasks/%s/take-back', { method: 'PATCH' }).then(({ status }) => status)", id)))

	page.click(".toast button", "Undo")
	page.waitForText("h1 .badge", "You")
	page.click("button", "Hand over")
	page.waitForText(".user-choices button", "auditor")
	page.fillField("dialog input", "Admin"+kb.Enter)
	page.click("dialog button", "Use “admin”")
	page.click("dialog .primary", "Hand over")
	page.waitForText(".task footer", "admin is working on this task")

	// An operator's undo does not replace a newer assignee.
	other.navigate("/?task=" + f.takeTask(t, "sign"))
	other.click("button", "Hand over")
	other.waitForText(".user-choices button", "auditor")
	other.fillField("dialog input", "clerk"+kb.Enter)
	other.waitForText(".task footer", "clerk is working on this task")
	assert.Equal(t, 200, evaluateScript[int](other, "fetch(`v1/tasks/${new URLSearchParams(location.search).get('task')}/unassign`, { method: 'PATCH' }).then(({ status }) => status)"))
	other.click(".toast button", "Undo")
	other.waitForText(".toast", "the assignee has changed")
}

func (f *fixture) testUserChange(t *testing.T) {
	first, id := f.claimTask(t, "score")
	first.expectedErrors = append(first.expectedErrors, "status of 412", "status of 401")
	first.interceptRequests("/drafts", "Promise.reject(new TypeError())")
	first.fillField(reasonField, "unsaved")
	first.waitForText(".draft-status", "The draft is not saved")

	second := first.openTab()
	second.navigate("/?instance=1")
	second.waitForText(".app-header .current-user", "clerk")
	second.switchUser("admin")
	first.bringToFront()
	first.waitForText(".app-header .current-user", "admin")
	first.waitForValue(reasonField, "")

	second.bringToFront()
	second.switchUser("clerk")
	second.navigate("/?task=" + id)
	second.waitForValue(reasonField, "unsaved")
}

// switchUser ends the session without the page's involvement, as its expiry does, and signs in again.
func (page *tab) switchUser(user string) {
	page.t.Helper()
	page.expectedErrors = append(page.expectedErrors, "status of 401")
	evaluateScript[bool](page, "fetch('api/logout', { method: 'POST' }).then(() => true)")
	page.signIn(user, "/?instance=1")
}

func (f *fixture) testErrorBanners(t *testing.T) {
	page, _ := f.claimTask(t, "score")
	page.click(".task footer button", "Complete")
	page.waitForText(errorBanner, "Correct 1 marked field")
	page.fillField(reasonField, "ok")
	page.waitUntilAbsent(errorBanner)
	page.waitUntilSaved()

	page.interceptRequests("/complete", `Response.json({ outcome: 'NOT_SENT', message: 'http://zeebe.internal:8080/v2 returned 503' }, { status: 503 })`)
	page.pressCtrlEnter()
	page.waitForText(errorBanner, "The process engine is not available, and nothing was changed")
	assert.NotContains(t, evaluateScript[string](page, "document.body.innerText"), "zeebe.internal")
	page.waitUntil(fmt.Sprintf("document.activeElement.matches(%q)", reasonField))
	page.click(errorBanner+" button", "Dismiss")
	page.waitUntilAbsent(errorBanner)

	page.interceptRequests("v1/", "Promise.reject(new TypeError())")
	page.click(".task footer button", "Complete")
	page.waitForText(errorBanner, "Tidemark cannot be reached")
	page.restoreRequests()
	page.waitUntilAbsent(".notice.error")
	page.waitForValue(reasonField, "ok")
}

func (f *fixture) testBrowserFailures(t *testing.T) {
	page := f.signIn(t, "clerk", "/start")
	page.waitForText(".process-choices", "")
	assert.True(t, evaluateScript[bool](page, `import('./ui/shell/request.js').then(({ request, isTransient }) => {
		window.fetch = async () => new Response(new ReadableStream({ start: (controller) => controller.error(new TypeError('network error')) }));
		return request('GET', 'v1/internal/queues').catch(isTransient);
	})`), "a response that ends after its headers must be retried")
	assert.False(t, evaluateScript[bool](page, `import('./ui/shell/local-store.js').then(({ readPreference, writePreference }) => {
		Object.defineProperty(window, 'localStorage', { get() { throw new DOMException('disabled', 'SecurityError'); } });
		writePreference('flag', true);
		return readPreference('flag');
	})`), "a preference must be unset if the browser denies storage")
}
