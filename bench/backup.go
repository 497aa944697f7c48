package main

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	osdusim "github.com/tidemark-project/tidemark/internal/demo/simulator/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/layertest"
)

const directExportPageSize = 1000

// backupFixture is an installation with an imported backlog and a layer.
type backupFixture struct {
	installation
	wells                       layer.Layer
	documentCount, featureCount int64
}

func benchBackup(h *harness) {
	temporalEnv := temporalVariable + h.startTemporal(false)
	printHeader("Command", "Documents", "Direct cluster request", "Tidemark", "Ratio", "Peak memory")
	for _, divisor := range []int{100, 1} {
		h.withScope(func() {
			f := h.newBackupFixture(h.scaleSize(defaultInstanceCount/divisor), h.scaleSize(defaultWellCount/divisor), temporalEnv)
			printComparison := func(command string, documentCount int64, measureDirect, measureTidemark func() measurement) {
				if h.includesRow(command) {
					results := h.runAlternating(measureDirect, measureTidemark)
					printRow("`"+command+"`", documentCount, results[0].duration, results[1].duration, formatSpeedup(results[0], results[1]), results[1].formatMemory())
				}
			}
			printComparison("export LAYER", f.featureCount, f.measureDirectExport, f.measureExport)
			// Each run has an empty repository, since a second snapshot copies only what has changed.
			printComparison("backup", f.documentCount, func() measurement { return f.measureDirectBackup(f.createRepository()) }, func() measurement { return f.measureBackup(f.createRepository()) })
			repository := f.createRepository()
			f.measureDirectBackup(repository)
			f.measureBackup(repository)
			restore := esapi.SnapshotRestoreRequest{Repository: repository, Snapshot: "direct", WaitForCompletion: new(true)}
			printComparison("restore", f.documentCount,
				f.wrapRestore(func() measurement { return measureTime(func() { checkError(h.client.Do(h.ctx, restore, nil)) }) }),
				f.wrapRestore(func() measurement { return f.runCommand("restore", "1", "--repository", repository) }))
		})
	}
}

func (h *harness) newBackupFixture(instanceCount, wellCount int, env ...string) backupFixture {
	f := backupFixture{installation: h.newInstallation(h.exportBacklog(newBrokerOptions(), instanceCount).prefix, env...), featureCount: int64(wellCount)}
	f.runCommand("import")
	f.wells = layer.NewRepository(h.client, store.New(h.client, store.Options{Prefix: f.prefix})).Open("wells")
	checkError(layertest.LoadRecords(h.ctx, f.wells, osdusim.GenerateWells(wellCount)...))
	h.waitForMerges(f.prefix)
	f.documentCount = f.countData()
	return f
}

// countData counts the live documents and the features. It excludes job state, which a backup changes.
func (f backupFixture) countData() int64 {
	return f.harness.countDocuments(f.prefix+"-live") + f.harness.countDocuments(f.wells.Alias())
}

// createRepository registers an empty snapshot repository for the scope.
func (f backupFixture) createRepository() string {
	name := f.harness.newIndexPrefix()
	remove := must(testutil.RegisterRepository(f.harness.ctx, f.harness.client, name))
	f.harness.addCleanup(func() { _ = remove() }) // A leftover repository does not affect later runs.
	return name
}

func (f backupFixture) measureBackup(repository string) measurement {
	return f.runCommand("backup", "1", "--repository", repository)
}

// measureDirectBackup takes one snapshot of all the indices.
func (f backupFixture) measureDirectBackup(repository string) measurement {
	body := strings.NewReader(`{"indices":"` + f.prefix + `-*","include_global_state":false}`)
	request := esapi.SnapshotCreateRequest{Repository: repository, Snapshot: "direct", Body: body, WaitForCompletion: new(true)}
	return measureTime(func() { checkError(f.harness.client.Do(f.harness.ctx, request, nil)) })
}

// wrapRestore deletes the indices before a restore, and counts their documents after it.
func (f backupFixture) wrapRestore(restore func() measurement) func() measurement {
	return func() measurement {
		checkError(testutil.DeleteByPrefix(f.harness.ctx, f.harness.client, f.prefix+"-"))
		run := restore()
		checkCount("restored", f.countData(), f.documentCount)
		return run
	}
}

func (f backupFixture) measureExport() measurement {
	command := f.startCommand("export", f.wells.Name)
	run := command.waitForSuccess()
	checkCount("exported", int64(bytes.Count(command.readLog(), []byte(`{"type":"Feature",`))), f.featureCount)
	return run
}

// measureDirectExport requests every feature page by page, without parsing the responses.
func (f backupFixture) measureDirectExport() measurement {
	client := newHTTPClient(1)
	var featureCount int
	run := measureTime(func() {
		// The object ids of a new layer are consecutive.
		for lastObjectID := int64(0); lastObjectID < f.featureCount; lastObjectID += directExportPageSize {
			search := fmt.Sprintf(`{"size":%d,"track_total_hits":false,"sort":"objectId","search_after":[%d]}`, directExportPageSize, lastObjectID)
			featureCount += bytes.Count(fetchBody(client, http.MethodPost, f.harness.clusterURL+"/"+f.wells.Alias()+"/_search", search), []byte(`"_source"`))
		}
	})
	checkCount("read", int64(featureCount), f.featureCount)
	return run
}
