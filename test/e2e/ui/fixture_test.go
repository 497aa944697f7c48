// Package ui tests the web UI in Chromium, against the real binary. Zeebe and OSDU are simulated.
package ui

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

const (
	password = "correct horse"
	// markup creates an element that matches injectedSelector if a page fails to escape it.
	markup           = `<img src=x onerror=alert(1)><i title=x>**x**</i>`
	injectedSelector = `img[src=x], i[title=x], .fjs-form strong`
	// unsafeInteger is the smallest positive integer that a JavaScript number cannot represent.
	unsafeInteger = "9007199254740993"
	// wellCount is the number of wells with a geometry. One more has none.
	wellCount = 40

	applicationJSON = `{"id":` + unsafeInteger + `,"rate":0.1234567890123456789012,"fee":1.50,"applicant":"` + markup + `"}`
	brokenForm      = `{"id":"survey-form","type":"default","components":[{"id":"dial","type":"unknown-type"}]}`
	creditForm      = `{"id":"credit-form","type":"default","schemaVersion":16,"components":[
		{"id":"intro","type":"text","text":"## Application of {{application.applicant}}"},
		{"id":"number","type":"number","key":"application.id","label":"Application"},
		{"id":"iban","type":"textfield","key":"iban","label":"IBAN"},
		{"id":"holder","type":"textfield","key":"ibanHolder","label":"Account holder"},
		{"id":"limit","type":"number","key":"limit","label":"Limit"},
		{"id":"term","type":"number","key":"application.term","label":"Term","appearance":{"suffixAdorner":"months"}},
		{"id":"due","type":"datetime","subtype":"date","key":"due","dateLabel":"Due"},
		{"id":"call","type":"datetime","subtype":"datetime","key":"call","dateLabel":"Call","timeInterval":15,"timeSerializingFormat":"utc_offset"},
		{"id":"region","type":"select","key":"region","label":"Region","searchable":true,"values":[{"label":"North","value":"north"},{"label":"South","value":"south"}]},
		{"id":"reason","type":"textfield","key":"reason","label":"Reason","validate":{"required":true}},
		{"id":"approved","type":"checkbox","key":"approved","label":"Approved"},
		{"id":"send","type":"button","action":"submit","label":"Send"}]}`
)

