package ui

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// createGroupTasks returns the keys of count new tasks of the candidate group, which became due 1 to count days ago.
func (f *fixture) createGroupTasks(t *testing.T, group string, count int) (keys []string) {
	for day := range count {
		_, key := f.createInstance(t, "leave-request", nil)
		f.changeBroker(t, func(broker *zeebesim.Broker) ([]zeebesim.Record, error) {
			dueDate := time.Now().AddDate(0, 0, day-count).Format(time.RFC3339)
			return broker.UpdateTask(key, zeebesim.TaskChanges{CandidateGroups: &[]string{group}, DueDate: &dueDate})
		})
		keys = append(keys, strconv.FormatInt(key, 10))
	}
	return keys
}

func (f *fixture) testTeam(t *testing.T) {
	keys := f.createGroupTasks(t, markup, 3)
	getTask := func(index int) zeebesim.UserTaskState {
		key, _ := strconv.ParseInt(keys[index], 10, 64)
		return f.getHistory(t).UserTasks[key]
	}
	page := f.signIn(t, "admin", "/team")
	page.waitForText(".empty", "This page is for supervisors")
	assert.False(t, page.hasRequested("/api/supervisor/"))
	assert.Zero(t, page.countElements("a[href=team]"))

	page = f.signIn(t, "manager", "/team")
	page.waitForText(tableRowSelector, markup+"33")
	page.checkSmallScreen("team", ".totals")
	page.click(`a.error-text[href*="group=%3Cimg"]`, "3")
	page.selectValue("tasks", "open")
	page.waitForTableRowCount(3)
	assert.Zero(t, page.countElements(injectedSelector))

	// A failed update keeps the dialog and its input.
	page.click("td button", keys[2])
	page.fillField("dialog [name=priority]", "90")
	page.fillField("dialog [name=candidateUsers]", "cn=ann,ou=sales\nbob")
	evaluateScript[bool](page, `((input) => (input.value = '2040-07-01T12:30', input.dispatchEvent(new Event('input'))))(document.querySelector('dialog [name=dueDate]'))`)
	page.interceptRequests("user-tasks/"+keys[2], `Response.json({ outcome: 'NOT_SENT' }, { status: 503 })`)
	page.click("dialog button", "Save")
	page.waitForText("dialog .error", "nothing was changed")
	page.saveScreenshot("team-edit")
	page.restoreRequests()
	page.click("dialog button", "Save")
	page.waitForText(tableRowSelector+":last-child", "Critical 90")
	updated := getTask(2)
	assert.Equal(t, "2040-07-01T10:30:00Z", updated.DueDate.UTC().Format(time.RFC3339))
	assert.Equal(t, [][]string{{"cn=ann,ou=sales", "bob"}, {markup}}, [][]string{updated.CandidateUsers, updated.CandidateGroups})
	page.checkSmallScreen("team-tasks", "td button")

	page.selectValue("tasks", "overdue")
	page.click("button", "Reassign all 2")
	page.waitForText("dialog", "This applies to 2 tasks")
	page.click("dialog .user-choices button", "clerk")
	page.saveScreenshot("team-reassign")
	// The action waits for the lock on its tasks, and one of them is reassigned after it was counted.
	require.NoError(t, f.env.Store.State.WithTasksLocked(t.Context(), keys, func(context.Context) error {
		page.click("dialog button", "Reassign")
		page.click("button", "Pause")
		page.waitForText("h1", "Reassign 2 tasks to clerk Paused")
		return nil
	}))
	page.saveScreenshot("bulk-paused")
	f.changeBroker(t, func(broker *zeebesim.Broker) ([]zeebesim.Record, error) {
		key, _ := strconv.ParseInt(keys[1], 10, 64)
		return broker.AssignTask(key, "other", true)
	})
	page.runActions(chromedp.Reload())
	page.click("button", "Resume")
	page.waitForText("[role=status]", "1 applied · 1 failed · 0 not processed")
	page.waitForText(tableRowSelector, keys[1]+"The assignee changed")
	page.checkSmallScreen("bulk-failures", "[role=progressbar]")
	assert.Equal(t, []string{"clerk", "other"}, []string{getTask(0).Assignee, getTask(1).Assignee})

	// One selected task, by keyboard.
	page.navigate("/team?tasks=open&assignee=other")
	page.click("td input", keys[1])
	page.waitForText("button", "Reassign 1 selected")
	evaluateScript[bool](page, "document.querySelector('header .primary').focus(), true")
	page.pressKeys(kb.Enter)
	page.waitForText("dialog", "This applies to 1 task")
	page.pressKeys("auditor" + kb.Enter)
	page.waitForText("h1", "Reassign 1 task to auditor Completed")
	page.click(".breadcrumbs a", "Team")
	page.waitForText(tableRowSelector, "Reassign 2 tasks to clerkEnded with failuresmanager")

	page.navigate("/?task=" + keys[1])
	page.click("button", "Edit details")
	page.fillField("dialog [name=priority]", "10"+kb.Enter)
	page.waitForText(".details", "Low (10)")
	page.saveScreenshot("task-of-supervisor")
	page.click(".tabs button", "History")
	page.runActions(chromedp.Reload())
	page.waitForText(".history", "manager handed the task to auditor")

	page.expectedErrors = append(page.expectedErrors, "bulk-actions/absent")
	page.navigate("/team?action=absent")
	page.waitForText(".notice.error", "The bulk action absent was not found")
	page.navigate("/team?tasks=open&group=absent")
	page.waitForText(".empty", "No task matches")
}

