package identity

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/model"
)

// reportedJobs omits the jobs that every node serves, because a node needs only the settings of its enabled modules.
var reportedJobs = []model.Job{model.JobImport, model.JobArchive, model.JobSync, model.JobOperations}

// DescribeMismatches returns a message for each running process whose settings are not the expected ones, and one for
// this process if its enabled modules' settings differ from the recorded ones.
func (g *Guard) DescribeMismatches(ctx context.Context) (messages []string, err error) {
	loaded, err := g.loadState(ctx)
	if err != nil {
		return nil, err
	}
	now, isRegistered := g.Now(), false
	for _, registered := range loaded.Processes {
		var mismatch Mismatch
		for _, job := range reportedJobs {
			if !registered.isServing(job, now) {
				continue
			}
			isRegistered = isRegistered || registered.ID == g.ProcessID
			for _, difference := range loaded.compareProcess(g.settings, registered, job, now) {
				if !slices.ContainsFunc(mismatch, func(listed Difference) bool { return listed.Key == difference.Key }) {
					mismatch = append(mismatch, difference)
				}
			}
		}
		if mismatch != nil {
			messages = append(messages, fmt.Sprintf("in the process %s, %s", formatProcessID(registered.ID), mismatch))
		}
	}
	values := g.selectRecordedValues(g.listEnabledJobs()...)
	if mismatch := compareValues(slices.Sorted(maps.Keys(values)), values, loaded.Settings, ""); mismatch != nil && !isRegistered {
		messages = append(messages, fmt.Sprintf("in this process, %s", mismatch))
	}
	return messages, nil
}

// DescribeOtherTarget returns a message if one of pollerIDs, the pollers of the installation's workflow task queue,
// writes to another cluster. A process with another URL uses the same cluster if it is registered there.
func (g *Guard) DescribeOtherTarget(ctx context.Context, pollerIDs []string) (message string, err error) {
	pollerIDs = slices.DeleteFunc(slices.Clone(pollerIDs), func(id string) bool {
		// Releases before format 2 have no digest in their IDs.
		return !strings.Contains(id, "@sha256:") || strings.HasSuffix(id, "@"+g.config.ComputeTargetDigest())
	})
	if len(pollerIDs) == 0 {
		return "", nil
	}
	loaded, err := g.loadState(ctx)
	if err != nil {
		return "", err
	}
	for _, id := range pollerIDs {
		if !slices.ContainsFunc(loaded.Processes, func(p process) bool { return p.ID == id }) {
			return fmt.Sprintf("the process %s serves the task queue %s for a cluster other than %s: correct camunda.tasklist.elasticsearch.url, "+
				"or give each cluster its own tidemark.indexPrefix, tidemark.temporal.namespace or tidemark.dataDir",
				formatProcessID(id), g.store.Prefix, g.config.Target.URL), nil
		}
	}
	return "", nil
}
