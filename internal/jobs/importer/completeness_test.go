package importer_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jobs/identity"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/model"
)

var versions = map[string]string{"with sequences": "8.7.0", "without sequences": "8.1.0"}

// restart replaces the source, so that nothing is remembered from earlier reads.
func (f *fixture) restart() { f.Source = zeebe.NewSource(f.direct, f.Source.Options) }

func (f *fixture) send(request esapi.Request) {
	f.t.Helper()
	require.NoError(f.t, f.direct.Do(f.t.Context(), request, nil))
}

// readStatus reads the report without Temporal, and so omits the problem that no import is running.
func (f *fixture) readStatus() *status.Report {
	reader := status.Reader{
		Config: config.Default(), Store: f.Store, Source: zeebe.NewSource(f.direct, f.Source.Options),
		Identity: identity.NewGuard(config.Default(), f.Store, f.Source),
		Archiver: &archiver.Archiver{Store: f.Store, WaitPeriod: "1h", Now: time.Now}, Timeout: time.Minute, IncludeSourceIndices: true,
	}
	reader.Identity = identity.NewGuard(reader.Config, f.Store, reader.Source)
	report := reader.ReadReport(f.t.Context())
	report.Problems = slices.DeleteFunc(report.Problems, func(problem status.Problem) bool { return problem.Kind == status.ProblemImportStopped })
	return report
}

func (f *fixture) requireProblems(expected ...status.ProblemKind) {
	f.t.Helper()
	problems := f.readStatus().Problems
	var kinds []status.ProblemKind
	for _, problem := range problems {
		kinds = append(kinds, problem.Kind)
	}
	require.ElementsMatch(f.t, expected, slices.Compact(kinds), "%v", problems)
}

// importOneBatch imports the first batch of a partition as a continuous import does, with a new source.
func (f *fixture) importOneBatch(partition int) error {
	f.restart()
	input := model.FetchInput{Source: model.SourceID{Partition: partition}, SourceOptions: model.SourceOptions{Follow: true}}
	fetched, err := f.NewImportSource().Fetch(f.t.Context(), newRequest(input))
	if err != nil || fetched.Metadata().Empty {
		return err
	}
	return processBatch(f.t.Context(), fetched, &model.Counts{})
}

// newDailyVariables returns two records for each of dayCount days, in one index per day.
func newDailyVariables(version string, dayCount int64) []zeebesim.Record {
	records := newVariablesUpTo(2 * dayCount)
	for i := range records {
		records[i].Timestamp += int64(i/2) * day
	}
	if version == "8.1.0" {
		return withoutSequences(records)
	}
	return records
}

func forEachVersion(t *testing.T, test func(f *fixture, version string)) {
	t.Parallel()
	for name, version := range versions {
		t.Run(name, func(t *testing.T) { test(newFixture(t), version) })
	}
}

func TestImport_ClosedIndexIsReadAfterReopening(t *testing.T) {
	forEachVersion(t, func(f *fixture, version string) {
		records := newDailyVariables(version, 3)
		f.exportRecords(records...)
		oldest := f.exporter.IndexName(records[0])
		f.send(esapi.IndicesCloseRequest{Index: []string{oldest}})
		f.importAll()
		f.requireProblems(status.ProblemSourceUnavailable)
		assert.Contains(f.t, f.readStatus().SourceIndices, zeebe.IndexUsage{Name: oldest, Needed: true})

		f.send(esapi.IndicesOpenRequest{Index: []string{oldest}})
		f.requireProblems(status.ProblemSourceUnavailable)
		assert.Contains(f.t, f.readStatus().SourceIndices, zeebe.IndexUsage{Name: oldest, Needed: true})
		assert.EqualValues(f.t, 2, f.importAll().Records)
		f.requireVariables(records...)
		f.requireProblems()
		assert.Contains(f.t, f.readStatus().SourceIndices, zeebe.IndexUsage{Name: oldest, Needed: false})
	})
}

func TestImport_IdleImportFindsVeryLateRecord(t *testing.T) {
	forEachVersion(t, func(f *fixture, version string) {
		records := newDailyVariables(version, 5)
		f.exportRecords(records[1:]...)
		f.importAll()
		f.Source.Now = func() time.Time { return time.Now().Add(30 * 24 * time.Hour) }
		f.proxy.SetHook(faultproxy.ApplyToFirst(1, "_msearch", faultproxy.Action{After: func(*faultproxy.Response) { f.exportRecords(records[0]) }}))
		input := model.FetchInput{Source: model.SourceID{Partition: partition}, SourceOptions: model.SourceOptions{Follow: true}, Wait: true}
		fetched, err := f.NewImportSource().Fetch(f.t.Context(), newRequest(input))
		require.NoError(f.t, err)
		require.NoError(f.t, processBatch(f.t.Context(), fetched, &model.Counts{}))
		f.requireVariables(records...)
		f.requireProblems()
	})
}

