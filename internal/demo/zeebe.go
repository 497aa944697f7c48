package demo

import (
	"context"
	_ "embed"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/config"
	gatewaysim "github.com/tidemark-project/tidemark/internal/demo/simulator/gateway"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

const (
	historyDuration   = 48 * time.Hour
	pastInstanceCount = 400
	openInstanceCount = 45
	// GenerateLoad starts one instance per loadInterval, up to maxLoadInstances.
	loadInterval     = 20 * time.Second
	maxLoadInstances = 500
)

// startZeebe exports two days of instances, most of them finished, and starts the gateway.
func (e *Environment) startZeebe(ctx context.Context) error {
	client, err := elastic.New(elastic.Options{URL: e.Cluster.URL})
	if err != nil {
		return err
	}
	start := time.Now().Add(-historyDuration)
	broker, err := zeebesim.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{1, 2, 3}, Start: start, Incidents: true, NoHistory: true})
	if err != nil {
		return err
	}
	var records []zeebesim.Record
	const instanceCount = pastInstanceCount + openInstanceCount
	for i := range instanceCount {
		broker.AdvanceClock(start.Add(historyDuration * time.Duration(i) / instanceCount))
		records = append(records, broker.StartInstances(1)...)
		if i < pastInstanceCount {
			records = append(records, broker.AdvanceInstances(4)...)
		}
	}
	exporter := zeebesim.NewExporter(client, config.Default().Source.Prefix)
	exporter.SingleShard = true
	e.gateway, err = gatewaysim.Start(broker, exporter)
	if err != nil {
		return err
	}
	e.cleanups = append(e.cleanups, func() { _ = e.gateway.Close() })
	if err := exporter.Export(ctx, records); err != nil {
		return err
	}
	for _, exported := range records {
		alias := exporter.AliasName(exported.ValueType)
		if slices.ContainsFunc(record.ValueTypes, func(imported record.ValueType) bool { return exporter.AliasName(string(imported)) == alias }) {
			e.RecordCount++
		}
	}
	return exporter.Refresh(ctx)
}

// GenerateLoad periodically starts an instance until ctx is done. It completes no task, so that the user can.
func (e *Environment) GenerateLoad(ctx context.Context) {
	for range maxLoadInstances {
		if concurrency.Sleep(ctx, loadInterval) != nil {
			return
		}
		// The gateway retries a failed export.
		_ = e.gateway.WithBroker(ctx, func(broker *zeebesim.Broker) []zeebesim.Record {
			broker.AdvanceClock(time.Now())
			return broker.StartInstances(1)
		})
	}
}