// fixture is a running service with sign-in and a context path.
type fixture struct {
	env     *testenv.Environment
	gateway *gatewaysim.Gateway
	browser context.Context
	baseURL string
	// tasks maps a BPMN element id to the keys of its open tasks that no test has taken.
	tasks map[string][]string
	// completions maps a task key to the last completion command that the gateway received.
	completions sync.Map
	// faults maps a task key to the gatewaysim.Fault of its next command.
	faults sync.Map
	// startCounts maps the variable "amount" of a start command to the *atomic.Int32 that counts such commands.
	startCounts sync.Map
	// repairedRecord is the valid version of the one record that is exported with an invalid value.
	repairedRecord zeebesim.Record
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{env: testenv.New(t), browser: startBrowser(t), tasks: map[string][]string{}}
	f.env.Exporter.Lenient = true
	broker := f.env.NewBroker(zeebesim.Options{Seed: 5, Partitions: []int{1, 2}, Start: time.Now().Add(-time.Hour)})
	f.env.ExportRecords(f.customizeRecords(broker.StartInstances(280)))
	for id, task := range reference.BuildExpected(broker).Tasks {
		f.tasks[task.FlowNodeBpmnID] = append(f.tasks[task.FlowNodeBpmnID], id)
	}

	var err error
	f.gateway, err = gatewaysim.Start(broker, f.env.Exporter)
	require.NoError(t, err)
	t.Cleanup(func() { f.gateway.Close() })
	f.gateway.Intercept(func(command gatewaysim.Command) gatewaysim.Fault {
		if command.Action == gatewaysim.CompleteUserTask || command.Action == gatewaysim.CompleteJob {
			f.completions.Store(strconv.FormatInt(command.Key, 10), command)
		}
		if command.Action == gatewaysim.CreateInstance {
			return f.recordStart(command)
		}
		if fault, found := f.faults.LoadAndDelete(strconv.FormatInt(command.Key, 10)); found {
			return fault.(gatewaysim.Fault)
		}
		return gatewaysim.Fault{}
	})

	osdu := osdusim.Start(osdusim.Options{})
	t.Cleanup(osdu.Close)
	records := osdusim.GenerateWells(wellCount)
	located := osdusim.FormatLocatedData(markup, `{"type":"point","coordinates":[2.5,58]}`)
	records = append(records[1:], osdusim.Record{
		ID: "opendes:master-data--Well:marked", Kind: osdusim.WellKind, Version: 1, Created: time.Now(), Data: `{"Licence":` + unsafeInteger + "," + located[1:],
	})
	osdu.Put(append(records, osdusim.Record{ID: "opendes:master-data--Well:nowhere", Kind: osdusim.WellKind, Version: 1, Created: time.Now(), Data: `{}`})...)

	f.env = f.env.WithEnv(
		"TIDEMARK_VARIABLES_EXCLUDE", "iban*",
		"SERVER_SERVLET_CONTEXTPATH", "/work", "TIDEMARK_TEMPORAL_UIURL", "https://temporal.example.com",
		"CAMUNDA_TASKLIST_ZEEBE_RESTADDRESS", f.gateway.Settings().RESTAddress,
		"CAMUNDA_TASKLIST_ZEEBE_GATEWAYADDRESS", f.gateway.Settings().GatewayAddress,
		"TIDEMARK_OSDU_URL", osdu.URL, "TIDEMARK_OSDU_DATAPARTITIONID", osdusim.Partition, "TIDEMARK_OSDU_CRON", "0 0 29 2 *",
		"TIDEMARK_OSDU_OAUTH_TOKENURL", osdu.TokenURL(),
		"TIDEMARK_OSDU_OAUTH_CLIENTID", osdusim.ClientID, "TIDEMARK_OSDU_OAUTH_CLIENTSECRET", osdusim.ClientSecret,
		"TIDEMARK_OSDU_KINDS_0_LAYER", "wells", "TIDEMARK_OSDU_KINDS_0_KIND", osdusim.WellKind, "TIDEMARK_OSDU_KINDS_0_ROLES", "operator")
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	envWithUsers := f.env
	for i, user := range [][2]string{{"admin", "operator"}, {"clerk", "staff"}, {"auditor", "operator,reader"}, {"manager", "supervisor,operator"}} {
		key := fmt.Sprintf("TIDEMARK_WEB_USERS_%d_", i)
		envWithUsers = envWithUsers.WithEnv(key+"NAME", user[0], key+"ROLES", user[1], key+"GROUPS", "accounting,warehouse,legal,sales,risk,support", key+"PASSWORDHASH", string(hash))
	}
	f.baseURL = envWithUsers.StartService("run").URL()
	f.env.Run(0, "sync")
	return f
}

// customizeRecords gives the credit check a larger form and names with markup, and corrupts one form and one record.
func (f *fixture) customizeRecords(records []zeebesim.Record) []zeebesim.Record {
	records = slices.Clone(records)
	for i, record := range records {
		switch value := record.Value.(type) {
		case zeebesim.FormValue:
			if schema, found := map[string]string{"credit-form": creditForm, "survey-form": brokenForm}[value.FormID]; found {
				value.Content = []byte(schema)
			}
			records[i].Value = value
		case zeebesim.ProcessValue:
			escaped := bytes.ReplaceAll([]byte(markup), []byte("<"), []byte("&lt;"))
			value.Content = bytes.ReplaceAll(value.Content, []byte("Score the applicant"), escaped)
			records[i].Value = value
		case zeebesim.VariableValue:
			if value.Name == "amount" && (value.BpmnProcessID == "credit-check" || value.BpmnProcessID == "loan-application") {
				value.Name, value.Value = "application", applicationJSON
			}
			records[i].Value = value
			if value.Name == "carrier" && f.repairedRecord.Key == 0 {
				f.repairedRecord, records[i].Value = record, map[string]string{"scopeKey": markup}
			}
		}
	}
	return records
}