func TestImport_IndexDeletedBeforeItIsReadIsGap(t *testing.T) {
	forEachVersion(t, func(f *fixture, version string) {
		records := newDailyVariables(version, 3)
		f.exportRecords(records...)
		oldest := f.exporter.IndexName(records[0])
		f.proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
			if strings.HasSuffix(request.Path, "/_search") && bytes.Contains(request.Body, []byte("position")) {
				f.proxy.SetHook(nil)
				f.deleteIndex(oldest)
			}
			return faultproxy.Pass()
		})
		f.importAll()
		f.requireProblems(status.ProblemGap)
		assert.Contains(f.t, f.readStatus().Problems[0].Message, "2 unread records of stream 9-variable disappeared from "+oldest)

		losses, err := f.AcknowledgeGaps(f.t.Context())
		require.NoError(f.t, err)
		assert.Len(f.t, losses, 1)
		f.importAll()
		f.requireProblems()

		f.exportRecords(records[:2]...)
		f.importAll()
		f.requireVariables(records...)
		f.requireProblems()
	})
}

func TestImport_AbsentRecordsAreNoBrokerConflict(t *testing.T) {
	f := newFixture(t)
	records := newDailyVariables("8.7.0", 2)
	f.exportRecords(records...)
	f.importAll()
	newest := f.exporter.IndexName(records[3])
	f.send(esapi.DeleteRequest{Index: newest, DocumentID: "9-40", Routing: []string{"9"}, Refresh: "true"})
	f.importAll()
	f.requireProblems()

	f.send(esapi.IndicesCloseRequest{Index: []string{newest}})
	f.importAll()
	f.requireProblems(status.ProblemSourceUnavailable)
	f.deleteIndex(newest)
	f.importAll()
	f.requireProblems()
}

func TestImport_UnassignedShardIsSourceUnavailable(t *testing.T) {
	f := newFixture(t)
	f.exportRecords(newVariable(1))
	body := fmt.Sprintf(`{"settings":{"index.routing.allocation.require._name":"absent"},"aliases":{%q:{}}}`, f.Source.Alias(record.Variable))
	f.send(esapi.IndicesCreateRequest{Index: f.Source.Prefix + "_variable_8.7.0_2020-01-01", Body: strings.NewReader(body), WaitForActiveShards: "0"})
	_, err := f.importPartition(partition)
	require.ErrorContains(t, err, "2020-01-01 is unavailable")
	f.requireProblems(status.ProblemSourceUnavailable)
}

func TestImport_CursorWithoutCountsRereadsTheSource(t *testing.T) {
	forEachVersion(t, func(f *fixture, version string) {
		records := newDailyVariables(version, 3)
		f.exportRecords(records[2:]...)
		f.importAll()
		require.NoError(f.t, f.Store.Cursors.Update(f.t.Context(), partition, func(cursors []zeebe.Cursor) {
			for i := range cursors {
				cursors[i].Consumption = zeebe.Consumption{}
			}
		}))
		f.exportRecords(records[:2]...)
		assert.EqualValues(f.t, 2, f.importAll().Written)
		assert.Zero(f.t, f.importAll().Records)
		f.requireProblems()
	})
}

// newRewoundBroker returns a broker that ran the first requests of original's seed, and continues at the time given.
func (f *fixture) newRewoundBroker(options zeebesim.Options, keptInstances int, continueAt time.Time) *zeebesim.Broker {
	broker := f.newBroker(options)
	broker.StartInstances(keptInstances)
	broker.AdvanceClock(continueAt)
	return broker
}

