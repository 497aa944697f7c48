package query

import (
	"bytes"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
)

// newReaderWithoutScripts returns a reader of target whose cluster responds as with script.allowed_types: none.
func newReaderWithoutScripts(t *testing.T, target *store.Store) *Reader {
	client, proxy := testutil.NewProxiedClient(t)
	proxy.SetHook(func(request faultproxy.Request) faultproxy.Action {
		if !bytes.Contains(request.Body, []byte(`script"`)) {
			return faultproxy.Pass()
		}
		return faultproxy.Respond(http.StatusBadRequest, `{"error":{"type":"search_phase_execution_exception","reason":"all shards failed",
			"caused_by":{"type":"illegal_argument_exception","reason":"cannot execute [inline] scripts"}}}`)
	})
	return NewReader(store.New(client, store.Options{Prefix: target.Prefix}), projector)
}

func filterByVariableName(name string) Criteria {
	return Criteria{Variables: []VariableFilter{{name, []Condition{newCondition("", OperatorExists, "true")}}}}
}

func checkJoinLimit(t *testing.T, m *processModel, reader *Reader) {
	reader.maxProbeKeyCount, reader.keyPageSize = 4, 5
	checkInstances := func(request Request) {
		result, err := reader.Search(t.Context(), administrator, ProcessInstances, request)
		require.NoError(t, err)
		assert.Equal(t, mapSlice(m.listMatches(instanceSchema, request), func(item *oracleItem) string { return item.key }),
			mapSlice(result.Items, func(item ProcessInstance) string { return item.ID }))
	}
	request := filterBy("elementId", "pay")
	keyCount := len(m.listMatches(instanceSchema, request))
	reader.maxJoinKeyCount = keyCount
	checkInstances(request)
	for _, limit := range []int{keyCount - 1, keyCount / 2} {
		reader.maxJoinKeyCount = limit
		_, err := reader.Search(t.Context(), administrator, ProcessInstances, request)
		assert.ErrorIs(t, err, errTooManyKeys, "limit %d", limit)
	}

	// The candidates are at the limit, and the related documents are far above it.
	request = filterBy("state", "ACTIVE", "processDefinitionId", "order")
	reader.maxJoinKeyCount = len(m.listMatches(instanceSchema, request))
	request.Criteria.Conditions = append(request.Criteria.Conditions, newCondition("elementId", OperatorExists, "true"))
	checkInstances(request)
}

func checkGroupedJoinCount(t *testing.T, target *store.Store) {
	p := NewReader(target, projector).newPlanner(administrator, instanceSchema, Criteria{})
	keys := locatedKeys{archived: map[string][]string{target.Indices.DefineArchive(time.Unix(0, 0)).Name: {"1"}}}
	for i := range maxGroupedJoinCount + 2 {
		query, err := p.matchLocatedKeys(t.Context(), "id", keys)
		require.NoError(t, err)
		expected := keySet{"1"}.toQuery("id")
		if i < maxGroupedJoinCount {
			expected = keys.toQuery("id", target.Aliases.Live())
		}
		assert.Equal(t, expected, query, "join %d", i)
	}
}

// checkJoinAcrossArchives stores an instance as after a move during which the rollover interval changed from 1M to 1d.
func checkJoinAcrossArchives(t *testing.T, target *store.Store) {
	month, day := time.Unix(0, 0), time.Unix(0, 0).Add(24*time.Hour)
	require.NoError(t, target.Indices.Ensure(t.Context(), target.Indices.DefineArchive(day)))
	newHeader := func(kind projection.Kind, id string) projection.Header {
		return projection.Header{Kind: kind, ID: id, ProcessInstanceID: "1"}
	}
	instance := &projection.ProcessInstance{
		Header: newHeader(projection.KindProcessInstance, "1"), State: projection.StateCompleted, EndDate: new(projection.Instant(day.UnixMilli())),
	}
	task := &projection.Task{Header: newHeader(projection.KindTask, "2"), State: projection.StateCompleted}
	variable := &projection.Variable{Header: newHeader(projection.KindVariable, "1-split"), Name: "split", ScopeFlowNodeID: "1", VariableValue: projector.NewVariableValue("1")}
	variable.IndexLeaves()
	for start, child := range map[time.Time]projection.Document{month: task, day: variable} {
		alias := target.Aliases.ForArchiveDay(start)
		writeDocuments(t, target, alias, instance, child)
		defer func() {
			_, err := target.Writer.Delete(t.Context(), alias, []store.Deletion{{ID: instance.StoredID()}, {ID: child.Head().StoredID()}})
			require.NoError(t, errors.Join(err, target.Searcher.Refresh(t.Context(), alias)))
		}()
	}
	reader := NewReader(target, projector)
	reader.maxProbeKeyCount = 1
	result, err := reader.Search(t.Context(), administrator, UserTasks, Request{Criteria: filterByVariableName("split")})
	require.NoError(t, err)
	assert.Equal(t, []string{task.ID}, mapSlice(result.Items, func(item UserTask) string { return item.ID }))
}