func (f *fixture) takeTask(t *testing.T, element string) string {
	require.NotEmpty(t, f.tasks[element], element)
	slices.Sort(f.tasks[element])
	id := f.tasks[element][0]
	f.tasks[element] = f.tasks[element][1:]
	return id
}

// signIn opens path in a new browser context, through the login page.
func (f *fixture) signIn(t *testing.T, user, path string) *tab {
	t.Helper()
	page := newTab(t, f.browser, f.baseURL)
	page.signIn(user, path)
	return page
}

// getCompletionVariables returns the variables, as JSON text, of the command that completed the task.
func (f *fixture) getCompletionVariables(t *testing.T, id string) map[string]string {
	command, found := f.completions.Load(id)
	require.True(t, found, "the gateway received no completion command")
	values := map[string]string{}
	for name, value := range command.(gatewaysim.Command).Variables {
		values[name] = string(value)
	}
	return values
}

// The subtests share one service. testQueues runs first, because the others change the counts.
func TestUI(t *testing.T) {
	f := newFixture(t)
	t.Run("queues and filters", f.testQueues)
	t.Run("search", f.testSearch)
	t.Run("task workers", func(t *testing.T) {
		t.Parallel()
		t.Run("form", f.testForm)
		t.Run("variables", f.testVariables)
		t.Run("excluded variables", f.testExcludedVariables)
		t.Run("long drafts", f.testLongDrafts)
		t.Run("reassignment and failures", f.testReassignmentAndFailures)
		t.Run("mobile and expired session", f.testMobile)
		t.Run("displayed values", f.testDisplayedValues)
		t.Run("numbers and dates", f.testNumbersAndDates)
		t.Run("parsers", f.testParsers)
		t.Run("browser failures", f.testBrowserFailures)
		t.Run("invalid variables", f.testInvalidVariables)
		t.Run("concurrent edits", f.testConcurrentEdits)
		t.Run("reverted edit", f.testRevertedEdit)
		t.Run("start form", f.testStartForm)
		t.Run("start failures", f.testStartFailures)
		t.Run("hand-over", f.testHandOver)
		t.Run("user change", f.testUserChange)
		t.Run("error banners", f.testErrorBanners)
		t.Run("dark mode and small screens", f.testDarkModeAndSmallScreens)
	})
	t.Run("operators", func(t *testing.T) {
		t.Parallel()
		t.Run("pause and resume", f.testPause)
		t.Run("rejections", f.testRejections)
		t.Run("roles", f.testRoles)
		t.Run("stale report", f.testStaleReport)
		t.Run("chart with one sample", f.testChartWithOneSample)
		t.Run("map", f.testMap)
		t.Run("map search and URL state", f.testMapSearchAndURLState)
		t.Run("tiles without sign-in", f.testTiles)
	})
	// This group is not parallel, so it ends before the two above start, and its new tasks do not reorder their lists.
	t.Run("process pages", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"dashboard and failed job": f.testDashboardAndFailedJob,
			"call tree and commands":   f.testCallTreeAndCommands,
			"large instance":           f.testLargeInstance,
			"roles and errors":         f.testProcessRolesAndErrors,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})
	// These run in turn, because they change the numbers of instances and incidents.
	t.Run("team", f.testTeam)
	t.Run("bulk retry", f.testBulkRetry)
	t.Run("archived instance and touch", f.testArchivedInstanceAndTouch)
	// This needs a list that no other test reorders.
	t.Run("keyboard navigation", f.testKeyboardNavigation)
}
