package service

import (
	"context"
	"errors"
	"net/http"
	"syscall"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/server"
	"github.com/tidemark-project/tidemark/internal/server/adminapi"
	"github.com/tidemark-project/tidemark/internal/server/apiv1"
	"github.com/tidemark-project/tidemark/internal/server/apiv2"
	"github.com/tidemark-project/tidemark/internal/server/auth"
	"github.com/tidemark-project/tidemark/internal/server/gisapi"
	"github.com/tidemark-project/tidemark/internal/server/gisapi/arcgis"
	"github.com/tidemark-project/tidemark/internal/server/gisapi/ogc"
	"github.com/tidemark-project/tidemark/internal/server/ui"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/status/metrics"
)

// Listen returns a node that serves only probes and metrics until Start. Call it before any slow step,
// so that liveness probes succeed during a migration. The caller must stop Node.Server.
func Listen(deps *Dependencies) (*Node, error) {
	if err := ValidateNodeSettings(deps); err != nil {
		return nil, err
	}
	settings, exporter := deps.Config.Web, metrics.New()
	listener, err := server.Listen(settings, exporter, deps.Log)
	if errors.Is(err, syscall.EADDRINUSE) && !deps.Config.WebappEnabled && settings.Listen == config.Default().Web.Listen {
		// Importers and archivers may share a machine, and without the web app they do not need a known port.
		deps.Log.Warn("the default port is in use, so probes and metrics use a free port", "reason", err)
		settings.Listen = "127.0.0.1:0"
		listener, err = server.Listen(settings, exporter, deps.Log)
	}
	if err != nil {
		return nil, err
	}
	deps.Log.Info("listening", "url", listener.URL, "management", listener.ManagementURL)
	return &Node{Server: listener, deps: deps, exporter: exporter}, nil
}

// mountRoutes mounts every endpoint, which makes the readiness probe succeed.
func (n *Node) mountRoutes(ctx context.Context, reports *status.Cache) error {
	management := http.NewServeMux()
	backups := &adminapi.Backups{Repository: n.deps.Backups, Jobs: n.connection.Jobs, AllowRemote: n.deps.Config.Backup.AllowRemote, Log: n.deps.Log}
	backups.Mount(management)
	handlers := server.Handlers{Management: management}
	if n.deps.Config.WebappEnabled {
		client, err := gateway.New(n.deps.Config.Gateway)
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { _ = client.Close() }) // The node is stopping, and the client sends no commands.
		groups := &groupDirectory{gateway: client, log: n.deps.Log}
		if n.deps.Config.Gateway.RESTAddress != "" {
			go groups.refreshUntilDone(ctx)
		}
		handlers.App = newWebApp(n.deps, n.connection, reports, client, groups)
	}
	n.Server.SetHandlers(handlers)
	return nil
}

// newWebApp returns the APIs and the UI. Each of them applies the authentication middleware to its own routes.
func newWebApp(deps *Dependencies, connection Connection, reports *status.Cache, client *gateway.Client, groups *groupDirectory) http.Handler {
	mux, middleware := http.NewServeMux(), auth.New(deps.Config, deps.Store.State, deps.Log)
	middleware.GetGroupAliases = groups.getAliases
	tasks := &operations.Service{Repository: deps.Operations, Tasks: deps.Tasks, Projector: deps.Projector, Source: deps.Source, Jobs: connection.Jobs, Log: deps.Log}
	apiv1.Mount(mux, middleware, tasks, deps.Memory, deps.Log)
	catalog := gisapi.NewCatalog(deps.Layers, deps.Config.OSDU.Kinds)
	ogc.Mount(mux, middleware, catalog, deps.Log)
	arcgis.Mount(mux, middleware, catalog, deps.Log)
	apiv2.API{Reader: deps.Tasks, Operations: tasks, Gateway: client, Budget: deps.Memory, Log: deps.Log}.Mount(mux, middleware)
	ui.UI{Config: deps.Config, TemporalURL: connection.UIURL}.Mount(mux, middleware)
	adminapi.Processes{Reader: deps.Tasks, Budget: deps.Memory, Log: deps.Log}.Mount(mux, middleware)
	adminapi.IncidentRetry{Operations: tasks, Budget: deps.Memory, Log: deps.Log}.Mount(mux, middleware)
	adminapi.Supervisor{Reader: deps.Tasks, Budget: deps.Memory, Log: deps.Log}.Mount(mux, middleware)
	adminapi.BulkActions{Actions: operations.BulkActions{Repository: deps.Operations, Jobs: connection.Jobs}, Budget: deps.Memory, Log: deps.Log}.Mount(mux, middleware)
	adminapi.Operator{Kinds: deps.Config.OSDU.Kinds, Rejections: deps.Store.Rejections, Jobs: connection.Jobs, Reports: reports, Log: deps.Log}.Mount(mux, middleware)
	return middleware.Mount(mux)
}
