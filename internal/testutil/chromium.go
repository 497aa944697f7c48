package testutil

import (
	"os/exec"
	"testing"
)

// headlessShell is Chromium without its window system, whose browser contexts start much faster.
const headlessShell = "chromium-headless-shell"

// FindChromium returns the browser on PATH. If there is none, it installs Debian's package, which requires root.
func FindChromium(t *testing.T) string {
	for _, name := range []string{headlessShell, "chromium", "google-chrome", "chromium-browser"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	InstallDebianPackage(t, headlessShell)
	return headlessShell
}
