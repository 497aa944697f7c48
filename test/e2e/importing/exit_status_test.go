package importing

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

func TestCLI_ExitCodesAndMessages(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	unreachable := env.WithEnv()
	proxy := unreachable.StartProxy()
	proxy.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.DropRequest() })
	address := strings.TrimPrefix(proxy.URL, "http://")
	const prefix = "CAMUNDA_TASKLIST_"
	for _, test := range []struct {
		env             *testenv.Environment
		command         string
		exitCode        int
		expectedMessage string
	}{
		{unreachable, "import", 1, proxy.URL},
		{unreachable, "run", 1, proxy.URL},
		{env, "import --temporal " + address, 1, "reach Temporal at " + address},
		{env, "import", 1, "no records behind the aliases " + env.SourcePrefix},
		{env, "pause", 1, "nothing is running"},
		{env.WithEnv(prefix+"ZEEBEELASTICSEARCH_BATCHSIZE", "0"), "import", 2, "BATCHSIZE: must be an integer, 1 or more"},
		{env.WithEnv(prefix+"CLUSTERNODE_NODECOUNT", "2", prefix+"CLUSTERNODE_CURRENTNODEID", "2"), "import", 2, "decrease currentNodeId or increase nodeCount"},
		{env.WithEnv(prefix+"CLUSTERNODE_PARTITIONIDS", "1", "TIDEMARK_TEMPORAL_ADDRESS", ""), "run", 2, "tidemark.temporal.address"},
		{env, "import --elasticsearch " + address, 2, "http://"},
		{env, "import --quickly", 2, "unknown flag"},
		{env, "pause --partition 0", 2, "--partition takes a number from 1"},
		{env, "pause everything", 2, "invalid argument"},
		{env, "rejected", 2, "`list`, `retry` or `dismiss`"},
	} {
		assert.Contains(t, test.env.Run(test.exitCode, strings.Fields(test.command)...).Stderr.String(), test.expectedMessage, test.command)
	}
}

func TestImport_RejectionsAndGapsExitWith3UntilRepaired(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	env.Exporter.Lenient = true
	broker := env.NewBroker(zeebesim.Options{Seed: 6})
	records := broker.StartInstances(5)
	var variableIndexes []int
	for i, record := range records {
		if record.ValueType == "VARIABLE" {
			variableIndexes = append(variableIndexes, i)
		}
	}
	corrupted := slices.Clone(records)
	corrupted[variableIndexes[0]].Value = map[string]string{"scopeKey": "confidential"}
	env.ExportRecords(slices.Delete(corrupted, variableIndexes[2], variableIndexes[2]+1))

	stderr := env.Run(3, "import").Stderr.String()
	assert.Contains(t, stderr, "1 record was rejected")
	assert.Contains(t, stderr, "is missing 1 record")
	assert.NotContains(t, stderr, "confidential")
	assert.Contains(t, env.Run(0, "rejected", "list").Stdout.String(), "1 rejected record,")
	assert.Contains(t, env.Run(0, "rejected", "list", "--json").Stdout.String(), `"aliasName":"variable"`)
	assert.Contains(t, env.Run(3, "rejected", "retry").Stdout.String(), "1 is still rejected")

	env.ExportRecords(records[variableIndexes[0] : variableIndexes[0]+1])
	assert.Contains(t, env.Run(0, "rejected", "retry").Stdout.String(), "1 is stored now")
	assert.Contains(t, env.Run(0, "rejected", "list").Stdout.String(), "0 rejected records")
	env.ExportRecords(records)
	env.Run(0, "import")
	assert.Empty(t, env.DiffDocuments(broker))
}

func TestVerify_FindsAndRepairsDuringImport(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	broker := env.NewBroker(zeebesim.Options{Seed: 7, Partitions: []int{1, 4}})
	env.ExportRecords(broker.StartInstances(10))
	env.StartService("run")
	env.WaitForImport(broker)

	verifyProcess := env.Start("verify")
	for verifyProcess.Stdout.String() == "" && !strings.Contains(verifyProcess.Stderr.String(), "tidemark:") {
		env.ExportRecords(append(broker.StartInstances(1), broker.AdvanceInstances(2)...))
	}
	assert.Equal(t, 0, verifyProcess.Wait(), "concurrent imports must not be reported as differences")
	env.WaitForImport(broker)
	env.Run(0, "import")

	result, err := env.Client.Search(t.Context(), elastic.Search{
		Indices: []string{env.Store.Aliases.ForKind(projection.KindTask)}, Query: elastic.Term("state", "CREATED"), Size: 2,
	})
	require.NoError(t, err)
	deleted, modified := result.Hits.Hits[0], result.Hits.Hits[1]
	_, err = env.Store.Writer.Delete(t.Context(), env.Store.Aliases.Live(), []store.Deletion{{ID: deleted.ID}})
	require.NoError(t, err)
	source := strings.Replace(string(modified.Source), `"flowNodeBpmnId":"`, `"flowNodeBpmnId":"x`, 1)
	_, err = env.Store.Writer.Write(t.Context(), []store.Write{{Alias: env.Store.Aliases.Live(), ID: modified.ID, Source: []byte(source)}}, nil)
	require.NoError(t, err)

	stdout := env.Run(3, "verify").Stdout.String()
	for label, hit := range map[string]elastic.Hit{"missing": deleted, "differs": modified} {
		assert.Contains(t, stdout, label+`  task "`+strings.TrimPrefix(hit.ID, projection.StoredID(projection.KindTask, ""))+`"`)
	}
	assert.Contains(t, stdout, ": 2 documents")
	assert.NotEmpty(t, env.DiffDocuments(broker))
	assert.Contains(t, env.Run(3, "verify", "--repair").Stderr.String(), "have been repaired")
	assert.Empty(t, env.DiffDocuments(broker))
}
