package ui

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

// startTCPProxy forwards connections to target until stop is called, which also closes the open ones.
func startTCPProxy(t *testing.T, target string) (address string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	context.AfterFunc(ctx, func() { listener.Close() })
	var connections sync.WaitGroup
	t.Cleanup(connections.Wait)
	copyAndClose := func(to, from net.Conn) {
		context.AfterFunc(ctx, func() { from.Close() })
		_, _ = io.Copy(to, from) // Either side may close the connection.
		to.Close()
	}
	connections.Go(func() {
		for {
			incoming, err := listener.Accept()
			if err != nil {
				return
			}
			if outgoing, err := net.Dial("tcp", target); assert.NoError(t, err) {
				connections.Go(func() { copyAndClose(incoming, outgoing) })
				connections.Go(func() { copyAndClose(outgoing, incoming) })
			}
		}
	})
	return listener.Addr().String(), cancel
}

func (page *tab) assertTextAbsent(texts ...string) {
	page.t.Helper()
	content := evaluateScript[string](page, "document.querySelector('main').innerText")
	for _, text := range texts {
		assert.NotContains(page.t, content, text)
	}
}

func (page *tab) waitForUnknownStats() {
	page.t.Helper()
	page.waitUntil(`[...document.querySelectorAll('.stat b')].map((stat) => stat.textContent).join('') === '?????'`)
}

func TestOperationsPage_Outages(t *testing.T) {
	t.Parallel()
	const healthyText = "Nothing needs your attention"
	env := testenv.New(t)
	env.ExportRecords(env.NewBroker(zeebesim.Options{Seed: 1, Start: time.Now().Add(-time.Hour)}).StartInstances(2))
	osdu := osdusim.Start(osdusim.Options{})
	t.Cleanup(osdu.Close)
	osdu.Put(osdusim.GenerateWells(3)...)
	temporalAddress, stopTemporal := startTCPProxy(t, testutil.TemporalAddress(t))
	env = env.WithEnv("TIDEMARK_TEMPORAL_ADDRESS", temporalAddress,
		"TIDEMARK_OSDU_URL", osdu.URL, "TIDEMARK_OSDU_DATAPARTITIONID", osdusim.Partition, "TIDEMARK_OSDU_TOKEN", osdusim.Token,
		"TIDEMARK_OSDU_KINDS_0_KIND", osdusim.WellKind, "TIDEMARK_OSDU_KINDS_0_LAYER", "wells", "TIDEMARK_OSDU_CRON", "0 0 29 2 *")
	cluster := env.StartProxy()
	service := env.StartService("run")
	_, err := env.Jobs.RunSync(t.Context(), model.SyncInput{})
	require.NoError(t, err)

	page := newTab(t, startBrowser(t), service.URL())
	page.expectedErrors = append(page.expectedErrors, "api/operator/")
	page.runActions(chromedp.EmulateViewport(1366, 1400))
	page.navigate("/operations")
	page.waitForText(".problems", healthyText)
	page.waitForText(`[aria-label="Last runs"] tr`, "Records: 3")
	page.waitForText(".stat", "Newest source record1 hour")
	page.saveScreenshot("operations-healthy")

	page.interceptRequests("jobs/verify/pause", `Response.json({ message: 'the pause has failed' }, { status: 503 })`)
	page.click("button", "Pause the verify job")
	page.waitForText("[aria-label=Verify] .notice", "The pause has failed")
	page.restoreRequests()

	cluster.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.DropRequest() })
	page.waitForText(".problems", "Cannot read the target cluster")
	page.waitForUnknownStats()
	page.waitForText(`[aria-label="Last runs"]`, "?")
	page.assertTextAbsent(healthyText, "Up to date", "No partition has been found")
	page.saveScreenshot("operations-cluster-unreachable")

	// The start delay keeps the run open until it is terminated.
	verifyID := env.Jobs.Prefix.JobID(model.JobVerify)
	_, err = env.Jobs.Temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: verifyID, TaskQueue: string(env.Jobs.Prefix), StartDelay: time.Hour}, model.WorkflowVerify)
	require.NoError(t, err)
	require.NoError(t, env.Jobs.Temporal.TerminateWorkflow(t.Context(), verifyID, "", "test"))
	cluster.SetHook(nil)
	page.waitForText("[aria-label=Verify] .badge.error", "Terminated")
	page.waitForText(".problems", "The last verify was terminated")
	page.waitUntil(`!document.querySelector('[aria-label=Verify] .notice')`)
	page.saveScreenshot("operations-terminated")

	stopTemporal()
	page.waitForText(".problems", "Cannot read Temporal")
	page.waitForText("[aria-label=Archive] dl", "Last run?Next run?")
	page.waitForText("[aria-label=Layers] tr", "wells3")
	page.assertTextAbsent("Not scheduled")
	page.saveScreenshot("operations-temporal-unreachable")

	service.Kill()
	page.waitForText(".problems", "This page is out of date")
	page.waitForUnknownStats()
	page.saveScreenshot("operations-stale")
}

// testStaleReport keeps the status request pending, and shortens the page's timeout for a new report.
func (f *fixture) testStaleReport(t *testing.T) {
	page := f.signIn(t, "admin", "/operations")
	page.waitForText("[aria-label=Import]", "Partition 1")
	evaluateScript[bool](page, `window.originalSetTimeout = setTimeout, window.setTimeout = (callback, delay) => {
		if (delay !== 20000) return originalSetTimeout(callback, delay);
		window.fetch = () => new Promise(() => {});
		return originalSetTimeout(callback);
	}, true`)
	page.waitForText(".problems", "This page is out of date")
	page.waitForUnknownStats()
	assert.Zero(t, page.countElements(".problems .success, .job > header .badge.success"))
}

func (f *fixture) testChartWithOneSample(t *testing.T) {
	page := f.signIn(t, "admin", "/operations")
	page.waitForText(".plot canvas", "")
	labels := evaluateScript[[]string](page, `(async () => {
		const { html, render } = await import('./ui/shell/view.js');
		const { LagChart } = await import('./ui/operations/chart.js');
		const container = document.body.appendChild(Object.assign(document.createElement('div'), { style: 'width: 900px' }));
		const { promise, resolve } = Promise.withResolvers(), labels = [];
		CanvasRenderingContext2D.prototype.fillText = function (text) {
			if (container.contains(this.canvas) && text.includes(':')) resolve(labels), labels.push(text);
		};
		render(html([ '<', ' at="2026-05-01T10:00:00Z" partitions=', ' />' ], LagChart, [{ partitionId: 1, recordsBehind: 3 }]), container);
		return promise;
	})()`)
	require.Greater(t, len(labels), 1)
	assert.NotEqual(t, labels[0], labels[1])
	assert.Contains(t, labels[0], ":59:", "the axis covers the minute before the sample")
}
