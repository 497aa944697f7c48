package main

import (
	"fmt"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"golang.org/x/sync/errgroup"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

const (
	historyDayCount, historyInstancesPerDay = 365, 20
	// historyPartition is not in the backlog, whose keys would otherwise be those of archived instances.
	historyPartition = 4
	// The cluster combines the metadata updates of concurrent index creations.
	maxConcurrentCreations = 8
)

// backlogDay is the day on which all instances of the backlog end. The history ends on the day before.
var backlogDay = time.Date(2024, 3, 28, 0, 0, 0, 0, time.UTC)

func benchHistory(h *harness) {
	temporalEnv, options := temporalVariable+h.startTemporal(false), newBrokerOptions()
	options.Start = backlogDay.Add(8 * time.Hour)
	source := h.exportBacklog(options, h.scaleSize(defaultInstanceCount/2))
	withoutHistory, withHistory := h.newInstallation(source.prefix, temporalEnv), h.newInstallation(source.prefix, temporalEnv)
	withoutHistory.storeHistory(0)
	withHistory.storeHistory(h.scaleSize(historyDayCount))

	printHeader("Work", "No dated indices", fmt.Sprintf("%d dated indices", h.scaleSize(historyDayCount)), "Change")
	printComparison := func(title string, results []measurement) {
		printRow(title, results[0].duration, results[1].duration, fmt.Sprintf("%+.0f%%", 100*(results[1].duration.Seconds()/results[0].duration.Seconds()-1)))
	}
	results := h.runAlternating(withoutHistory.measureReimport, withHistory.measureReimport,
		func() measurement { return h.measureArchive(withoutHistory) }, func() measurement { return h.measureArchive(withHistory) })
	printComparison(fmt.Sprintf("Import of %d records", source.recordCount), results[:2])
	printComparison("Archive", results[2:])

	serviceURLs := []string{withoutHistory.serveOpenTasks(), withHistory.serveOpenTasks()}
	for _, search := range []struct{ title, path, body string }{
		{"Open tasks, API v1, p95", "/v1/tasks/search", `{"state":"CREATED"}`},
		{"Open tasks, API v2, p95", "/v2/user-tasks/search", `{"filter":{"state":"CREATED"},"page":{"limit":50}}`},
	} {
		var candidates []func() measurement
		for _, url := range serviceURLs {
			candidates = append(candidates, func() measurement {
				return measurement{duration: computePercentile(h.measurePosts(url+search.path, func() string { return search.body }, 0, 1), 95)}
			})
		}
		printComparison(search.title, h.runAlternating(candidates...))
	}
}

func (i installation) openStore() *store.Store {
	return store.New(i.harness.client, store.Options{Prefix: i.prefix})
}

// storeHistory creates the installation, with a dated index for each of the dayCount days before backlogDay.
func (i installation) storeHistory(dayCount int) {
	h, target := i.harness, i.openStore()
	checkError(target.Schema.Migrate(h.ctx))
	firstDay := backlogDay.AddDate(0, 0, -dayCount)
	broker := must(zeebesim.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{historyPartition}, Start: firstDay, NoHistory: true}))
	var writers errgroup.Group
	writers.SetLimit(maxConcurrentCreations)
	for day := firstDay; day.Before(backlogDay); day = day.AddDate(0, 0, 1) {
		broker.AdvanceClock(day.Add(23 * time.Hour))
		index, alias := target.Indices.DefineArchive(day), target.Aliases.ForArchiveDay(day)
		writes := projectInstances(broker, historyInstancesPerDay, alias)
		index.LatestEnd = broker.Now()
		writers.Go(func() error {
			if err := target.Indices.Ensure(h.ctx, index); err != nil {
				return err
			}
			_, err := target.Writer.Write(h.ctx, writes, nil)
			return err
		})
	}
	checkError(writers.Wait())
	checkError(target.Refresh(h.ctx))
	h.waitForMerges(i.prefix)
}

// projectInstances runs instanceCount instances to their end, and returns the writes of their documents to alias.
func projectInstances(broker *zeebesim.Broker, instanceCount int, alias string) (writes []store.Write) {
	var documentSet projection.DocumentSet
	for records := range broker.StreamInstances(instanceCount) {
		projectRecords(&documentSet, records)
	}
	for _, entry := range documentSet.Entries {
		if entry.Head().ProcessInstanceID != "" {
			writes = append(writes, store.Write{Alias: alias, ID: entry.Head().StoredID(), Source: must(projection.Encode(entry.Document))})
		}
	}
	return writes
}

// removeBacklog deletes the imported backlog and the cursors, and keeps the history, which is too expensive to create for each run.
func (i installation) removeBacklog() {
	h, target := i.harness, i.openStore()
	checkError(target.Indices.Delete(h.ctx, target.Indices.DefineArchive(backlogDay).Name))
	for name := range must(target.Indices.List(h.ctx, target.Aliases.Live())) {
		checkError(h.client.Do(h.ctx, esapi.IndicesDeleteRequest{Index: []string{name}}, nil))
	}
	i.runCommand("acknowledge", "data-missing")
}

func (i installation) measureReimport() measurement {
	i.removeBacklog()
	return i.runCommand("import")
}

// serveOpenTasks replaces the backlog with open tasks, starts a service, and returns its URL.
func (i installation) serveOpenTasks() string {
	i.removeBacklog()
	i.storeOpenTasks(i.harness.scaleSize(openTaskCount / 10))
	i.env = append([]string{"CAMUNDA_TASKLIST_IMPORTERENABLED=false"}, i.env...)
	return i.startService("run").findURL()
}
