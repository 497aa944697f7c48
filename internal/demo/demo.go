// Package demo provides the environment of `tidemark demo`: real local servers, and Zeebe and OSDU simulators with sample data.
package demo

import (
	"context"
	_ "embed"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"text/template"

	"github.com/tidemark-project/tidemark/internal/config"
	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/localserver"
)

const (
	defaultClusterPort = 9200
	wellCount          = 2500
	fieldCount         = 60
	surveyCount        = 40
)

//go:embed demo.yml
var settingsTemplate string

// Environment holds the services that the demo connects to. They end, with their data, on Stop or when the process exits.
type Environment struct {
	// ConfigFile is the path of a configuration file with the addresses of these services.
	ConfigFile string
	Cluster    *localserver.OpenSearch
	Temporal   *localserver.Temporal
	// RecordCount is the number of exported records of the value types that Tidemark imports.
	RecordCount int

	gateway  *gatewaysim.Gateway
	osdu     *osdusim.Server
	cleanups []func()
}

// Start installs the servers if necessary and starts them. It publishes Temporal's address in dataDir, unless another
// server is published there, so that commands for the same cluster find it.
func Start(ctx context.Context, dataDir string, progress io.Writer) (*Environment, error) {
	e := &Environment{}
	err := e.startServers(ctx, dataDir, progress)
	if err == nil {
		err = e.startZeebe(ctx)
	}
	if err == nil {
		e.osdu = osdusim.Start(osdusim.Options{})
		e.cleanups = append(e.cleanups, e.osdu.Close)
		e.osdu.Put(slices.Concat(osdusim.GenerateWells(wellCount), osdusim.GenerateFields(fieldCount), osdusim.GenerateSurveys(surveyCount))...)
		err = e.writeSettings()
	}
	if err != nil {
		e.Stop()
		return nil, err
	}
	return e, nil
}

// Stop stops the servers and deletes their data.
func (e *Environment) Stop() {
	for _, cleanup := range slices.Backward(e.cleanups) {
		cleanup()
	}
}

func (e *Environment) startServers(ctx context.Context, dataDir string, progress io.Writer) (err error) {
	e.Cluster, err = localserver.StartOpenSearch(ctx, localserver.OpenSearchOptions{PreferredPort: defaultClusterPort, IsShortLived: true, Progress: progress})
	if err != nil {
		return err
	}
	e.cleanups = append(e.cleanups, e.Cluster.Stop)
	e.Temporal, err = localserver.StartTemporal(ctx, localserver.TemporalOptions{
		PreferredPort: localserver.DefaultTemporalPort, PreferredUIPort: localserver.DefaultTemporalUIPort, Progress: progress,
	})
	if err != nil {
		return err
	}
	e.cleanups = append(e.cleanups, e.Temporal.Stop)
	clusterURL, err := url.Parse(e.Cluster.URL)
	if err != nil || dataDir == "" {
		return err
	}
	unpublish, err := localserver.PublishLocalTemporal(ctx, dataDir, localserver.LocalTemporalInfo{Address: e.Temporal.Address, UIURL: e.Temporal.UIURL, DemoPort: clusterURL.Port()})
	e.cleanups = append(e.cleanups, unpublish)
	return err
}

func (e *Environment) writeSettings() error {
	dir, err := os.MkdirTemp("", "tidemark-demo")
	if err != nil {
		return err
	}
	e.cleanups = append(e.cleanups, func() { _ = os.RemoveAll(dir) })
	e.ConfigFile = filepath.Join(dir, "demo.yml")
	file, err := os.Create(e.ConfigFile)
	if err != nil {
		return err
	}
	defer file.Close()
	return template.Must(template.New("").Option("missingkey=error").Parse(settingsTemplate)).Execute(file, map[string]any{
		"Cluster": e.Cluster, "Temporal": e.Temporal, "Listen": chooseWebAddress(),
		"Gateway": e.gateway.Settings(), "OSDU": e.osdu.Settings(),
	})
}

// chooseWebAddress returns the default listen address, or one with an ephemeral port if the default is in use.
func chooseWebAddress() string {
	defaultAddress := config.Default().Web.Listen
	listener, err := net.Listen("tcp", defaultAddress)
	if err != nil {
		return "127.0.0.1:0"
	}
	listener.Close()
	return defaultAddress
}
