package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

const (
	// sourceFaultDuration exceeds the interval at which the nodes count a small source.
	sourceFaultDuration = 3 * time.Second
	// recordsPerInstance is about what one instance adds to the source.
	recordsPerInstance = 36
)

// source is the simulated broker with its exporter. The load and the faults share it.
type source struct {
	client *elastic.Client
	prefix string

	mu          sync.Mutex
	broker      *zeebesim.Broker
	exporter    *zeebesim.Exporter
	recordCount int
	// While isDelaying is set, every fifth record goes to delayed instead of the cluster.
	isDelaying bool
	delayed    []zeebesim.Record
}

// export runs request on the broker, and retries until the cluster has accepted its records, as Zeebe does.
func (s *source) export(ctx context.Context, request func(*zeebesim.Broker) []zeebesim.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := request(s.broker)
	s.recordCount += len(records)
	if s.isDelaying {
		records = slices.DeleteFunc(records, func(record zeebesim.Record) bool {
			if record.Position%5 == 0 {
				s.delayed = append(s.delayed, record)
			}
			return record.Position%5 == 0
		})
	} else {
		records, s.delayed = append(records, s.delayed...), nil
	}
	return retryUntilSuccess(ctx, func() error { return s.exporter.Export(ctx, records) })
}

func (s *source) getRecordCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recordCount
}

func (s *source) delayRecords(ctx context.Context) error {
	s.mu.Lock()
	s.isDelaying = true
	s.mu.Unlock()
	if err := concurrency.Sleep(ctx, sourceFaultDuration); err != nil {
		return err
	}
	return s.export(ctx, func(*zeebesim.Broker) []zeebesim.Record {
		s.isDelaying = false
		return nil
	})
}

func (s *source) takeInventory(ctx context.Context) (inventory *zeebe.Inventory, err error) {
	err = retryUntilSuccess(ctx, func() error {
		inventory, err = zeebe.NewSource(s.client, zeebe.Options{Prefix: s.prefix}).TakeInventory(ctx, nil)
		if err == nil && len(inventory.All()) == 0 {
			return errors.New("the source has no index")
		}
		return err
	})
	return inventory, err
}

// newIndexFault returns a fault that sends two requests for a random source index, sourceFaultDuration apart.
func (s *soak) newIndexFault(newRequests func(index, alias string) (start, end esapi.Request)) func(context.Context) error {
	return func(ctx context.Context) error {
		inventory, err := s.source.takeInventory(ctx)
		if err != nil {
			return err
		}
		indices := inventory.All()
		index := indices[s.random.IntN(len(indices))].Name
		start, end := newRequests(index, s.source.prefix+"-"+strings.Split(index, "_")[1])
		if err := s.client.Do(ctx, start, nil); err != nil {
			return err
		}
		return cmp.Or(concurrency.Sleep(ctx, sourceFaultDuration), s.client.Do(ctx, end, nil))
	}
}

func newCloseRequests(index, _ string) (start, end esapi.Request) {
	return esapi.IndicesCloseRequest{Index: []string{index}}, esapi.IndicesOpenRequest{Index: []string{index}}
}

func newHideRequests(index, alias string) (start, end esapi.Request) {
	return esapi.IndicesDeleteAliasRequest{Index: []string{index}, Name: []string{alias}}, esapi.IndicesPutAliasRequest{Index: []string{index}, Name: alias}
}

// applyRetention starts a new day, and deletes the source indices that the status report lists as no longer needed.
func (s *soak) applyRetention(ctx context.Context) error {
	err := s.source.export(ctx, func(broker *zeebesim.Broker) []zeebesim.Record {
		broker.AdvanceClock(broker.Now().Add(24 * time.Hour))
		return broker.StartInstances(1)
	})
	if err != nil {
		return err
	}
	var report status.Report
	if err := retryUntilSuccess(ctx, func() error { return s.readStatus(ctx, &report) }); err != nil {
		return err
	}
	for _, index := range report.SourceIndices {
		if !index.Needed {
			err = errors.Join(err, s.client.Do(ctx, esapi.IndicesDeleteRequest{Index: []string{index.Name}}, nil))
		}
	}
	return err
}

// checkRewind recreates the broker. The nodes must report it, and import none of its records.
func (s *soak) checkRewind(ctx context.Context) error {
	broker, err := zeebesim.NewBroker(zeebesim.Options{Seed: s.seed + 1, Partitions: partitions, Start: s.source.broker.Now().Add(time.Minute)})
	if err != nil {
		return err
	}
	if err := cmp.Or(s.source.exporter.Export(ctx, broker.StartInstances(2*len(partitions))), s.source.exporter.Refresh(ctx)); err != nil {
		return err
	}
	err = retryUntilSuccess(ctx, func() error {
		stored, err := s.store.Cursors.LoadAll(ctx, partitions)
		if slices.ContainsFunc(stored, func(cursors store.PartitionCursors) bool { return zeebe.FindConflict(cursors.Streams) == nil }) {
			return errors.New("a partition has not detected the recreated broker")
		}
		return err
	})
	return cmp.Or(err, s.store.Refresh(ctx), s.checkEmpty(ctx, s.store.Aliases.Live()))
}
