package ui

import (
	"flag"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

var screenshotDirectory = flag.String("screenshots", "", "save screenshots in this existing directory")

func sendCommand[P, R any](page *tab, command cdp.Command[P, R], parameters P) {
	page.t.Helper()
	_, err := chromedp.Call(page.ctx, command, parameters)
	require.NoError(page.t, err, command.Method)
}

func (page *tab) setLocale(locale string) {
	sendCommand(page, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: locale})
}

func (page *tab) enableDarkMode() {
	sendCommand(page, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
}

func (page *tab) bringToFront() { sendCommand(page, cdppage.BringToFront, cdp.Empty{}) }

// saveScreenshot does nothing without the flag -screenshots.
func (page *tab) saveScreenshot(name string) {
	page.t.Helper()
	if *screenshotDirectory == "" {
		return
	}
	image, err := chromedp.Run(page.ctx, chromedp.CaptureScreenshot())
	require.NoError(page.t, err)
	require.NoError(page.t, os.WriteFile(filepath.Join(*screenshotDirectory, name+".png"), image, 0o600))
}