func (f *fixture) testBulkRetry(t *testing.T) {
	const message = "The scale is not calibrated"
	var jobKeys []int64
	for range 2 {
		_, key := f.createInstance(t, "order-fulfilment", nil)
		f.changeBroker(t, func(broker *zeebesim.Broker) ([]zeebesim.Record, error) {
			return broker.ExhaustJobRetries(key, message)
		})
		jobKeys = append(jobKeys, key)
	}
	page := f.signIn(t, "admin", "/processes")
	page.waitForText(tableRowSelector, message+"2")
	page.click("a", message)
	page.click("button", "Retry all")
	page.waitForText("dialog", "This applies to 2 incidents")
	page.saveScreenshot("bulk-retry")
	page.click("dialog button", "Retry")
	page.waitForText("h1", "Retry 2 incidents Completed")
	for _, incident := range f.getHistory(t).Incidents {
		assert.Equal(t, incident.State == "RESOLVED" && incident.ErrorMessage == message, slices.Contains(jobKeys, incident.JobKey))
	}
	page.click(".breadcrumbs a", "Processes")
	page.waitForText(tableRowSelector, "Retry 2 incidentsCompletedadmin")
}

// archiveInstance moves the documents of a finished instance to a dated index, with the archiver's storage functions.
func (f *fixture) archiveInstance(t *testing.T, key int64) {
	ctx, target, day := t.Context(), f.env.Store, time.Now().UTC().Truncate(24*time.Hour)
	require.NoError(t, target.Indices.Ensure(ctx, target.Indices.DefineArchive(day)))
	require.NoError(t, target.Refresh(ctx))
	documents, err := target.Archive.NewPageReader().ReadPage(ctx, []string{strconv.FormatInt(key, 10)})
	require.NoError(t, err)
	require.NoError(t, target.Archive.CopyPage(ctx, documents, target.Aliases.ForArchiveDay(day)))
	_, isComplete, err := target.Archive.DeletePage(ctx, documents)
	require.NoError(t, err)
	require.True(t, isComplete)
	require.NoError(t, target.Archive.Refresh(ctx, target.Aliases.Live(), target.Aliases.ForArchiveDay(day)))
}

// dragTouches moves one finger from each of starts to the same index of ends.
func (page *tab) dragTouches(starts, ends []*input.TouchPoint) {
	sendCommand(page, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: starts})
	sendCommand(page, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchMove", TouchPoints: ends})
	sendCommand(page, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}})
}

func (f *fixture) testArchivedInstanceAndTouch(t *testing.T) {
	const suffix = "end of the long value"
	longValue := strconv.Quote(strings.Repeat("x ", projection.MaxPreviewLength) + suffix)
	// The name letter.body is also a path into the variable letter, whose key is lower.
	created, taskKey := f.createInstance(t, "leave-request", zeebesim.Variables{"letter": jsontext.Value(`{"body":1}`), "letter.body": jsontext.Value(longValue)})
	// testForm expects that every user may see every completed task.
	f.changeBroker(t, func(broker *zeebesim.Broker) ([]zeebesim.Record, error) {
		return broker.UpdateTask(taskKey, zeebesim.TaskChanges{CandidateGroups: &[]string{"sales"}})
	})
	f.changeBroker(t, func(broker *zeebesim.Broker) ([]zeebesim.Record, error) { return broker.CompleteTask(taskKey, nil) })
	page := f.signIn(t, "auditor", buildInstancePath(created.Key)+"&tab=tasks")
	page.waitForText("h1 .badge", "Completed")
	page.waitForText(tableRowSelector, "Completed")
	f.archiveInstance(t, created.Key)

	page.runActions(chromedp.EmulateViewport(400, 900, chromedp.EmulateTouch), chromedp.Reload())
	page.waitForText(tableRowSelector, "Completed")
	page.waitForMarker("leave-request-start", "taken")
	const box = "document.querySelector('[data-element-id=leave-request-start] .djs-hit').getBoundingClientRect()"
	before := evaluateScript[[3]float64](page, fmt.Sprintf("[%[1]s.x, %[1]s.y, %[1]s.width]", box))
	y := before[1]
	page.dragTouches([]*input.TouchPoint{{X: 150, Y: y}}, []*input.TouchPoint{{X: 200, Y: y}})
	page.waitUntil(fmt.Sprintf("Math.abs(%s.x - %f) < 2", box, before[0]+50))
	page.dragTouches([]*input.TouchPoint{{X: 150, Y: y, ID: new(1.0)}, {X: 250, Y: y, ID: new(2.0)}}, []*input.TouchPoint{{X: 100, Y: y, ID: new(1.0)}, {X: 300, Y: y, ID: new(2.0)}})
	page.waitUntil(fmt.Sprintf("Math.abs(%s.width / %f - 2) < 0.1", box, before[2]))

	page.click(".tabs button", "Timeline")
	page.waitForText(tableRowSelector, "Start event")
	page.click(".tabs button", "Variables")
	page.waitForText("td code", "…")
	page.click("button", "Show all")
	page.waitForText("dialog pre", suffix)
	page.saveScreenshot("long-variable-phone")
}