func TestImport_ChangedBrokerStallsUntilOperatorActs(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keptInstances    int
		downtime         time.Duration
		deleteOldIndices bool
	}{
		"recreated":                  {0, time.Minute, false},
		"restored":                   {3, time.Minute, false},
		"restored on the next day":   {3, 24 * time.Hour, false},
		"recreated after retention":  {0, time.Minute, true},
		"restored with empty source": {3, time.Minute, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			options := zeebesim.Options{Seed: 7}
			original := f.newBroker(options)
			records := slices.Concat(original.StartInstances(3), original.StartInstances(6))
			records[len(records)/2].Timestamp += time.Hour.Milliseconds()
			f.exportRecords(records...)
			f.importAll()
			before := f.readAllDocuments()
			if c.deleteOldIndices {
				f.deleteSourceIndices()
			}
			changed := f.newRewoundBroker(options, c.keptInstances, original.Now().Add(c.downtime))
			f.exportRecords(changed.StartInstances(1)...)
			f.requireProblems(status.ProblemBrokerRecreated)
			_, err := f.importPartition(1)
			require.ErrorContains(t, err, "tidemark.importer.since")

			// The new log overtakes the cursors, and then retention removes all evidence.
			f.exportRecords(changed.StartInstances(12)...)
			f.deleteSourceIndices()
			f.exportRecords(changed.StartInstances(1)...)
			_, err = f.importPartition(1)
			require.ErrorAs(t, err, new(model.NonRetryableError))
			_, err = runUntilCaughtUp(t.Context(), f.NewVerifySource(), 1, model.SourceOptions{Repair: true})
			require.ErrorContains(t, err, "recreated or restored")
			f.requireProblems(status.ProblemBrokerRecreated)
			assert.Equal(t, before, f.readAllDocuments())

			f.deleteSourceIndices()
			f.exportRecords(original.StartInstances(1)...)
			evidence, err := f.AcknowledgeConflicts(t.Context())
			require.NoError(t, err)
			assert.Len(t, evidence, 1)
			assert.Positive(t, f.importAll().Written)
			f.requireProblems()
		})
	}
}

func (f *fixture) deleteSourceIndices() {
	inventory, err := f.Source.TakeInventory(f.t.Context(), nil)
	require.NoError(f.t, err)
	for _, index := range inventory.All() {
		f.deleteIndex(index.Name)
	}
}

func TestImport_SourceWithTwoBrokersRequiresSince(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		downtime time.Duration
		// expiredInstances of the old broker are no longer in the source.
		expiredInstances int
	}{"same day": {time.Minute, 0}, "next day": {24 * time.Hour, 0}, "no shared position": {24 * time.Hour, 10}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			previous := f.newBroker(zeebesim.Options{Seed: 8})
			previous.StartInstances(c.expiredInstances)
			f.exportRecords(previous.StartInstances(12)...)
			start := previous.Now().Add(c.downtime)
			current := f.newBroker(zeebesim.Options{Seed: 9, Start: start})
			f.exportRecords(current.StartInstances(4)...)
			_, err := f.importPartition(1)
			require.ErrorContains(t, err, "tidemark.importer.since")
			f.requireProblems(status.ProblemBrokerRecreated)

			f.Source.Since = start
			f.restart()
			f.importAll()
			f.requireImported(current)
			f.requireProblems()
		})
	}
}

// faultySource exports a broker's records and applies random faults to the source's indices.
type faultySource struct {
	*fixture
	random  *rand.Rand
	options zeebesim.Options
	broker  *zeebesim.Broker
	// requests replay the broker's history for a rewind.
	requests []func(*zeebesim.Broker) []zeebesim.Record
	delayed  []zeebesim.Record
	// aliases holds the alias of each existing index, and undo the request that ends its fault.
	aliases map[string]string
	undo    map[string]esapi.Request
	// isDamaged is set once records may be unrecoverable.
	isDamaged bool
}

func (s *faultySource) export(records []zeebesim.Record) {
	for _, exported := range records {
		index := s.exporter.IndexName(exported)
		s.endFault(index)
		s.aliases[index] = s.exporter.AliasName(exported.ValueType)
	}
	require.NoError(s.t, s.exporter.Export(s.t.Context(), records))
	require.NoError(s.t, s.exporter.Refresh(s.t.Context()))
}

func (s *faultySource) endFault(index string) {
	if request := s.undo[index]; request != nil {
		s.send(request)
		delete(s.undo, index)
	}
}

// runBroker returns the records of some requests. It omits those of the types that Tidemark does not read.
func (s *faultySource) runBroker(advance time.Duration) []zeebesim.Record {
	at, requestCount := s.broker.Now().Add(advance), s.random.IntN(4)
	request := func(broker *zeebesim.Broker) []zeebesim.Record {
		broker.AdvanceClock(at)
		return slices.Concat(broker.StartInstances(2), broker.AdvanceInstances(requestCount))
	}
	s.requests = append(s.requests, request)
	return slices.DeleteFunc(request(s.broker), func(exported zeebesim.Record) bool {
		return !slices.ContainsFunc(record.ValueTypes, func(valueType record.ValueType) bool {
			return s.Source.Alias(valueType) == s.exporter.AliasName(exported.ValueType)
		})
	})
}

