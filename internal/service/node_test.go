package service

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/model"
)

func TestListEnabledJobs_EveryModuleCombination(t *testing.T) {
	for bits := range 8 {
		importer, archiver, webapp := bits&1 > 0, bits&2 > 0, bits&4 > 0
		settings := &config.Config{ImporterEnabled: importer, ArchiverEnabled: archiver, WebappEnabled: webapp}
		for job, expected := range map[model.Job]bool{
			model.JobMigrate: true, model.JobImport: importer, model.JobVerify: importer, model.JobRetry: importer,
			model.JobArchive: archiver, model.JobOperations: webapp, model.JobSync: false,
		} {
			assert.Equal(t, expected, slices.Contains(ListEnabledJobs(settings), job), "%s with modules %03b", job, bits)
		}
		for job, expected := range map[model.Job]bool{model.JobArchive: archiver, model.JobVerify: importer, model.JobSync: false} {
			_, isScheduled := jobs.ListSchedules(settings)[job]
			assert.Equal(t, expected, isScheduled, "Schedule of %s with modules %03b", job, bits)
		}
	}
}
