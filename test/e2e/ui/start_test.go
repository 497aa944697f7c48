package ui

import (
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
)

// recordStart counts command, and returns the fault that f.faults has for "amount=" and its amount.
func (f *fixture) recordStart(command gatewaysim.Command) gatewaysim.Fault {
	amount := string(command.Variables["amount"])
	f.getStartCount(amount).Add(1)
	if fault, found := f.faults.LoadAndDelete("amount=" + amount); found {
		return fault.(gatewaysim.Fault)
	}
	return gatewaysim.Fault{}
}

func (f *fixture) getStartCount(amount string) *atomic.Int32 {
	count, _ := f.startCounts.LoadOrStore(amount, new(atomic.Int32))
	return count.(*atomic.Int32)
}

func (f *fixture) testStartForm(t *testing.T) {
	page := f.signIn(t, "clerk", "/?instance=1")
	page.click("a", "Start a process")
	page.waitForText(".process-choices", "Expense claim")
	page.saveScreenshot("start-list")
	page.fillField("[type=search]", "LOAN")
	page.waitUntil("document.querySelectorAll('.process-choices li').length === 1")
	page.click(".process-choices a", "Loan application")
	page.fillField(".fjs-form input", unsafeInteger)
	page.saveScreenshot("start-form")

	// The server applies the request, whose response is then lost.
	page.interceptRequests("/start?", "originalFetch(url, options).then(() => Promise.reject(new TypeError()))")
	page.click("button", "Start process")
	page.waitForText("[role=alert]", "It is not known whether the process has started")
	page.restoreRequests()
	page.click("button", "Check again")
	// The first task of a large loan is in the called credit check.
	page.waitForText(".task .title", "Credit check")
	page.waitForRowCount(1)
	assert.EqualValues(t, 1, f.getStartCount(unsafeInteger).Load())
}

func (f *fixture) testStartFailures(t *testing.T) {
	page := f.signIn(t, "clerk", "/start?process=expense-claim")
	page.expectedErrors = append(page.expectedErrors, "status of 504")
	page.enableDarkMode()
	page.runActions(chromedp.EmulateViewport(360, 700))
	page.click("button", "Add variable")
	page.fillField(".variable input", "amount")
	page.fillField(".variable textarea", "1,5")
	page.click("button", "Start process")
	page.waitForText("[role=alert]", "Correct the marked variables")
	page.waitUntil("document.activeElement.matches('textarea')")

	page.fillField(".variable textarea", "1.50")
	page.interceptRequests("/start?", `new Response('{"outcome":"NOT_SENT"}', { status: 503 })`)
	page.click("button", "Start process")
	page.waitForText("[role=alert]", "nothing was changed")
	page.restoreRequests()

	f.faults.Store("amount=1.50", gatewaysim.DropCommand())
	page.click("button", "Start process")
	page.click("button[aria-busy=false]", "Check again")
	page.waitForText("button[aria-busy=false]", "Check again")
	page.waitUntil(noHorizontalOverflow)
	page.saveScreenshot("start-unknown-phone")
	assert.Equal(t, 1, page.countElements(".start-fields[inert]"))
	assert.EqualValues(t, 1, f.getStartCount("1.50").Load())

	page.navigate("/start?process=expense-claim&instance=1")
	page.waitForText(".started", "The process has started")
	page.saveScreenshot("start-waiting-phone")
	page.navigate("/start?process=missing")
	page.waitForText(".empty", "“missing” is not deployed")

	f.signIn(t, "auditor", "/start").waitForText(".empty", "Your account is read-only")
}
