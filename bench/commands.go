package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

func benchCommands(h *harness) {
	commands := []string{
		"version", "status", "import", "pause", "resume", "migrate", "migrate --dry-run", "archive --dry-run",
		"rejected list", "rejected retry", "export --local-changes",
	}
	paths := []string{"/readyz", "/metrics", "/", "/api/operator/status", "/v1/internal/queues"}
	table := &sizeTable{columns: []any{"Command or endpoint"}}
	for _, instanceCount := range []int{defaultInstanceCount / 100, defaultInstanceCount} {
		h.withScope(func() {
			source := h.exportBacklog(newBrokerOptions(), h.scaleSize(instanceCount))
			tidemark := h.newInstallation(source.prefix)
			rootURL := tidemark.startService("run").findURL()
			tidemark.runCommand("import")
			h.waitForMerges(tidemark.prefix)
			table.columns = append(table.columns, fmt.Sprint(source.recordCount, " records"))
			measureRow := func(name string, action func()) {
				samples := make([]time.Duration, h.runCount)
				for i := range samples {
					samples[i] = measureTime(action).duration
				}
				// Report the slowest sample, because a repeated request may be served from a cache.
				table.addDuration(name, computePercentile(samples, 100))
			}
			measureRow("A direct count of the tasks", func() { h.countDocuments(tidemark.prefix + "-task") })
			for _, command := range commands {
				measureRow("`"+command+"`", func() { tidemark.runCommand(strings.Fields(command)...) })
			}
			for _, path := range paths {
				measureRow("`GET "+path+"`", func() { checkError(sendRequest(http.DefaultClient, http.MethodGet, rootURL+path, "", io.Discard)) })
			}
		})
	}
	table.print()
}
