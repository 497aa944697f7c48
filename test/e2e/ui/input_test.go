package ui

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

// The fields of creditForm.
const (
	limitField    = ".fjs-form input[id$=limit]"
	reasonField   = ".fjs-form input[id$=reason]"
	termField     = ".fjs-form input[id$=term]"
	numberField   = ".fjs-form input[id$=number]"
	dueField      = ".fjs-form input[id$=due-date]"
	callDateField = ".fjs-form input[id$=call-date]"
	callTimeField = ".fjs-form input[id$=call-time]"
	regionField   = ".fjs-form input[id$=region]"

	lastVariableRow = ".variable:last-of-type "
	errorBanner     = ".task > .notice.error"
)

// claimTask signs in as the clerk, and claims a task of element with the keyboard.
func (f *fixture) claimTask(t *testing.T, element string) (page *tab, id string) {
	id = f.takeTask(t, element)
	page = f.signIn(t, "clerk", "/?task="+id)
	page.waitForText("button", "Claim")
	page.pressKeys("c")
	page.waitForText(".fjs-form input:not([readonly]), .variables.editing", "")
	return page, id
}

func (page *tab) waitForValue(selector, expected string) {
	page.t.Helper()
	page.waitUntil(fmt.Sprintf("document.querySelector(%q).value === %q", selector, expected))
}

func (page *tab) waitUntilAbsent(selector string) {
	page.t.Helper()
	page.waitUntil(fmt.Sprintf("!document.querySelector(%q)", selector))
}

// waitUntilSaved waits until no draft is unsaved, which is when the page no longer cancels beforeunload.
func (page *tab) waitUntilSaved() {
	page.t.Helper()
	page.waitUntil("dispatchEvent(new Event('beforeunload', { cancelable: true }))")
}

func (page *tab) reloadWhenSaved() {
	page.t.Helper()
	page.waitUntilSaved()
	page.runActions(chromedp.Reload())
}

func (page *tab) pressCtrlEnter() {
	page.t.Helper()
	page.pressKeys(kb.Enter, kb.ModifierCtrl)
}

func (f *fixture) testDisplayedValues(t *testing.T) {
	page, id := f.claimTask(t, "score")
	page.fillField(reasonField, "ok")
	page.fillField(dueField, "04/05/2027"+kb.Tab)

	page.fillField("[type=search]", "amount")
	page.pressCtrlEnter()
	page.fillField(regionField, "Sou")
	page.pressCtrlEnter()
	page.waitForText(errorBanner, "“Sou” is not selected")
	_, isCompleted := f.completions.Load(id)
	assert.False(t, isCompleted, "Ctrl+Enter in the search box or in an open list completed the task")

	page.fillField(regionField, "Sou"+kb.Enter)
	page.waitForValue(regionField, "South")
	page.fillField(dueField, "06/07/2027")
	page.pressCtrlEnter()
	page.waitForText("h1 .badge", "Completed")
	sent := f.getCompletionVariables(t, id)
	assert.Equal(t, `"2027-06-07"`, sent["due"])
	assert.Equal(t, `"south"`, sent["region"])
	page.waitUntil("document.activeElement.matches('.task')")
}

func (f *fixture) testNumbersAndDates(t *testing.T) {
	page, id := f.claimTask(t, "score")
	page.fillField(reasonField, "ok")
	page.fillField(limitField, "1,50.25")
	page.fillField(callDateField, "2027-04-05")
	page.fillField(dueField, "20/03/2027")
	page.pressCtrlEnter()
	page.waitForText(errorBanner, "Correct 3 marked fields")
	page.waitUntil(fmt.Sprintf("document.activeElement.matches(%q)", limitField))

	page.reloadWhenSaved()
	page.waitForValue(limitField, "1,50.25")
	page.waitForValue(dueField, "20/03/2027")
	page.waitForValue(callDateField, "2027-04-05")
	for _, message := range []string{"Enter a number such as 1,500.25", "Enter a valid date as mm/dd/yyyy", "Enter a time such as 2:30 PM"} {
		page.waitForText(".fjs-form-field-error", message)
	}

	page.fillField(limitField, "1,500.25")
	page.fillField(termField, "11"+kb.ArrowUp)
	page.fillField(dueField, "2027-04-05")
	page.waitForText(".long-date", "Monday, April 5, 2027")
	page.fillField(callTimeField, "2:37 pm"+kb.Tab)
	page.waitForText(".fjs-form-field-error", "in steps of 15 minutes")
	page.fillField(callTimeField, "2:30 pm")
	page.pressCtrlEnter()
	page.waitForText("h1 .badge", "Completed")
	sent := f.getCompletionVariables(t, id)
	assert.Equal(t, "1500.25", sent["limit"])
	assert.Equal(t, `"2027-04-05"`, sent["due"])
	assert.Equal(t, `"2027-04-05T14:30+02:00"`, sent["call"])
	assert.Contains(t, sent["application"], `"term":12`)
}

