package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
)

const pollInterval = 100 * time.Millisecond

// measurement is one timed run. peakMB and cpuTime cover only the tidemark process, and are 0 without /proc.
type measurement struct {
	duration time.Duration
	peakMB   int
	cpuTime  time.Duration
}

func (m measurement) formatMemory() string { return fmt.Sprint(m.peakMB, " MB") }

func measureTime(action func()) measurement {
	start := time.Now()
	action()
	return measurement{duration: time.Since(start)}
}

// runAlternating runs the candidates round-robin, each run in its own scope.
// It returns the median duration and the peak memory of each candidate.
func (h *harness) runAlternating(candidates ...func() measurement) []measurement {
	runs := make([][]measurement, len(candidates))
	for round := -h.warmUpCount; round < h.runCount; round++ {
		for i, candidate := range candidates {
			h.withScope(func() {
				run := candidate()
				fmt.Fprintf(os.Stderr, "%.2fs (%.2fs of CPU)  ", run.duration.Seconds(), run.cpuTime.Seconds())
				if round >= 0 {
					runs[i] = append(runs[i], run)
				}
			})
		}
		fmt.Fprintln(os.Stderr)
	}
	results := make([]measurement, len(candidates))
	for i := range results {
		results[i] = summarizeRuns(runs[i])
	}
	return results
}

// summarizeRuns returns the median duration and the peak memory of runs.
func summarizeRuns(runs []measurement) (summary measurement) {
	durations := make([]time.Duration, len(runs))
	for i, run := range runs {
		durations[i], summary.peakMB = run.duration, max(summary.peakMB, run.peakMB)
	}
	summary.duration = computePercentile(durations, 50)
	return summary
}

func computePercentile[T cmp.Ordered](values []T, percent int) T {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(len(sorted)-1)*percent/100]
}

// latencyRuns has the latencies of each run.
type latencyRuns [][]time.Duration

// computeMedianOf returns the median of the runs' percentiles.
func (r latencyRuns) computeMedianOf(percent int) time.Duration {
	percentiles := make([]time.Duration, len(r))
	for i, latencies := range r {
		percentiles[i] = computePercentile(latencies, percent)
	}
	return computePercentile(percentiles, 50)
}

func (h *harness) waitUntil(isDone func() bool) {
	checkError(concurrency.Poll(h.ctx, pollInterval, func() (bool, error) { return isDone(), nil }))
}

// newDeadlineCheck returns a function that reports whether duration has elapsed.
func newDeadlineCheck(duration time.Duration) func() bool {
	deadline := time.Now().Add(duration)
	return func() bool { return time.Now().After(deadline) }
}

func printHeader(columns ...any) {
	printRow(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

// printRow prints a table row, with durations rounded to three significant digits.
func printRow(cells ...any) {
	for _, cell := range cells {
		duration, isDuration := cell.(time.Duration)
		switch {
		case isDuration && duration < time.Second:
			cell = fmt.Sprintf("%.3g ms", duration.Seconds()*1000)
		case isDuration:
			cell = fmt.Sprintf("%.3g s", duration.Seconds())
		}
		fmt.Printf("| %v ", cell)
	}
	fmt.Println("|")
}

// formatSpeedup returns the ratio of baseline's duration to tidemark's.
func formatSpeedup(baseline, tidemark measurement) string {
	return fmt.Sprintf("%.2fx", baseline.duration.Seconds()/tidemark.duration.Seconds())
}

func computeRate(count int, run measurement) int { return int(float64(count) / run.duration.Seconds()) }

// newHTTPClient returns a client without compression that keeps connectionCount connections open.
func newHTTPClient(connectionCount int) *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connectionCount, DisableCompression: true}}
}

// statusError is the unexpected status code of a response.
type statusError int

func (e statusError) Error() string { return fmt.Sprint("status ", int(e)) }

// sendRequest copies the response body to output. Any status other than 200 and 204 is an error.
func sendRequest(client *http.Client, method, url, body string, output io.Writer) error {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("%s %s %.500s: %w", method, url, body, statusError(response.StatusCode))
	}
	_, err = io.Copy(output, response.Body)
	return err
}

func fetchBody(client *http.Client, method, url, body string) []byte {
	var output bytes.Buffer
	checkError(sendRequest(client, method, url, body, &output))
	return output.Bytes()
}
