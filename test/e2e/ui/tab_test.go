package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

func startBrowser(t *testing.T) context.Context {
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testutil.FindChromium(t)), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.StartTimeout(testenv.Timeout),
		chromedp.Env("TZ=Europe/Berlin", "LANGUAGE=en_US", "LC_ALL=en_US.UTF-8"), chromedp.Flag("lang", "en-US"),
		// Blocks the browser's own background requests too.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))...)
	t.Cleanup(stop)
	browser, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	require.NoError(t, chromedp.Do(browser))
	return browser
}

// tab is one user's browser context. Its test fails on any request outside the web app, and on any
// console error, which includes Content-Security-Policy violations.
type tab struct {
	t       *testing.T
	ctx     context.Context
	baseURL string

	mutex            sync.Mutex
	requests, errors []string
	// expectedErrors contains substrings of console errors.
	allowedURLPrefixes, expectedErrors []string
}

func newTab(t *testing.T, browser context.Context, baseURL string) *tab {
	ctx, cancel := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	return attachTab(ctx, t, cancel, baseURL)
}

// openTab opens another tab in the same browser context, which shares its cookies and storage.
func (page *tab) openTab() *tab {
	ctx, cancel := chromedp.NewContext(page.ctx)
	return attachTab(ctx, page.t, cancel, page.baseURL)
}

func attachTab(ctx context.Context, t *testing.T, cancel context.CancelFunc, baseURL string) *tab {
	page := &tab{t: t, ctx: ctx, baseURL: baseURL, allowedURLPrefixes: []string{baseURL + "/", "data:"}, expectedErrors: []string{"favicon.ico"}}
	appendEntry := func(list *[]string, entry string) {
		page.mutex.Lock()
		defer page.mutex.Unlock()
		*list = append(*list, entry)
	}
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			appendEntry(&page.requests, sent.Request.URL)
		}
	}))
	console := chromedp.Console(ctx)
	go func() {
		for message, err := range console {
			if err == nil && (message.Type == "error" || message.IsException()) {
				appendEntry(&page.errors, message.Text+" at "+message.URL)
			}
		}
	}()
	t.Cleanup(func() {
		cancel()
		page.assertNoViolations()
	})
	page.runActions(chromedp.EmulateViewport(1366, 800))
	return page
}

func (page *tab) assertNoViolations() {
	page.mutex.Lock()
	defer page.mutex.Unlock()
	assert.NotEmpty(page.t, page.requests)
	for _, url := range page.requests {
		assert.True(page.t, slices.ContainsFunc(page.allowedURLPrefixes, func(prefix string) bool { return strings.HasPrefix(url, prefix) }), "unexpected request to %s", url)
	}
	for _, message := range page.errors {
		assert.True(page.t, slices.ContainsFunc(page.expectedErrors, func(substring string) bool { return strings.Contains(message, substring) }), "unexpected console error: %s", message)
	}
}

func (page *tab) hasRequested(substring string) bool {
	page.mutex.Lock()
	defer page.mutex.Unlock()
	return slices.ContainsFunc(page.requests, func(url string) bool { return strings.Contains(url, substring) })
}

func (page *tab) runActions(steps ...chromedp.Action[chromedp.Void]) {
	page.t.Helper()
	ctx, cancel := context.WithTimeout(page.ctx, testenv.Timeout)
	defer cancel()
	require.NoError(page.t, chromedp.Do(ctx, steps...))
}

func (page *tab) navigate(path string) {
	page.t.Helper()
	page.runActions(chromedp.Navigate(page.baseURL + path))
}

// signIn opens path through the login page.
func (page *tab) signIn(user, path string) {
	page.t.Helper()
	page.navigate(path)
	page.fillField("[name=username]", user)
	page.fillField("[name=password]", password+kb.Enter)
	page.waitForText(".app-header .current-user", user)
}

// interceptRequests makes fetch return the JavaScript expression response for every URL that contains substring.
func (page *tab) interceptRequests(substring, response string) {
	page.t.Helper()
	evaluateScript[bool](page, fmt.Sprintf(`window.originalFetch ??= fetch,
		window.fetch = async (url, options) => (url.includes(%q) ? %s : originalFetch(url, options)), true`, substring, response))
}

func (page *tab) restoreRequests() {
	page.t.Helper()
	evaluateScript[bool](page, "window.fetch = originalFetch, true")
}

func evaluateScript[T any](page *tab, script string) T {
	page.t.Helper()
	value, err := chromedp.Run(page.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	require.NoError(page.t, err, script)
	return value
}

// waitUntil polls until script is truthy. It tolerates navigations.
func (page *tab) waitUntil(script string) {
	page.t.Helper()
	for deadline := time.Now().Add(testenv.Timeout); time.Now().Before(deadline); time.Sleep(40 * time.Millisecond) {
		if satisfied, _ := chromedp.Run(page.ctx, chromedp.Evaluate[bool]("Boolean("+script+")")); satisfied {
			return
		}
	}
	page.t.Fatalf("timed out waiting for: %s\nThe page shows:\n%.3000s", script, evaluateScript[string](page, "document.body.innerText"))
}

// buildFindScript returns a script for the first visible, enabled match of selector whose text, value or label contains text.
func buildFindScript(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].find((e) => e.checkVisibility() && !e.disabled &&
		[e.textContent, e.value, e.ariaLabel].join().includes(%q))`, selector, text)
}

func (page *tab) waitForText(selector, text string) {
	page.t.Helper()
	page.waitUntil(buildFindScript(selector, text))
}

func (page *tab) countElements(selector string) int {
	page.t.Helper()
	return evaluateScript[int](page, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// locateTargetScript is truthy once its element is unobscured and has stopped moving. It then discards the next click
// if that starts outside the element, and sets window.hasMissed.
const locateTargetScript = `((element) => {
	element.scrollIntoView({ block: 'nearest' });
	const box = element.getBoundingClientRect();
	const before = String(window.target);
	window.target = [box.x + box.width / 2, box.y + box.height / 2];
	if (String(target) !== before || !element.contains(document.elementFromPoint(...target))) return false;
	window.hasMissed = false;
	window.clickFilter = new AbortController();
	const discardMiss = (event) => {
		if (event.type === 'pointerdown') window.hasMissed = !element.contains(event.target);
		if (!hasMissed) return;
		event.preventDefault();
		event.stopImmediatePropagation();
	};
	for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click']) {
		addEventListener(type, discardMiss, { capture: true, signal: clickFilter.signal });
	}
	return true;
})(%s)`

// click clicks an element with the mouse, and does so again if a response has moved the element in the meantime.
func (page *tab) click(selector, text string) {
	page.t.Helper()
	for hasMissed := true; hasMissed; {
		page.waitUntil(fmt.Sprintf(locateTargetScript, buildFindScript(selector, text)))
		point := evaluateScript[[2]float64](page, "target")
		page.runActions(chromedp.MouseClickXY(point[0], point[1]))
		// The script fails if the click has started a navigation.
		hasMissed, _ = chromedp.Run(page.ctx, chromedp.Evaluate[bool]("clickFilter.abort(), hasMissed"))
	}
}

func (page *tab) pressKeys(keys string, modifiers ...kb.Modifier) {
	page.t.Helper()
	page.runActions(chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
}

// fillField replaces the text of a field by typing.
func (page *tab) fillField(selector, text string) {
	page.t.Helper()
	page.click(selector, "")
	evaluateScript[bool](page, "document.activeElement.select(), true")
	page.pressKeys(strings.ReplaceAll(text, "\n", kb.Enter))
}
