package deployment

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/localserver"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/query"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

const repositoryVariable = "CAMUNDA_TASKLIST_BACKUP_REPOSITORYNAME"

// backupFixture is an installation whose broker keeps producing records.
type backupFixture struct {
	env    *testenv.Environment
	broker *zeebesim.Broker
	// claimedTaskID is a job-based task whose assignee and draft exist only in Tidemark.
	claimedTaskID string
}

// generateLoad starts and finishes instances, and waits for their import.
func (f *backupFixture) generateLoad() {
	f.env.ExportRecords(slices.Concat(f.broker.AdvanceInstances(20), f.broker.StartInstances(8)))
	f.waitForImport()
}

func (f *backupFixture) waitForImport() {
	f.env.WaitUntil(func(c *assert.CollectT) {
		assert.Empty(c, slices.DeleteFunc(f.env.DiffDocuments(f.broker), func(line string) bool { return f.claimedTaskID != "" && strings.Contains(line, f.claimedTaskID) }))
	})
}

func (f *backupFixture) countDocuments(alias string) int64 {
	count, err := f.env.Client.Count(f.env.T.Context(), alias, elastic.MatchAll())
	require.NoError(f.env.T, err)
	return count
}

func (f *backupFixture) runArchive() model.ArchiveResult {
	result, err := f.env.Jobs.RunArchive(f.env.T.Context(), model.ArchiveInput{})
	require.NoError(f.env.T, err)
	return result
}

func (f *backupFixture) assignAndSaveDraft(url string) {
	t, openTasks := f.env.T, f.broker.OpenTasks()
	jobTaskIndex := slices.IndexFunc(openTasks, func(task zeebesim.OpenTask) bool { return !task.Native && !task.Blocked })
	require.NotEqual(t, -1, jobTaskIndex)
	f.claimedTaskID = strconv.FormatInt(openTasks[jobTaskIndex].Key, 10)
	task := url + "/v1/tasks/" + f.claimedTaskID
	requireStatus(t, 200, "PATCH", task+"/assign", `{"assignee":"ann"}`)
	requireStatus(t, 204, "POST", task+"/variables", `{"variables":[{"name":"dropped","value":"1"}]}`)
	requireStatus(t, 204, "POST", task+"/variables", `{"variables":[{"name":"note","value":"\"half done\""}]}`)

	var changes []query.LocalChange
	require.NoError(t, jsoncodec.Unmarshal([]byte(f.env.Run(0, "export", "--local-changes").Stdout.String()), &changes))
	require.Len(t, changes, 1, "the assignees in Zeebe's records are not local changes")
	assert.Equal(t, f.claimedTaskID, changes[0].TaskID)
	assert.Equal(t, &query.Claim{Assignee: new("ann")}, changes[0].Claim)
	assert.Equal(t, &query.DraftSet{Variables: []query.Draft{{Name: "note", Value: `"half done"`}}}, changes[0].Drafts)
}

// createBackupUnderLoad follows Camunda's procedure. It imports more records between snapshots, and attempts an archive run before the last one.
func (f *backupFixture) createBackupUnderLoad(proxy *faultproxy.Proxy, backupsURL string) {
	t, snapshotPaths, proceed := f.env.T, make(chan string, 16), make(chan struct{}, 16)
	defer close(proceed)
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if request.Method == http.MethodPut && strings.HasPrefix(request.Path, "/_snapshot/") {
			snapshotPaths <- request.Path
			<-proceed
		}
		return faultproxy.Pass()
	})
	f.env.StartWorkflow(f.env.Jobs.Prefix.JobID(model.JobArchive), model.WorkflowArchive, model.ArchiveInput{})
	proceed <- struct{}{}
	assert.Contains(t, requireStatus(t, 200, "POST", backupsURL, `{"backupId": 123}`), `{"scheduledSnapshots":["`+f.env.Store.Prefix+`_123_part_1_of_4",`)
	for path := ""; !strings.HasSuffix(path, "_4_of_4"); {
		select {
		case path = <-snapshotPaths:
		case <-time.After(testenv.Timeout):
			require.FailNow(t, "timed out waiting for the next snapshot request")
		}
		if strings.HasSuffix(path, "_1_of_4") {
			continue
		}
		assert.Contains(t, requireStatus(t, 200, "GET", backupsURL+"/123", ""), `"backupId":123,"state":"IN_PROGRESS"`)
		f.generateLoad()
		if strings.HasSuffix(path, "_4_of_4") {
			result := f.runArchive()
			assert.Equal(t, []string{"backup-123"}, result.LockOwners)
			requireStatus(t, 409, "DELETE", backupsURL+"/123", "")
		}
		proceed <- struct{}{}
	}
	f.env.WaitUntil(func(c *assert.CollectT) {
		assert.Contains(c, requireStatus(c, 200, "GET", backupsURL+"/123", ""), `"state":"COMPLETED","failureReason":null`)
		locks, err := archiver.ListLocks(t.Context(), f.env.Store)
		assert.Empty(c, locks)
		assert.NoError(c, err)
	})
}

