package erasure_test

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/backup"
	"github.com/tidemark-project/tidemark/internal/jobs/batch"
	"github.com/tidemark-project/tidemark/internal/jobs/erasure"
	"github.com/tidemark-project/tidemark/internal/jobs/importer"
	"github.com/tidemark-project/tidemark/internal/jobs/rebuild"
	"github.com/tidemark-project/tidemark/internal/jobs/tasklistcopy"
	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/model"
)

// fixture is a source with one partition, and an installation whose requests pass through proxy.
type fixture struct {
	t        *testing.T
	client   *elastic.Client
	proxy    *faultproxy.Proxy
	prefix   string
	broker   *zeebesim.Broker
	exporter *zeebesim.Exporter
	source   *zeebe.Source
	store    *store.Store
	// eraser bypasses proxy, so that a hook can use it.
	eraser *erasure.Eraser
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, client: testutil.NewClient(t), prefix: testutil.NewIndexPrefix(t)}
	var proxied *elastic.Client
	var err error
	proxied, f.proxy = testutil.NewProxiedClient(t)
	f.broker, err = zeebesim.NewBroker(zeebesim.Options{Seed: 1, Incidents: true})
	require.NoError(t, err)
	f.exporter, f.source = zeebesim.NewExporter(f.client, f.prefix+"-zeebe"), zeebe.NewSource(f.client, zeebe.Options{Prefix: f.prefix + "-zeebe"})
	f.exporter.SingleShard, f.exporter.Lenient = true, true
	f.store = newStore(proxied, f.prefix+"-out")
	f.eraser = &erasure.Eraser{Store: newStore(f.client, f.store.Prefix)}
	require.NoError(t, f.store.Schema.Migrate(t.Context()))
	f.exportRecords(f.broker.Deploy(), nil)
	return f
}

// newStore returns a store in which an erasure does not wait, and every write counts as slow.
func newStore(client *elastic.Client, prefix string, excluded ...string) *store.Store {
	target := store.New(client, store.Options{Prefix: prefix, Exclusion: projection.NewExclusion(excluded)})
	target.Erasures.WriteWindow = 0
	return target
}

// runSubtest gives run a fixture that reports to the subtest.
func (f fixture) runSubtest(name string, run func(*fixture)) {
	f.t.Run(name, func(t *testing.T) {
		f.t = t
		defer f.proxy.SetHook(nil)
		run(&f)
	})
}

func (f *fixture) exportRecords(records []zeebesim.Record, err error) {
	require.NoError(f.t, err)
	require.NoError(f.t, f.exporter.Export(f.t.Context(), records))
	require.NoError(f.t, f.exporter.Refresh(f.t.Context()))
}

// startInstance exports a new instance whose variable customer has email.
func (f *fixture) startInstance(processID, email, amount string) (id string) {
	variables := zeebesim.Variables{"customer": jsontext.Value(`{"email":"` + email + `"}`), "amount": jsontext.Value(amount)}
	created, records, err := f.broker.CreateInstance(zeebesim.InstanceRequest{BpmnProcessID: processID, Variables: variables})
	f.exportRecords(records, err)
	return strconv.FormatInt(created.Key, 10)
}

// resolveIncidents resolves the incidents that the simulator has raised at random since the start of the instance id.
func (f *fixture) resolveIncidents(id string) {
	for {
		incidents := f.broker.ActiveIncidents()
		if len(incidents) == 0 || strconv.FormatInt(incidents[len(incidents)-1].Key, 10) < id {
			return
		}
		incident := incidents[len(incidents)-1]
		f.exportRecords(f.broker.UpdateJobRetries(incident.JobKey, 1))
		f.exportRecords(f.broker.ResolveIncident(incident.Key))
	}
}

// findOpenTask returns the key of the open task of the instance id.
func (f *fixture) findOpenTask(id string) int64 {
	tasks := f.broker.History().UserTasks
	for _, task := range f.broker.OpenTasks() {
		if strconv.FormatInt(tasks[task.Key].InstanceKey, 10) == id {
			return task.Key
		}
	}
	require.FailNow(f.t, "the instance has no open task")
	return 0
}

func runBatches(ctx context.Context, source batch.Source, options model.SourceOptions) (totals model.Counts, err error) {
	request := batch.Request{WithSlot: func(_ context.Context, read func() error) error { return read() }}
	request.Source.Partition, request.First, request.SourceOptions = 1, true, options
	for {
		fetched, err := source.Fetch(ctx, request)
		if err != nil {
			return totals, err
		}
		metadata := fetched.Metadata()
		if !metadata.Empty {
			for _, step := range []func(context.Context) (model.Counts, error){fetched.Transform, fetched.Write, fetched.Save} {
				counts, err := step(ctx)
				if totals.Add(counts); err != nil {
					return totals, err
				}
			}
			request.Previous = fetched
		}
		request.First, request.Checkpoint = false, metadata.Checkpoint
		if metadata.CaughtUp {
			return totals, nil
		}
	}
}

func (f *fixture) requireBatches(source batch.Source, options model.SourceOptions) model.Counts {
	totals, err := runBatches(f.t.Context(), source, options)
	require.NoError(f.t, err)
	return totals
}

func (f *fixture) newImporter(target *store.Store) *importer.Importer {
	return &importer.Importer{Source: zeebe.NewSource(f.client, zeebe.Options{Prefix: f.prefix + "-zeebe"}), Store: target}
}

