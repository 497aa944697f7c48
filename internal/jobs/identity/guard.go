package identity

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

const (
	// registrationLifetime is how long a killed process still counts as running.
	registrationLifetime = 30 * time.Second
	renewalInterval      = 10 * time.Second
	// registrationRetention exceeds the time for which Temporal lists a stopped process as a poller.
	registrationRetention = 6 * time.Minute
)

// ErrMismatch means that this process must not work on a job, because its settings are not the expected ones.
var ErrMismatch = errors.New("settings mismatch")

// Guard decides which jobs this process may work on. It is safe for concurrent use.
type Guard struct {
	// ProcessID is "PID@HOST@RANDOM@DIGEST", where DIGEST is that of the target's URL.
	ProcessID string
	// Now is the clock of registrations.
	Now func() time.Time

	store    *store.Store
	source   *zeebe.Source
	config   *config.Config
	settings []config.DataSetting

	mu sync.Mutex
	// loaded is the result of the latest read or write of the stored document.
	loaded state
}

// NewGuard does not contact any server.
func NewGuard(settings *config.Config, target *store.Store, source *zeebe.Source) *Guard {
	host, _ := os.Hostname() // The host name is only informational.
	return &Guard{
		ProcessID: fmt.Sprintf("%d@%s@%s@%s", os.Getpid(), host, strings.ToLower(rand.Text()[:6]), settings.ComputeTargetDigest()),
		Now:       time.Now, store: target, source: source, config: settings, settings: settings.ListDataSettings(),
	}
}

// formatProcessID returns the PID and the host of a Guard.ProcessID.
func formatProcessID(id string) string {
	parts := strings.Split(id, "@")
	return strings.Join(parts[:min(len(parts), 2)], "@")
}

func (g *Guard) loadState(ctx context.Context) (loaded state, err error) {
	_, err = g.store.State.Load(ctx, stateID, &loaded)
	if err == nil {
		g.cacheState(loaded)
	}
	return loaded, err
}

func (g *Guard) updateState(ctx context.Context, change func(*state)) (saved state, err error) {
	err = g.store.State.Update(ctx, stateID, func(stored *state) error {
		change(stored)
		saved = *stored
		return nil
	})
	if err == nil {
		g.cacheState(saved)
	}
	return saved, err
}

func (g *Guard) cacheState(loaded state) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.loaded = loaded
}

func (g *Guard) getCachedState() state {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.loaded
}

// selectRecordedValues returns this process's values of the recorded settings that one of jobs depends on.
func (g *Guard) selectRecordedValues(jobs ...model.Job) map[string]string {
	return selectValues(slices.DeleteFunc(slices.Clone(g.settings), func(setting config.DataSetting) bool { return !setting.Recorded }), jobs...)
}

// listEnabledJobs returns the enabled jobs that have recorded settings.
func (g *Guard) listEnabledJobs() (enabled []model.Job) {
	if g.config.ImporterEnabled {
		enabled = append(enabled, model.JobImport)
	}
	if g.config.ArchiverEnabled {
		enabled = append(enabled, model.JobArchive)
	}
	if g.config.WebappEnabled {
		enabled = append(enabled, model.JobOperations)
	}
	return enabled
}

// Load reads the stored document that GetMismatch uses.
func (g *Guard) Load(ctx context.Context) error {
	_, err := g.loadState(ctx)
	return err
}

// Register reads the stored document, and registers this process as serving the given jobs. Call it every few seconds.
// It also records the settings of an installation that has cursors but lacks them, as after an upgrade or a copy.
func (g *Guard) Register(ctx context.Context, served []model.Job) error {
	loaded, err := g.loadState(ctx)
	if err != nil {
		return err
	}
	now := g.Now()
	missing, findErr := g.findMissingSettings(ctx, loaded, served)
	isCurrent := slices.ContainsFunc(loaded.Processes, func(p process) bool {
		return p.ID == g.ProcessID && p.ExpiresAt.Sub(now) > registrationLifetime-renewalInterval
	})
	if isCurrent && len(missing) == 0 {
		return findErr
	}
	_, err = g.updateState(ctx, func(stored *state) {
		stored.addSettings(missing)
		stored.register(process{ID: g.ProcessID, Jobs: served, Settings: selectValues(g.settings, served...), ExpiresAt: now.Add(registrationLifetime)}, now)
	})
	if store.IsIndexMissing(err) {
		return nil // The first migration has not run yet.
	}
	return errors.Join(findErr, err)
}