// The restore uses the same cluster, after the installation's indices are deleted, and a new Temporal server.
func TestBackup_UnderLoadRestoresWithNewTemporal(t *testing.T) {
	t.Parallel()
	f := &backupFixture{env: testenv.New(t)}
	f.env.Env[repositoryVariable] = testutil.CreateSnapshotRepository(t)
	f.broker = f.env.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{1, 2}})
	f.env.ExportRecords(slices.Concat(f.broker.StartInstances(12), f.broker.AdvanceInstances(40)))
	proxy := f.env.StartProxy()
	service := f.env.StartService("run")
	f.waitForImport()
	f.env.Run(0, "import") // Archiving requires the saved cursors.
	require.Positive(t, f.runArchive().Totals.Archived)
	f.generateLoad()
	f.assignAndSaveDraft(service.URL())

	backupsURL := service.ManagementURL() + "/actuator/backups"
	assert.Equal(t, "[]\n", requireStatus(t, 200, "GET", backupsURL, ""))
	f.createBackupUnderLoad(proxy, backupsURL)
	assert.Contains(t, requireStatus(t, 200, "GET", backupsURL, ""), `"snapshotName":"`+f.env.Store.Prefix+`_123_part_4_of_4","state":"SUCCESS"`)
	for _, body := range []string{`{"backupId":123}`, `{"backupId":"123"}`, `{"backupId":1.5}`, `{"backupId":0}`, `{}`, `backupId=1`} {
		requireStatus(t, 400, "POST", backupsURL, body)
	}
	requireStatus(t, 404, "GET", backupsURL+"/12", "")
	assert.Contains(t, requireStatus(t, 403, "DELETE", backupsURL+"/123", "", "X-Forwarded-For", "192.0.2.1"), "tidemark.backup.allowRemote")
	proxy.SetHook(faultproxy.ApplyToFirst(1, "_124_part_1_of_4", faultproxy.Respond(500, `{"error":{"type":"repository_exception","reason":"the bucket does not exist"}}`)))
	status, body := sendRequest(t, "POST", backupsURL, `{"backupId":124}`)
	if status != http.StatusOK { // On a slow machine, the backup fails only after the response.
		assert.Equal(t, http.StatusInternalServerError, status)
		assert.Contains(t, body, "the bucket does not exist")
	}
	assert.ErrorContains(t, f.env.Jobs.WaitForResult(t.Context(), f.env.Jobs.Prefix.BackupWorkflowID(124), nil), "the bucket does not exist")
	archivedBefore := f.countDocuments(f.env.Store.Aliases.Archive())
	require.Zero(t, service.Stop())

	assert.Contains(t, f.env.Run(1, "restore", "123").Stderr.String(), "a restore does not overwrite indices")
	indices, err := f.env.Store.Indices.List(t.Context(), f.env.Store.Prefix+"-*")
	require.NoError(t, err)
	require.NoError(t, f.env.Client.Do(t.Context(), esapi.IndicesDeleteRequest{Index: slices.Collect(maps.Keys(indices))}, nil))
	newTemporal, err := localserver.StartTemporal(t.Context(), localserver.TemporalOptions{CLI: testutil.TemporalCLI(t), Headless: true})
	require.NoError(t, err)
	t.Cleanup(newTemporal.Stop)
	f.env.Env["TIDEMARK_TEMPORAL_ADDRESS"] = newTemporal.Address
	assert.Regexp(t, `\n123 +\S+ +COMPLETED`, f.env.Run(0, "backup", "list").Stdout.String())
	assert.Contains(t, f.env.Run(0, "restore", "123").Stdout.String(), fmt.Sprintf("Restored %d indices", len(indices)))
	assert.Equal(t, archivedBefore, f.countDocuments(f.env.Store.Aliases.Archive()))
	assert.NotEmpty(t, f.env.DiffDocuments(f.broker), "records that were imported after the live index's snapshot must be missing")

	service = f.env.StartService("run")
	f.generateLoad()
	f.env.Run(0, "import")
	assert.Contains(t, f.env.Run(0, "archive").Stdout.String(), "instances of 2 partitions")
	assert.Greater(t, f.countDocuments(f.env.Store.Aliases.Archive()), archivedBefore)
	assert.Contains(t, f.env.Run(0, "verify").Stdout.String(), " 0 documents were missing or differed")
	f.waitForImport()
	assert.Contains(t, requireStatus(t, 200, "GET", service.URL()+"/v1/tasks/"+f.claimedTaskID, ""), `"assignee":"ann"`)
	assert.EqualValues(t, 1, f.countDocuments(f.env.Store.Aliases.ForKind(projection.KindDraftVariable)))

	backupsURL = service.ManagementURL() + "/actuator/backups"
	assert.Contains(t, f.env.Run(0, "backup", "1234").Stdout.String(), "Created backup 1234 ")
	requireStatus(t, 204, "DELETE", backupsURL+"/123", "")
	requireStatus(t, 404, "DELETE", backupsURL+"/123", "")
	assert.Contains(t, requireStatus(t, 200, "GET", backupsURL+"/1234", ""), `"COMPLETED"`)
}

func TestBackup_InvalidArguments(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	assert.Contains(t, env.Run(2, "backup").Stderr.String(), "backup.repositoryName: is required")
	assert.Contains(t, env.Run(2, "restore", "yesterday").Stderr.String(), "positive integer")
	assert.Contains(t, env.Run(1, "restore", "1", "--repository", env.Store.Prefix).Stderr.String(), "there is no snapshot repository named")
	env.Run(2, "export", "wells", "--local-changes")
	assert.Contains(t, env.Run(1, "export", "--local-changes").Stderr.String(), "check tidemark.indexPrefix")
}
