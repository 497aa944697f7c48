// Package service constructs an installation's dependencies from its settings, and supervises a running node.
package service

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/elastic/sigv4"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/backup"
	"github.com/tidemark-project/tidemark/internal/jobs/erasure"
	"github.com/tidemark-project/tidemark/internal/jobs/identity"
	"github.com/tidemark-project/tidemark/internal/jobs/importer"
	"github.com/tidemark-project/tidemark/internal/jobs/layersync"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/jobs/rebuild"
	"github.com/tidemark-project/tidemark/internal/jobs/tasklistcopy"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/ignite"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/telemetry/tracing"
	"github.com/tidemark-project/tidemark/model"
)

// connectTimeout bounds the first request to a cluster or to Temporal.
const connectTimeout = 6 * time.Second

// Dependencies are an installation's settings and the components that are built from them.
type Dependencies struct {
	Config     *config.Config
	Log        *slog.Logger
	Source     *zeebe.Source
	Store      *store.Store
	Identity   *identity.Guard
	Projector  projection.Projector
	Tasks      *query.Reader
	Layers     *layer.Repository
	Operations operations.Repository
	Backups    backup.Repository
	Importer   *importer.Importer
	Archiver   *archiver.Archiver
	Copier     *rebuild.Copier
	Eraser     *erasure.Eraser
	// Memory is the one budget of all requests for tasks.
	Memory *memory.Budget
	// Syncer is nil unless OSDU is configured. All jobs share it, and thus one token and one request limit.
	Syncer *layersync.Syncer
	// Ignite is nil unless it is configured.
	Ignite *ignite.Database

	targetClient, sourceClient *elastic.Client
	// isNodeStarted is set by Node.Start. Until then, a job's failure ends the process, which prints it.
	isNodeStarted atomic.Bool
	// canArchiveDirectly is set while `tidemark run` keeps the stored pause state of the archiver's Schedule current. The
	// worker resumes an import before that, when a pause from an earlier release or from Temporal's tools is not stored yet.
	canArchiveDirectly atomic.Bool
}

// NewDependencies does not contact any server.
func NewDependencies(settings *config.Config, log *slog.Logger) (*Dependencies, error) {
	target, err := newClusterClient(settings.Target.Cluster)
	if err != nil {
		return nil, err
	}
	source, err := newClusterClient(settings.Source.Cluster)
	if err != nil {
		return nil, err
	}
	d := &Dependencies{Config: settings, Log: log, targetClient: target, sourceClient: source}
	d.Source = zeebe.NewSource(source, zeebe.Options{
		Prefix: settings.Source.Prefix, BatchSize: settings.Source.BatchSize, OnlyPosition: settings.Importer.UseOnlyPosition, Since: settings.Importer.Since,
	})
	d.Store = store.New(target, store.Options{
		Prefix: settings.IndexPrefix, Shards: settings.Target.Shards, Replicas: settings.Target.Replicas, RetentionAge: settings.Archiver.RetentionAge,
		Exclusion: projection.NewExclusion(settings.ExcludedVariables),
	})
	d.Identity = identity.NewGuard(settings, d.Store, d.Source)
	d.Projector = projection.Projector{PreviewLength: settings.Importer.VariableSizeThreshold}
	d.Tasks = query.NewReader(d.Store, d.Projector)
	d.Memory = memory.NewBudget(memory.DefaultLimits)
	d.Layers = layer.NewRepository(target, d.Store)
	d.Operations = operations.NewRepository(d.Store, d.Tasks)
	d.Backups = backup.Repository{Store: d.Store, Name: settings.Backup.RepositoryName}
	d.Importer = &importer.Importer{Source: d.Source, Store: d.Store, Projector: d.Projector}
	d.Archiver = &archiver.Archiver{
		Store: d.Store, WaitPeriod: settings.Archiver.WaitPeriod, Retention: settings.Archiver.Retention,
		Rollover: archiver.Rollover(settings.Archiver.RolloverInterval), Now: time.Now,
	}
	d.Importer.DirectArchive = &archiver.Direct{Archiver: d.Archiver, IsEnabled: func() bool {
		return d.canArchiveDirectly.Load() && d.Identity.GetMismatch(model.JobArchive) == nil
	}}
	d.Eraser = &erasure.Eraser{Store: d.Store}
	d.Copier = &rebuild.Copier{Store: d.Store, Tasklist: tasklistcopy.NewCopier(d.Store, tasklist.NewSource(target), d.Source, d.Projector)}
	if d.Ignite, err = ignite.NewDatabase(settings.OSDU.Ignite, settings.IndexPrefix); err != nil {
		return nil, err
	}
	if settings.OSDU.IsConfigured() {
		d.Syncer = layersync.New(d.Store, d.Layers, d.Ignite, settings.OSDU)
	}
	return d, nil
}

func newClusterClient(cluster config.Cluster) (*elastic.Client, error) {
	tlsConfig, err := cluster.TLS.BuildConfig()
	if err != nil {
		return nil, err
	}
	options := elastic.Options{
		URL: cluster.URL, Username: cluster.Username, Password: cluster.Password.Reveal(), APIKey: cluster.APIKey.Reveal(), TLS: tlsConfig,
	}
	options.WrapTransport = tracing.WrapTransport
	if cluster.AWSEnabled {
		sign, err := sigv4.New()
		if err != nil {
			return nil, &config.Error{Key: "awsEnabled for " + cluster.URL, Message: err.Error()}
		}
		// A proxy may change the trace headers, so they are added after signing.
		options.WrapTransport = func(next http.RoundTripper) http.RoundTripper { return sign(tracing.WrapTransport(next)) }
	}
	return elastic.New(options)
}

// CheckTarget fails within connectTimeout if the cluster that holds Tidemark's indices cannot be searched.
func (d *Dependencies) CheckTarget(ctx context.Context) error {
	return checkConnection(ctx, d.targetClient, d.Store.Aliases.Meta(), "elasticsearch.url")
}

// CheckSource fails within connectTimeout if the cluster to which Zeebe exports cannot be searched.
func (d *Dependencies) CheckSource(ctx context.Context) error {
	return checkConnection(ctx, d.sourceClient, d.Source.Alias(record.Process), "zeebeElasticsearch.url")
}

// checkConnection sends a query that matches nothing, because a read-only account may not call the cluster health API.
func checkConnection(ctx context.Context, client *elastic.Client, alias, urlKey string) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if _, err := client.Count(ctx, alias, elastic.Or()); err != nil {
		return fmt.Errorf("cannot search %w (check camunda.tasklist.%s and its credentials)", err, urlKey)
	}
	return nil
}
