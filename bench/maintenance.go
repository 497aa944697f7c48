package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// The instances of the maintenance scenario end on about maintenanceDayCount days from maintenanceStart.
const maintenanceDayCount = 10

var maintenanceStart = time.Date(2024, time.June, 3, 0, 0, 0, 0, time.UTC)

// maintenanceFixture is an installation whose history is archived.
type maintenanceFixture struct {
	installation
	source      backlog
	store       *store.Store
	temporalEnv string
	table       *sizeTable
}

func benchMaintenance(h *harness) {
	table := &sizeTable{columns: []any{"Command"}}
	temporalEnv := temporalVariable + h.startTemporal(false)
	for _, divisor := range []int{100, 4} {
		h.withScope(func() {
			f := h.newMaintenanceFixture(h.scaleSize(defaultInstanceCount/divisor), temporalEnv, table)
			table.columns = append(table.columns, fmt.Sprint(f.source.recordCount, " records"))
			for _, group := range []struct {
				name    string
				measure func()
			}{
				{"config, verify", f.measureReadOnlyCommands}, {"migrate --from", f.measureRebuild}, {"upgrade", f.measureUpgrade},
				{"rejected dismiss, erase", f.measureDismissal}, {"erase", f.measureErasures}, {"acknowledge", f.measureAcknowledgements},
			} {
				if h.includesRow(group.name) {
					group.measure()
				}
			}
		})
	}
	table.print()
}

func (h *harness) newMaintenanceFixture(instanceCount int, temporalEnv string, table *sizeTable) maintenanceFixture {
	const requestsPerInstance = 3
	source := h.exportBacklog(zeebesim.Options{
		Seed: 41, Partitions: listPartitions(5), Incidents: true, Start: maintenanceStart,
		RequestInterval: maintenanceDayCount * 24 * time.Hour / time.Duration(requestsPerInstance*instanceCount),
	}, instanceCount)
	f := maintenanceFixture{installation: h.newInstallation(source.prefix, temporalEnv), source: source, temporalEnv: temporalEnv, table: table}
	f.store = store.New(h.client, store.Options{Prefix: f.prefix})
	f.runCommand("import")
	f.runCommand("archive")
	h.waitForMerges(f.prefix)
	return f
}

// measureRepeatedly adds the median duration of the command with arguments to the row name.
func (f maintenanceFixture) measureRepeatedly(name string, arguments ...string) {
	f.table.addDuration(name, f.harness.runAlternating(func() measurement { return f.runCommand(arguments...) })[0].duration)
}

// measureOnce is for a command that cannot be repeated, or that mostly waits for a fixed time.
func (f maintenanceFixture) measureOnce(name string, arguments ...string) {
	f.table.addDuration(name+", one run", f.runCommand(arguments...).duration)
}

func (f maintenanceFixture) measureReadOnlyCommands() {
	since := maintenanceStart.AddDate(0, 0, maintenanceDayCount-2).Format(time.DateOnly)
	for _, command := range []string{"config check", "config show", "verify --partition 2", "verify --since " + since} {
		f.measureRepeatedly("`"+command+"`", strings.Fields(command)...)
	}
}

// measureTwoSteps adds the median durations of two consecutive steps, which run returns, to two rows.
func (f maintenanceFixture) measureTwoSteps(firstName, secondName string, run func() (first, second measurement)) {
	var secondDurations []time.Duration
	results := f.harness.runAlternating(func() measurement {
		first, second := run()
		secondDurations = append(secondDurations, second.duration)
		return first
	})
	f.table.addDuration(firstName, results[0].duration)
	f.table.addDuration(secondName, computePercentile(secondDurations[f.harness.warmUpCount:], 50))
}

func (f maintenanceFixture) measureRebuild() {
	h := f.harness
	f.measureTwoSteps("`migrate --from` a Tidemark prefix", "Its second run", func() (first, second measurement) {
		rebuilt := h.newInstallation(f.source.prefix, f.temporalEnv)
		first = rebuilt.runCommand("migrate", "--from", f.prefix)
		checkCount("copied", h.countDocuments(rebuilt.prefix+"-archive"), h.countDocuments(f.store.Aliases.Archive()))
		return first, rebuilt.runCommand("migrate", "--from", f.prefix)
	})
}

