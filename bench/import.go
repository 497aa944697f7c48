package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidemark-project/tidemark/bench/baseline"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
)

// defaultInstanceCount instances produce about a million records.
const defaultInstanceCount = 28_000

func newBrokerOptions() zeebesim.Options {
	return zeebesim.Options{Seed: 1, Partitions: listPartitions(3)}
}

// importComparison provides the candidates that import one backlog.
type importComparison struct {
	harness *harness
	source  backlog
	// expectedCount is the number of documents that the baseline wrote. The baseline must be the first candidate.
	expectedCount int64
}

func (c *importComparison) measureBaseline() measurement {
	h := c.harness
	prefix := h.newIndexPrefix()
	run := measureTime(func() { must(baseline.Import(h.ctx, h.client, c.source.prefix, prefix, c.source.partitions)) })
	c.expectedCount = c.countImported(prefix)
	return run
}

func (c *importComparison) newCandidate(binary string, env ...string) func() measurement {
	return func() measurement {
		tidemark := c.harness.newInstallation(c.source.prefix, env...)
		tidemark.binary = binary
		run := tidemark.runCommand("import")
		checkCount("imported", c.countImported(tidemark.prefix), c.expectedCount)
		return run
	}
}

func (c *importComparison) countImported(prefix string) (count int64) {
	for _, kind := range reference.Kinds {
		count += c.harness.countDocuments(prefix + "-" + kind)
	}
	return count
}

func benchImport(h *harness) {
	setups, header := h.startTemporalSetups(), []any{"Instances", "Records", "Baseline"}
	for _, setup := range setups {
		header = append(header, setup.name)
	}
	printHeader(append(header, "Peak memory", "Second import")...)
	for _, lifetime := range []string{"short-lived", "long-lived"} {
		if h.includesRow(lifetime) {
			h.withScope(func() { h.compareImports(lifetime, setups) })
		}
	}
}

// compareImports prints one row for h.binary, and one for h.compareBinary if it is set.
func (h *harness) compareImports(lifetime string, setups []temporalSetup) {
	options := newBrokerOptions()
	options.LongLived = lifetime == "long-lived"
	comparison := &importComparison{harness: h, source: h.exportBacklog(options, h.scaleSize(defaultInstanceCount))}
	binaries, titles := []string{h.binary}, []string{lifetime}
	if h.compareBinary != "" {
		binaries, titles = append(binaries, h.compareBinary), append(titles, lifetime+", "+filepath.Base(h.compareBinary))
	}
	candidates := []func() measurement{comparison.measureBaseline}
	for _, setup := range setups {
		for _, binary := range binaries {
			candidates = append(candidates, comparison.newCandidate(binary, setup.env...))
		}
	}
	results := h.runAlternating(candidates...)

	for i, binary := range binaries {
		cells := []any{titles[i], comparison.source.recordCount, results[0].duration}
		var peak measurement
		for resultsOfEnv := range slices.Chunk(results[1:], len(binaries)) {
			result := resultsOfEnv[i]
			cells = append(cells, fmt.Sprintf("%.3g s, %s", result.duration.Seconds(), formatSpeedup(results[0], result)))
			peak.peakMB = max(peak.peakMB, result.peakMB)
		}
		tidemark := h.newInstallation(comparison.source.prefix)
		tidemark.binary = binary
		tidemark.runCommand("import")
		printRow(append(cells, peak.formatMemory(), tidemark.runCommand("import").duration)...)
	}
}
