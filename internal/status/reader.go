package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/humanize"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/identity"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/ignite"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// DefaultTimeout bounds one request to a server. A server that has failed receives no further request for that report.
const DefaultTimeout = 5 * time.Second

// DefaultBacklogCountLimit is the number of backlog records per stream that a healthy source can count quickly.
const DefaultBacklogCountLimit = 100_000

// maxParallel leaves capacity in the search queue of a busy cluster.
const maxParallel = 8

// Reader builds reports. It is safe for concurrent use.
type Reader struct {
	Config   *config.Config
	Store    *store.Store
	Archiver *archiver.Archiver
	Identity *identity.Guard
	// Ignite is nil unless it is configured.
	Ignite *ignite.Database
	// Source also provides the report's clock.
	Source *zeebe.Source
	// Jobs has no client if no Temporal server runs, or if Temporal.Error says why it cannot be reached.
	Jobs     jobs.Client
	Temporal Service
	// Timeout defaults to DefaultTimeout.
	Timeout time.Duration
	// BacklogCountLimit defaults to DefaultBacklogCountLimit.
	BacklogCountLimit int
	// IncludeSourceIndices fills Report.SourceIndices.
	IncludeSourceIndices bool
}

// reportBuilder builds one report. Its parts run concurrently, and write disjoint fields.
type reportBuilder struct {
	reader *Reader
	report Report
	// histories is nil if the target cannot be read.
	histories map[model.Job]store.RunHistory
	// mu guards the report's problems and its services' errors.
	mu sync.Mutex
}

// ReadReport always returns a report: whatever cannot be read is listed in its problems.
func (r *Reader) ReadReport(ctx context.Context) *Report {
	builder := &reportBuilder{reader: r, report: Report{
		ReadAt: r.Source.Now().UTC(), Prefix: r.Store.Prefix, Problems: []Problem{},
		Target: Service{Address: r.Config.Target.URL}, Temporal: r.Temporal,
	}}
	runConcurrently(ctx, builder.readSchema, builder.readMissingIndices, builder.readShardUsage, builder.readSettings, builder.readRejected, builder.readImport,
		builder.readArchive, builder.readSync, builder.readVerify, builder.readBackfill, builder.readErase, builder.readBulkActions, builder.readRuns)
	builder.addRunProblems()
	builder.clearUnknownValues()
	builder.addUnreachableProblems()
	slices.SortStableFunc(builder.report.Problems, func(a, b Problem) int {
		return slices.Index(ProblemKinds, a.Kind) - slices.Index(ProblemKinds, b.Kind)
	})
	return &builder.report
}

func runConcurrently(ctx context.Context, parts ...func(context.Context)) {
	runForEach(len(parts), func(i int) { parts[i](ctx) })
}

// runForEach adapts concurrency.ForEach to work that records its failures in the report.
func runForEach(count int, work func(i int)) {
	_ = concurrency.ForEach(count, maxParallel, func(i int) error {
		work(i)
		return nil
	})
}

// queryService runs request unless service has already failed, and reports whether it succeeded.
func (b *reportBuilder) queryService(ctx context.Context, service *Service, request func(context.Context) error) bool {
	b.mu.Lock()
	failed := service.Error != ""
	b.mu.Unlock()
	if failed {
		return false
	}
	ctx, cancel := b.withTimeout(ctx)
	defer cancel()
	err := request(ctx)
	if err != nil && (service != &b.report.Target || !b.isCausedByMissingIndex(ctx, err)) {
		b.recordFailure(service, err)
	}
	return err == nil
}

func (b *reportBuilder) recordFailure(service *Service, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	service.Error = cmp.Or(service.Error, err.Error())
}

func (b *reportBuilder) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(b.reader.Timeout, DefaultTimeout))
}

func (b *reportBuilder) addProblem(kind ProblemKind, format string, arguments ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.report.Problems = append(b.report.Problems, Problem{kind, fmt.Sprintf(format, arguments...)})
}

func (b *reportBuilder) addUnreachableProblems() {
	add := func(name string, service Service) {
		if service.Error != "" {
			b.addProblem(ProblemUnreachable, "cannot read %s at %s: %s", name, service.Address, service.Error)
		}
	}
	add("the target cluster", b.report.Target)
	add("the source cluster", b.report.Source)
	add("Temporal", b.report.Temporal)
	add("Ignite", b.report.Ignite)
}

func (b *reportBuilder) readSchema(ctx context.Context) {
	b.queryService(ctx, &b.report.Target, func(ctx context.Context) error {
		plan, err := b.reader.Store.Schema.Plan(ctx)
		permanent, isPermanent := errors.AsType[model.NonRetryableError](err)
		switch {
		case isPermanent:
			b.addProblem(ProblemSchema, "%s", permanent)
		case err != nil:
			return err
		case plan.IsVersionUnknown:
			return nil
		case plan.StoredVersion == 0:
			b.addProblem(ProblemSchema, "no indices exist under the prefix %s: `tidemark run` or `tidemark migrate` creates them", b.reader.Store.Prefix)
		case !plan.IsCurrent():
			b.addProblem(ProblemSchema, "the indices need a migration: `tidemark migrate --dry-run` shows it, and `tidemark migrate` applies it")
		}
		b.report.Schema = &Schema{Version: plan.StoredVersion, TargetVersion: plan.TargetVersion}
		return nil
	})
}

func (b *reportBuilder) readRejected(ctx context.Context) {
	b.queryService(ctx, &b.report.Target, func(ctx context.Context) error {
		count, err := b.reader.Store.Rejections.CountAll(ctx)
		if err != nil {
			return err
		}
		b.report.Rejected = &count
		if count > 0 {
			b.addProblem(ProblemRejected, "%s rejected: see `tidemark rejected list`, then `tidemark rejected retry` or `tidemark rejected dismiss`", humanize.FormatCount(count, "record is|records are"))
		}
		return nil
	})
}

// secondsSince is never negative, even if the clocks of two machines differ.
func (b *reportBuilder) secondsSince(then time.Time) int64 {
	if then.IsZero() {
		return 0
	}
	return max(0, int64(b.report.ReadAt.Sub(then).Seconds()))
}
