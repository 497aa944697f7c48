package apiv1

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/memory"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

func TestFindTasks_ScopesAndAccess(t *testing.T) {
	f := newFixture(t, memory.DefaultLimits.RequestBytes)
	// Instance 100 has the subprocess 110. It contains the task 2 and the subprocess 120, which contains the task 3.
	for scopeKey, parentID := range map[int]string{110: "100", 120: "110"} {
		f.pending.Add(&projection.FlowNode{Header: newHeader(projection.KindFlowNode, scopeKey, "100"), ParentFlowNodeID: parentID}, true)
	}
	f.addTask(1, "100", "100")
	f.addTask(2, "100", "110")
	f.addTask(3, "100", "120")
	f.addTask(4, "100", "100").SetCandidates(nil, []string{"legal"})
	f.addTask(5, "100", "100").State = projection.StateCompleted
	f.addTask(6, "100", "100").State = projection.StateCanceled
	addVariable := func(scopeID, name, value string) {
		variable := &projection.Variable{Header: newHeader(projection.KindVariable, 0, "100"), ScopeFlowNodeID: scopeID, Name: name}
		variable.ID, variable.VariableValue = scopeID+"-"+name, projection.Projector{}.NewVariableValue(value)
		variable.IndexLeaves()
		f.pending.Add(variable, true)
	}
	addVariable("100", "order", `{"id":9007199254740993}`)
	addVariable("110", "order", `{"id":2}`)
	addVariable("120", "order", `{"id":9007199254740993}`)
	addVariable("110", "carrier", `"rail"`)
	addVariable("4", "secret", "1")
	f.storePending()

	formatCondition := func(name, operator, value string) string {
		return fmt.Sprintf(`{"conditions":[{"name":%q,"operator":%q,"values":[%q]}]}`, name, operator, value)
	}
	for body, expected := range map[string][]string{
		formatCondition("order.id", "$eq", "9007199254740993"): {"3", "1"},
		formatCondition("order.id", "$eq", "9007199254740992"): {},
		formatCondition("order.id", "$lt", "3"):                {"2"},
		formatCondition("carrier", "$like", "*ai*"):            {"3", "2"},
		formatCondition("secret", "$eq", "1"):                  {},
		`{"key":"100"}`:                                        {"6", "5", "3", "2", "1"},
		`{"key":"2"}`:                                          {"2"},
		`{"key":"4"}`:                                          {},
	} {
		var response struct {
			Tasks []struct {
				ID string `json:"id"`
			} `json:"tasks"`
		}
		require.NoError(t, jsoncodec.Unmarshal([]byte(f.requireStatus(http.StatusOK, "POST /internal/tasks/find", body)), &response))
		actual := []string{}
		for _, task := range response.Tasks {
			actual = append(actual, task.ID)
		}
		assert.Equal(t, expected, actual, body)
	}
	for _, body := range []string{
		formatCondition("amount", "$gt", `"high"`), formatCondition("amount", "$near", "1"), `{"conditions":[{"name":"amount","operator":"$gt"}]}`,
	} {
		assert.Contains(t, f.requireStatus(http.StatusBadRequest, "POST /internal/tasks/find", body), "amount")
	}
}