func (f *fixture) importRecords(target *store.Store) model.Counts {
	return f.requireBatches(f.newImporter(target).NewImportSource(), model.SourceOptions{})
}

func (f *fixture) resetCursors(target *store.Store) {
	require.NoError(f.t, target.Cursors.Update(f.t.Context(), 1, func(cursors []zeebe.Cursor) { copy(cursors, zeebe.NewProgress(1, nil).Cursors) }))
}

// createBackup creates backup 1.
func (f *fixture) createBackup(repository backup.Repository) {
	for part := range repository.SnapshotNames(1) {
		require.NoError(f.t, repository.CreateSnapshot(f.t.Context(), 1, part+1))
	}
	require.NoError(f.t, repository.ReleaseArchiveLock(f.t.Context(), 1))
}

// restoreBackup deletes the installation's indices, and restores backup 1.
func (f *fixture) restoreBackup(repository backup.Repository, keepsTombstoneIndex bool) {
	indices, err := f.store.Indices.List(f.t.Context(), f.store.Prefix+"-*")
	require.NoError(f.t, err)
	if keepsTombstoneIndex {
		delete(indices, f.store.Erasures.IndexName())
	}
	require.NoError(f.t, f.client.Do(f.t.Context(), esapi.IndicesDeleteRequest{Index: slices.Collect(maps.Keys(indices))}, nil))
	_, err = repository.Restore(f.t.Context(), 1)
	require.NoError(f.t, err)
}

// replayAndRepair imports every record again, and requires that a repair then finds nothing to do.
func (f *fixture) replayAndRepair(target *store.Store) {
	f.resetCursors(target)
	assert.NotZero(f.t, f.importRecords(target).Documents)
	repaired := f.requireBatches(f.newImporter(target).NewVerifySource(), model.SourceOptions{Repair: true})
	assert.NotZero(f.t, repaired.Documents)
	assert.Empty(f.t, repaired.Differences)
}

func (f *fixture) newArchiver() *archiver.Archiver {
	return &archiver.Archiver{Store: f.store, WaitPeriod: "1s", Rollover: "1d", Now: time.Now}
}

// recordErasure stores the tombstones of the instances whose customer has email, and returns their plan.
func (f *fixture) recordErasure(email string, force bool) (erasure.Plan, error) {
	condition, err := erasure.ParseVariableCondition(`customer.email="` + email + `"`)
	if err != nil {
		return erasure.Plan{}, err
	}
	plan, err := f.eraser.PlanVariable(f.t.Context(), condition)
	if err != nil {
		return plan, err
	}
	return plan, f.eraser.RecordPlan(f.t.Context(), plan, force)
}

// eraseCustomer may be called from any goroutine.
func (f *fixture) eraseCustomer(email string) erasure.Plan {
	plan, err := f.recordErasure(email, true)
	assert.NoError(f.t, err)
	assert.NotEmpty(f.t, plan.Instances)
	_, err = runBatches(f.t.Context(), f.eraser, model.SourceOptions{})
	assert.NoError(f.t, err)
	return plan
}

func (f *fixture) findDocuments(target *store.Store, text string) []string {
	return testutil.FindDocumentsContaining(f.t, f.client, target.Prefix+"-*", text)
}

// assertErased checks that no index of target has email, and that only the tombstones have the keys of plan.
func (f *fixture) assertErased(target *store.Store, email string, plan erasure.Plan) {
	f.t.Helper()
	assert.Empty(f.t, f.findDocuments(target, email))
	for _, instance := range plan.Instances {
		assert.Equal(f.t, []string{target.Erasures.IndexName() + "/" + instance.ID}, f.findDocuments(target, `"`+instance.ID+`"`))
	}
	pendingCount, err := target.Erasures.CountPending(f.t.Context())
	assert.NoError(f.t, err)
	assert.Zero(f.t, pendingCount)
}

func (f *fixture) putDocuments(target *store.Store, documents ...projection.Document) {
	var set projection.DocumentSet
	for _, document := range documents {
		set.Add(document, true)
	}
	encoded, err := store.EncodeDocuments(&set)
	require.NoError(f.t, err)
	_, err = target.Documents.Put(f.t.Context(), encoded)
	require.NoError(f.t, err)
}

// copyFrom runs `migrate --from prefix` on target.
func (f *fixture) copyFrom(target *store.Store, prefix string) {
	copier := &rebuild.Copier{Store: target, Tasklist: tasklistcopy.NewCopier(target, tasklist.NewSource(f.client), f.source, projection.Projector{})}
	require.NoError(f.t, copier.Begin(f.t.Context(), prefix))
	f.requireBatches(copier, model.SourceOptions{})
	_, err := copier.Finish(f.t.Context())
	require.NoError(f.t, err)
}

// hookFirstBulk applies action to the first bulk request that contains text.
func (f *fixture) hookFirstBulk(text string, action faultproxy.Action) {
	var isApplied atomic.Bool
	f.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if strings.HasSuffix(request.Path, "_bulk") && bytes.Contains(request.Body, []byte(text)) && !isApplied.Swap(true) {
			return action
		}
		return faultproxy.Pass()
	})
	f.t.Cleanup(func() { assert.True(f.t, isApplied.Load(), "no bulk request contained %s", text) })
}