func (f *fixture) testInvalidVariables(t *testing.T) {
	const existingValue, invalidObject = `[aria-label="Value of application"]`, "{\"id\": 1,\n\"fee\": }"
	page, id := f.claimTask(t, "sign")
	page.fillField(existingValue, invalidObject)
	page.click("button", "Add variable")
	page.fillField(lastVariableRow+"input", " total ")
	page.fillField(lastVariableRow+"textarea", "1")
	page.waitUntilSaved()
	page.pressKeys(",500")
	page.waitForText(".draft-status", "saved only in this browser")

	page.reloadWhenSaved()
	page.waitForValue(lastVariableRow+"textarea", "1,500")
	page.waitForText(lastVariableRow, "line 1, column 2: Unexpected non-whitespace character")
	page.waitForValue(existingValue, invalidObject)
	page.waitForText(".variable", "line 2, column 8: Unexpected token '}'")
	assert.Equal(t, 1, page.countElements(".variable input"), "the valid prefix of the text was saved as a draft")

	page.pressCtrlEnter()
	page.waitForText(errorBanner, "Correct the marked variables")
	page.click("button", "Undo")
	page.fillField(lastVariableRow+"textarea", "1500")
	page.waitUntilAbsent(errorBanner)
	page.pressCtrlEnter()
	page.waitForText("h1 .badge", "Completed")
	assert.Equal(t, map[string]string{"total": "1500"}, f.getCompletionVariables(t, id))
	assert.Zero(t, evaluateScript[int](page, "localStorage.length"))
}

func (f *fixture) testConcurrentEdits(t *testing.T) {
	older, id := f.claimTask(t, "score")
	newer := f.signIn(t, "clerk", "/?task="+id)
	newer.fillField(reasonField, "from the newer tab")
	newer.fillField(termField, "12")
	newer.waitUntilSaved()

	older.fillField(limitField, "7")
	older.waitUntilSaved()

	// The newer tab saves termField after the older one has read their common variable, and before it writes it.
	older.expectedErrors = append(older.expectedErrors, "status of 409")
	older.interceptRequests("/drafts", "(window.gate ??= Promise.withResolvers()).promise.then(() => originalFetch(url, options))")
	older.fillField(numberField, "8")
	older.waitUntil("window.gate")
	newer.fillField(termField, "24")
	newer.waitUntilSaved()
	evaluateScript[bool](older, "gate.resolve(), true")
	older.waitUntilSaved()

	newer.pressCtrlEnter()
	newer.waitForText(errorBanner, "The draft was changed in another tab")
	for selector, expected := range map[string]string{limitField: "7", numberField: "8", termField: "24", reasonField: "from the newer tab"} {
		newer.waitForValue(selector, expected)
	}
	newer.click(".task footer button", "Complete")
	newer.waitForText("h1 .badge", "Completed")
	sent := f.getCompletionVariables(t, id)
	assert.Equal(t, "7", sent["limit"])
	assert.Contains(t, sent["application"], `"id":8`)
	assert.Contains(t, sent["application"], `"term":24`)
}

// The server stores no draft for a value that equals the variable, which is not a change by another tab.
func (f *fixture) testRevertedEdit(t *testing.T) {
	const existingValue = `[aria-label="Value of application"]`
	page, _ := f.claimTask(t, "sign")
	page.fillField(existingValue, applicationJSON)
	page.waitUntilSaved()
	page.pressCtrlEnter()
	page.waitForText("h1 .badge", "Completed")
}

// Each case is the text of a field and its parsed value, which is empty for invalid text.
func (f *fixture) testParsers(t *testing.T) {
	type parserCases = map[string]map[string]string
	for locale, parsers := range map[string]parserCases{
		"en-US": {
			"number.parseNumber(text)": {
				"1,500": "1500", "1.500": "1.500", "1 500.25": "1500.25", "1,00,000": "100000", "+007": "7", "-.5": "-0.5", "5.": "5", "1e3": "1e3",
				"1,5": "", "0,500": "", "1.500,25": "", "-": "", ".": "", "0x10": "", "1e9999": "", "Infinity": "",
			},
			"date.parseDateText(text)": {"4/5/2027": "2027-04-05", "2028-02-29": "2028-02-29", "2027-02-29": "", "4/31/2027": "", "4/5/27": "", "13/1/2027": ""},
			"date.parseTimeText(text)": {"12 am": "00:00", "12:15PM": "12:15", "23:59:01": "23:59:01", "24:00": "", "13 pm": "", "9": "", "9:60": ""},
			"date.convertToValue({ subtype: 'datetime', timeSerializingFormat: 'utc_normalized' }, { date: text, time: '0:30' })": {"2027-01-01": "2026-12-31T23:30Z"},
			"date.parseValue({ subtype: 'datetime' }, text)?.time": {
				"2027-03-28T02:30": "", "2027-03-28T02:30Z": "04:30", "2027-01-05T10:00:07+01:00[Europe/Berlin]": "10:00:07", "2027-02-30T10:00Z": "",
			},
			"Object.values(position.findErrorPosition(text)).join()": {`[1,]`: "1,4", `{"a" 1}`: "1,6", `[[], {}] x`: "1,10", `{"a":"\x"}`: "1,7", "[\n tru]": "2,2", `{"a":1`: "1,7"},
		},
		"de-DE": {
			"number.parseNumber(text)":  {"1.500,25": "1500.25", "1.500": "1500", "1,500": "1.500", "1.5": "1.5", "1,500.25": ""},
			"number.formatNumber(text)": {"1.500": "1,500"},
			"date.parseDateText(text)":  {"20.03.2027": "2027-03-20", "20/03/2027": "2027-03-20", "2027-04-05": "2027-04-05", "03/20/2027": ""},
		},
	} {
		page := f.signIn(t, "clerk", "/?instance=1")
		page.setLocale(locale)
		page.runActions(chromedp.Reload())
		page.waitForText(".app-header .current-user", "clerk")
		for expression, cases := range parsers {
			for text, expected := range cases {
				actual := evaluateScript[string](page, fmt.Sprintf(`Promise.all(['tasks/number-text', 'tasks/date-text', 'shell/json-position'].map((name) => import('./ui/' + name + '.js')))
					.then(([number, date, position]) => { const text = %s; return %s ?? ''; })`, strconv.Quote(text), expression))
				assert.Equal(t, expected, actual, "%s in %s with text %q", expression, locale, text)
			}
		}
	}
}
