package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tidemark-project/tidemark/model"
)

// The job label is named "module", because Prometheus reserves "job".
var (
	stepSeconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "tidemark_step_duration_seconds", Help: "Duration of this process's batch steps, excluding fetches that wait for records.",
		Buckets: prometheus.ExponentialBuckets(0.005, 2, 14),
	}, []string{"module", "step"})
	stepFailures = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tidemark_step_failures_total", Help: "Failed attempts of batch steps in this process.",
	}, []string{"module", "step"})
	recordCount = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tidemark_records_total", Help: "Records that this process has fetched, ignored or rejected.",
	}, []string{"module", "outcome"})
	documentCount = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tidemark_documents_total", Help: "Documents that this process has written or deleted.",
	}, []string{"module", "outcome"})
)

// StepCollectors returns the collectors that RecordStep and RecordStepFailure update.
func StepCollectors() []prometheus.Collector {
	return []prometheus.Collector{stepSeconds, stepFailures, recordCount, documentCount}
}

// RecordStep records a successful attempt of a batch step. A duration of 0 is not observed.
func RecordStep(job model.Job, step string, duration time.Duration, counts model.Counts) {
	module := string(job)
	stepFailures.WithLabelValues(module, step) // Exports the series with the value 0.
	if duration > 0 {
		stepSeconds.WithLabelValues(module, step).Observe(duration.Seconds())
	}
	recordCount.WithLabelValues(module, "fetched").Add(float64(counts.Records))
	recordCount.WithLabelValues(module, "ignored").Add(float64(counts.Ignored))
	recordCount.WithLabelValues(module, "rejected").Add(float64(counts.Rejected))
	documentCount.WithLabelValues(module, "written").Add(float64(counts.Written))
	documentCount.WithLabelValues(module, "deleted").Add(float64(counts.Deleted))
}

// RecordStepFailure records a failed attempt of a batch step.
func RecordStepFailure(job model.Job, step string) {
	stepFailures.WithLabelValues(string(job), step).Inc()
}