// findMissingSettings omits the import's settings while the source is empty, because its prefix may be mistyped.
func (g *Guard) findMissingSettings(ctx context.Context, loaded state, served []model.Job) (map[string]string, error) {
	missing := map[string]string{}
	for _, job := range []model.Job{model.JobArchive, model.JobImport} {
		values := g.selectRecordedValues(job)
		if !slices.Contains(served, job) || loaded.hasSettings(values) || g.GetMismatch(job) != nil {
			continue
		}
		partitions, err := g.store.Cursors.ListPartitions(ctx)
		shouldRecord := len(partitions) > 0
		if shouldRecord && job == model.JobImport {
			shouldRecord, err = g.source.HasRecords(ctx)
		}
		if err != nil {
			return missing, err
		}
		if shouldRecord {
			maps.Copy(missing, values)
		}
	}
	return missing, nil
}

// Unregister ends this process's registration.
func (g *Guard) Unregister(ctx context.Context) error {
	now := g.Now()
	_, err := g.updateState(ctx, func(stored *state) { stored.register(process{ID: g.ProcessID, ExpiresAt: now}, now) })
	if store.IsIndexMissing(err) {
		return nil
	}
	return err
}

// GetMismatch returns the differences that exclude this process from job, as of the latest read. It sends no request.
func (g *Guard) GetMismatch(job model.Job) Mismatch { return g.findMismatch(g.getCachedState(), job) }

func (g *Guard) findMismatch(loaded state, job model.Job) Mismatch {
	if job == model.JobRetry && g.config.OSDU.IsConfigured() {
		if mismatch := g.findMismatch(loaded, model.JobSync); mismatch != nil {
			return mismatch // A retry also writes features.
		}
	}
	if job != model.JobArchive && job != model.JobSync {
		// Until the first batch, no process has precedence: the one that started first may have a mistyped prefix.
		loaded.Processes = nil
	}
	return loaded.compareProcess(g.settings, process{Settings: selectValues(g.settings, job)}, job, g.Now())
}

// HasOtherProcess reports whether another running process serves job, as of the latest read.
func (g *Guard) HasOtherProcess(job model.Job) bool {
	return slices.ContainsFunc(g.getCachedState().Processes, func(p process) bool { return p.ID != g.ProcessID && p.isServing(job, g.Now()) })
}

// Check reads the stored document, and returns ErrMismatch if this process must not work on job.
func (g *Guard) Check(ctx context.Context, job model.Job) error { return g.check(ctx, job, nil) }

// CheckWrite is like Check, but before the import's first write it records the settings of all enabled jobs.
func (g *Guard) CheckWrite(ctx context.Context, job model.Job) error {
	if job != model.JobImport {
		return g.Check(ctx, job)
	}
	return g.check(ctx, job, g.selectRecordedValues(append(g.listEnabledJobs(), job)...))
}

func (g *Guard) check(ctx context.Context, job model.Job, valuesToRecord map[string]string) error {
	loaded, err := g.loadState(ctx)
	if err == nil && !loaded.hasSettings(valuesToRecord) {
		loaded, err = g.updateState(ctx, func(stored *state) {
			if g.findMismatch(*stored, job) == nil {
				stored.addSettings(valuesToRecord)
			}
		})
	}
	if err != nil {
		return err
	}
	if mismatch := g.findMismatch(loaded, job); mismatch != nil {
		return fmt.Errorf("%w: %s", ErrMismatch, mismatch)
	}
	return nil
}

// AdoptSettings makes this process's values the installation's, for the modules that it has enabled, and returns the
// changed settings: Expected is the previous value. Running nodes start or stop working accordingly within seconds.
func (g *Guard) AdoptSettings(ctx context.Context) (changed []Difference, err error) {
	values := g.selectRecordedValues(g.listEnabledJobs()...)
	_, err = g.updateState(ctx, func(stored *state) {
		changed = compareValues(slices.Sorted(maps.Keys(values)), values, stored.Settings, "")
		for _, difference := range changed {
			stored.Settings[difference.Key] = difference.Actual
		}
	})
	return changed, err
}