// importSome ignores a broker conflict, which the final report must show.
func (s *faultySource) importSome(untilCaughtUp bool) {
	err := s.importOneBatch(1)
	if err == nil && untilCaughtUp {
		_, err = s.importPartition(1)
	}
	if !s.isDamaged || !errors.As(err, new(model.NonRetryableError)) {
		require.NoError(s.t, err)
	}
}

// applyFault applies one fault. Before records can vanish the import has counted them, since nothing can tell that
// a record existed which was never visible to it.
func (s *faultySource) applyFault(fault string) {
	indices := slices.Sorted(maps.Keys(s.aliases))
	index := indices[s.random.IntN(len(indices))]
	s.t.Logf("%s %s", fault, index)
	s.endFault(index)
	switch fault {
	case "delay":
		s.export(slices.DeleteFunc(s.runBroker(time.Second), func(exported zeebesim.Record) bool {
			isDelayed := s.random.IntN(3) == 0
			if isDelayed {
				s.delayed = append(s.delayed, exported)
			}
			return isDelayed
		}))
	case "close":
		s.send(esapi.IndicesCloseRequest{Index: []string{index}})
		s.undo[index] = esapi.IndicesOpenRequest{Index: []string{index}}
	case "hide":
		s.countWithoutReading()
		s.send(esapi.IndicesDeleteAliasRequest{Index: []string{index}, Name: []string{s.aliases[index]}})
		s.undo[index] = esapi.IndicesPutAliasRequest{Index: []string{index}, Name: s.aliases[index]}
	case "delete":
		s.countWithoutReading()
		s.deleteIndex(index)
		delete(s.aliases, index)
		s.isDamaged = true
	case "retention":
		s.importSome(true)
		for _, usage := range s.readStatus().SourceIndices {
			if !usage.Needed {
				s.deleteIndex(usage.Name)
				delete(s.aliases, usage.Name)
			}
		}
	case "rewind":
		now := s.broker.Now()
		s.requests, s.broker, s.delayed = s.requests[:s.random.IntN(len(s.requests))], s.newBroker(s.options), nil
		for _, request := range s.requests {
			request(s.broker)
		}
		s.broker.AdvanceClock(now)
		s.importSome(false)
		s.export(s.runBroker(time.Minute))
		s.isDamaged = true
	}
}

// countWithoutReading saves the cursors as a batch does that has counted the source, but not reached these records.
func (s *faultySource) countWithoutReading() {
	inventory, err := s.Source.TakeInventory(s.t.Context(), nil)
	require.NoError(s.t, err)
	require.NoError(s.t, s.Store.Cursors.Update(s.t.Context(), 1, func(cursors []zeebe.Cursor) {
		reconciled := zeebe.CloneCursors(cursors)
		if s.Source.Reconcile(s.t.Context(), reconciled, inventory) == nil {
			copy(cursors, reconciled)
		} else {
			s.importSome(false)
		}
	}))
}

var seedCount = flag.Uint64("seeds", 6, "the number of seeds of TestImport_RandomSourceFaults")

// Once the source is still, the documents equal the reference model's or the report has a problem. If no record was
// destroyed and every fault has ended, they equal it and there is no problem.
func TestImport_RandomSourceFaults(t *testing.T) {
	t.Parallel()
	faultSets := [][]string{{"retention"}, {"delay", "close", "hide", "retention"}, {"delay", "close", "hide", "delete", "rewind"}}
	for seed := range *seedCount {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &faultySource{fixture: newFixture(t), random: rand.New(rand.NewPCG(seed, 0)), aliases: map[string]string{}, undo: map[string]esapi.Request{}}
			s.options = zeebesim.Options{Seed: seed, Version: []string{"8.7.0", "8.1.0"}[seed%2]}
			s.broker = s.newBroker(s.options)
			faults := faultSets[min(seed/2%4, 2)]
			for range 5 {
				s.export(s.runBroker([]time.Duration{time.Second, time.Second, 24 * time.Hour}[s.random.IntN(3)]))
				s.applyFault(faults[s.random.IntN(len(faults))])
				if s.random.IntN(2) == 0 {
					s.importSome(s.random.IntN(2) == 0)
				}
			}
			s.export(s.delayed)
			check := func() (problems []status.Problem) {
				s.importSome(true)
				// The simulator's old timestamps make deleted indices look like an exporter that omits records.
				problems = slices.DeleteFunc(s.readStatus().Problems, func(p status.Problem) bool { return s.isDamaged && p.Kind == status.ProblemExporter })
				if len(problems) == 0 {
					s.requireImported(s.broker)
				}
				return problems
			}
			check()
			for index := range s.undo {
				s.endFault(index)
			}
			if problems := check(); !s.isDamaged {
				assert.Empty(t, problems)
			}
		})
	}
}