// measureUpgrade upgrades an installation that harness.compareBinary has written in format 1, if that is set.
func (f maintenanceFixture) measureUpgrade() {
	h := f.harness
	if h.compareBinary == "" {
		return
	}
	f.measureTwoSteps("The upgrade from format 1: `run`, until the schema is current", "Then, until the backfill has ended", func() (first, second measurement) {
		upgraded := h.newInstallation(f.source.prefix, f.temporalEnv)
		released := upgraded
		released.binary = h.compareBinary
		released.runCommand("import")
		target := store.New(h.client, store.Options{Prefix: upgraded.prefix})
		first = measureTime(func() {
			upgraded.startService("run")
			h.waitUntil(func() bool { return must(target.Schema.Plan(h.ctx)).IsCurrent() })
		})
		second = measureTime(func() {
			upgraded.runCommand("import")
			h.waitUntil(func() bool { return !must(target.State.LoadBackfill(h.ctx)).IsPending })
		})
		checkCount("backfilled", h.countDocuments(upgraded.prefix+"-flownode-instance"), h.countDocuments(f.store.Aliases.ForKind(projection.KindFlowNode)))
		return first, second
	})
}

// measureDismissal stores one rejection for every hundred records. The erasures have to read the remaining ones.
func (f maintenanceFixture) measureDismissal() {
	h := f.harness
	rejections := make([]store.Rejection, f.source.recordCount/100+h.warmUpCount+h.runCount)
	for i := range rejections {
		rejections[i] = store.Rejection{
			Job: model.JobImport, Partition: 1, Type: record.Variable, SourceID: "1-" + strconv.Itoa(i), Reason: "the record has no scopeKey",
			Record: fmt.Sprintf(`{"value":{"processInstanceKey":%d,"name":"request","value":"1"}}`, i+1),
		}
	}
	checkError(f.store.Rejections.Add(h.ctx, rejections))
	f.table.addDuration("`rejected dismiss`", h.runAlternating(func() measurement {
		id := rejections[0].Key()
		rejections = rejections[1:]
		return f.runCommand("rejected", "dismiss", id)
	})[0].duration)
}

func (f maintenanceFixture) measureErasures() {
	h := f.harness
	// The value of this variable identifies one instance.
	search := elastic.Search{Indices: []string{f.store.Aliases.ForKind(projection.KindVariable)}, Query: elastic.Term("name", "request"), Size: 1}
	findVariable := func() (variable projection.Variable) {
		checkError(jsoncodec.Unmarshal(must(h.client.Search(h.ctx, search)).Hits.Hits[0].Source, &variable))
		return variable
	}
	instanceID := findVariable().ProcessInstanceID
	f.measureRepeatedly("`erase --instance --dry-run`", "erase", "--instance", instanceID, "--dry-run")
	f.measureOnce("`erase --instance`", "erase", "--instance", instanceID)
	condition := "request=" + findVariable().FullText()
	f.measureRepeatedly("`erase --variable --dry-run`", "erase", "--variable", condition, "--dry-run")
	f.measureOnce("`erase --variable`", "erase", "--variable", condition)
	f.measureRepeatedly("`erase --resume`, with none pending", "erase", "--resume")
	f.measureOnce("`erase --release`", "erase", "--release", instanceID)
}

func (f maintenanceFixture) measureAcknowledgements() {
	h := f.harness
	for _, kind := range []string{"gap", "broker-recreated"} {
		f.measureRepeatedly("`acknowledge "+kind+"`, without that problem", "acknowledge", kind)
	}
	datedIndices := slices.Sorted(maps.Keys(must(f.store.Indices.List(h.ctx, f.prefix+"-*_*"))))
	checkError(h.client.Do(h.ctx, esapi.IndicesDeleteRequest{Index: datedIndices[:1]}, nil))
	f.measureOnce("`acknowledge data-missing`", "acknowledge", "data-missing")
	f.env = append(slices.Clip(f.env), "TIDEMARK_VARIABLES_EXCLUDE=amount")
	f.measureOnce("`acknowledge settings-mismatch`", "acknowledge", "settings-mismatch")
	f.measureOnce("`erase --excluded-variables`", "erase", "--excluded-variables")
}
