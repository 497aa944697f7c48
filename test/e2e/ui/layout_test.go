package ui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

const noHorizontalOverflow = "[...document.querySelectorAll('html, main, .task, .body, .list')].every((e) => e.scrollWidth <= e.clientWidth)"

func (f *fixture) testDarkModeAndSmallScreens(t *testing.T) {
	page, _ := f.claimTask(t, "score")
	page.enableDarkMode()
	page.fillField(limitField, "1,50")
	page.fillField(dueField, "2027-04-05")
	page.fillField(regionField, "o")
	page.saveScreenshot("dark")

	// The browser draws the calendar, in the input's color scheme and within the screen.
	page.runActions(chromedp.EmulateViewport(360, 700))
	assert.Contains(t, evaluateScript[string](page, "getComputedStyle(document.querySelector('.calendar-button input')).colorScheme"), "dark")
	page.click(dueField, "")
	page.waitUntil(noHorizontalOverflow)
	page.saveScreenshot("portrait")
	page.click(".calendar-button", "")
	page.waitUntil("document.querySelector('.calendar-button input:open')")
	page.pressKeys(kb.ArrowRight + kb.Enter)
	page.waitForValue(dueField, "04/06/2027")

	page.runActions(chromedp.EmulateViewport(740, 320))
	page.click(reasonField, "")
	page.waitUntil(noHorizontalOverflow)
	page.saveScreenshot("landscape")
	assert.Greater(t, evaluateScript[float64](page, `((getBox) => Math.min(getBox('.form').bottom, getBox('.task > footer').top) - Math.max(getBox('.form').top, getBox('.task').top))(
		(selector) => (document.querySelector('.task').scrollTop = 200, document.querySelector(selector).getBoundingClientRect()))`), 200.0, "visible height of the form")
	page.click(".task footer button", "Complete")
	page.waitForText(errorBanner, "Correct 2 marked fields")
	page.saveScreenshot("landscape-error")
	page.click("a", "All tasks")
	page.saveScreenshot("landscape-list")
	page.runActions(chromedp.EmulateViewport(360, 700))
	page.saveScreenshot("portrait-list")
}

func (f *fixture) testKeyboardNavigation(t *testing.T) {
	const selectedRow = rowSelector + ":nth-child(%d) [aria-current]"
	page := f.signIn(t, "admin", "/")
	page.waitForRowCount(50)
	page.click(rowSelector+":nth-child(48) a", "")
	page.pressKeys(strings.Repeat("j", 3))
	page.waitForText(fmt.Sprintf(selectedRow, 51), "")
	page.pressKeys("k")
	page.waitForText(fmt.Sprintf(selectedRow, 50), "")

	page, _ = f.claimTask(t, "sign")
	for range 20 {
		if evaluateScript[bool](page, "document.activeElement.textContent === 'Complete'") {
			break
		}
		page.pressKeys(kb.Tab)
	}
	page.pressKeys(kb.Enter)
	page.waitForText("h1 .badge", "Completed")
	page.waitUntil("document.activeElement.matches('.task')")
}
