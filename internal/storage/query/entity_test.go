package query

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

var administrator = access.LocalPrincipal()

// entityCheck compares one entity with the oracle. describeItem returns an item's key, its root, and the value of each
// of derivedFields.
type entityCheck[T any] struct {
	entity        Entity[T]
	derivedFields []string
	describeItem  func(T) []any
}

// checkPages compares a forward page, the page after it, the page before that, and a page at an offset.
func (c entityCheck[T]) checkPages(t *testing.T, m *processModel, reader *Reader, request Request, checksPaging bool) {
	expected := mapSlice(m.listMatches(c.entity.schema, request), func(item *oracleItem) string {
		return strings.Join(append([]string{item.key, item.root}, mapSlice(c.derivedFields, item.getField)...), "|")
	})
	checkPage := func(page Page, start, end int) *Result[T] {
		request.Page = page
		result, err := reader.Search(t.Context(), administrator, c.entity, request)
		if !assert.NoError(t, err, "%+v", request) {
			return nil // The other searches still run on a cluster without Painless.
		}
		require.Equal(t, expected[max(start, 0):min(end, len(expected))], mapSlice(result.Items, func(item T) string {
			return strings.Join(mapSlice(c.describeItem(item), func(value any) string { return fmt.Sprint(value) }), "|")
		}), "%+v", request)
		require.EqualValues(t, len(expected), result.TotalCount, "%+v", request)
		return result
	}
	if !checksPaging || len(expected) < 2 {
		checkPage(Page{Limit: new(MaxPageLimit)}, 0, MaxPageLimit)
		return
	}
	offset, limit := 1+m.random.IntN(len(expected)-1), 1+m.random.IntN(len(expected))
	middle := checkPage(Page{From: offset, Limit: new(1)}, offset, offset+1)
	if middle == nil {
		return
	}
	checkPage(Page{After: middle.EndCursor, Limit: &limit}, offset+1, offset+1+limit)
	checkPage(Page{Before: middle.StartCursor, Limit: &limit}, offset-limit, offset)
}

func (c entityCheck[T]) runCheck(t *testing.T, m *processModel, target *store.Store) {
	t.Run(c.entity.name, func(t *testing.T) {
		s, reader := c.entity.schema, NewReader(target, projector)
		m.random = rand.New(rand.NewPCG(5, 6))
		pickSort := func(name string) Sort { return Sort{name, m.random.IntN(2) == 0} }
		for _, name := range s.ListFilterFields() {
			// With the lower size, a join compares the sizes of its two sides, and a script lists the keys.
			reader.maxProbeKeyCount = pickOne(m.random, 4, defaultMaxProbeKeyCount)
			c.checkPages(t, m, reader, Request{Criteria: m.generateCriteria(s, name, true), Sort: []Sort{pickSort(pickOne(m.random, s.ListSortFields()...))}}, m.random.IntN(4) == 0)
		}
		for _, name := range s.ListSortFields() {
			c.checkPages(t, m, reader, Request{Sort: []Sort{pickSort(name), pickSort(pickOne(m.random, s.ListSortFields()...))}}, true)
		}
		for i := 0; s == variableSchema && i < 50; i++ {
			c.checkPages(t, m, reader, Request{Criteria: m.generateCriteria(s, "value", true)}, false)
		}
		last := m.items[s][len(m.items[s])-1]
		item, err := reader.Get(t.Context(), administrator, c.entity, last.key)
		require.NoError(t, err)
		assert.Equal(t, last.key, fmt.Sprint(c.describeItem(item)[0]))
		outsider := access.Principal{APIClient: true, AllTasks: true, Tenants: []string{"north"}}
		_, err = reader.Get(t.Context(), outsider, c.entity, last.key)
		assert.ErrorAs(t, err, new(NotFoundError))
		result, err := reader.Search(t.Context(), outsider, c.entity, Request{Page: Page{Limit: new(0)}})
		require.NoError(t, err)
		assert.Len(t, m.listMatches(s, filterBy("tenantId", "north")), int(result.TotalCount))
	})
}

func filterBy(namesAndValues ...string) (request Request) {
	for pair := range slices.Chunk(namesAndValues, 2) {
		request.Criteria.Conditions = append(request.Criteria.Conditions, newCondition(pair[0], OperatorEqual, pair[1]))
	}
	return request
}

func TestSearch_AgreesWithOracle(t *testing.T) {
	m, target := newProcessModel(t)
	ctx, reader := t.Context(), NewReader(target, projector)
	entityCheck[UserTask]{UserTasks, []string{"name"}, func(i UserTask) []any { return []any{i.Key, i.RootProcessInstanceID, i.Name} }}.runCheck(t, m, target)
	entityCheck[ProcessInstance]{ProcessInstances, []string{"hasIncident", "processDefinitionName", "processDefinitionVersionTag"}, func(i ProcessInstance) []any {
		return []any{i.Key, i.RootProcessInstanceID, i.HasIncident, i.ProcessName, i.VersionTag}
	}}.runCheck(t, m, target)
	entityCheck[ElementInstance]{ElementInstances, []string{"hasIncident", "incidentKey", "elementName"}, func(i ElementInstance) []any {
		return []any{i.Key, i.RootProcessInstanceID, i.HasIncident, i.IncidentID, i.Name}
	}}.runCheck(t, m, target)
	entityCheck[ScopeVariable]{ScopeVariables, nil, func(i ScopeVariable) []any { return []any{i.Key, i.RootProcessInstanceID} }}.runCheck(t, m, target)
	entityCheck[Incident]{Incidents, nil, func(i Incident) []any { return []any{i.Key, i.RootProcessInstanceID} }}.runCheck(t, m, target)
	entityCheck[ProcessDefinition]{ProcessDefinitions, nil, func(i ProcessDefinition) []any { return []any{i.Key, ""} }}.runCheck(t, m, target)
	countMatches := func(s *schema, namesAndValues ...string) int64 {
		return int64(len(m.listMatches(s, filterBy(namesAndValues...))))
	}

	t.Run("join windows", func(t *testing.T) { checkJoinWindows(t, m, target) })
	t.Run("limit of a join", func(t *testing.T) { checkJoinLimit(t, m, NewReader(target, projector)) })
	t.Run("join without scripts", func(t *testing.T) { checkJoinLimit(t, m, newReaderWithoutScripts(t, target)) })
	t.Run("joins that are grouped by index", func(t *testing.T) { checkGroupedJoinCount(t, target) })
	t.Run("join across two dated indices", func(t *testing.T) { checkJoinAcrossArchives(t, target) })
	t.Run("statistics of an instance", func(t *testing.T) {
		for _, instance := range m.listMatches(instanceSchema, filterBy("hasIncident", "true")) {
			statistics, err := reader.CountInstanceElements(ctx, administrator, instance.key)
			require.NoError(t, err)
			require.NotEmpty(t, statistics)
			for _, row := range statistics {
				assert.Equal(t, countMatches(elementSchema, "processInstanceKey", instance.key, "elementId", row.ElementID, "hasIncident", "true"), row.Incidents)
			}
		}
	})
	t.Run("offset beyond the result window", func(t *testing.T) {
		result, err := reader.Search(ctx, administrator, Incidents, Request{Page: Page{From: 3, Limit: new(MaxPageLimit)}})
		require.NoError(t, err)
		assert.Equal(t, mapSlice(m.listMatches(incidentSchema, Request{})[3:], func(i *oracleItem) string { return i.key }), mapSlice(result.Items, func(i Incident) string { return i.ID }))
	})
	t.Run("full values", func(t *testing.T) {
		request := filterBy("isTruncated", "true")
		for _, request.FullValues = range []bool{false, true} {
			result, err := reader.Search(ctx, administrator, ScopeVariables, request)
			require.NoError(t, err)
			assert.Equal(t, request.FullValues, strings.Contains(result.Items[0].FullText(), longLeaf))
		}
	})
	t.Run("limit of full values", func(t *testing.T) { checkFullValueLimit(t, target) })
	t.Run("statistics", func(t *testing.T) {
		versions, err := reader.CountInstancesByVersion(ctx, administrator, Request{})
		require.NoError(t, err)
		require.Len(t, versions.Items, len(m.definitions))
		repeatedStates := map[string]bool{}
		m.random = rand.New(rand.NewPCG(9, 10))
		for _, version := range versions.Items {
			key := version.ProcessDefinitionID
			assert.Equal(t, countMatches(instanceSchema, "processDefinitionKey", key, "hasIncident", "true"), version.WithIncidentCount)
			assert.Equal(t, countMatches(instanceSchema, "processDefinitionKey", key, "hasIncident", "false", "state", "ACTIVE"), version.WithoutIncidentCount)
			instanceHasIncident := func(element *oracleItem) bool {
				return countMatches(instanceSchema, "processInstanceKey", element.getField("processInstanceKey"), "hasIncident", "true") > 0
			}
			isPay := func(element *oracleItem) bool { return element.getField("elementId") == "pay" }
			payOrIncident := Criteria{Or: []Criteria{filterBy("elementId", "pay").Criteria, filterBy("hasIncident", "true").Criteria}}
			isEnded := func(element *oracleItem) bool { return element.getField("state") != "ACTIVE" }
			hasIncident := func(element *oracleItem) bool { return element.getField("hasIncident") == "true" }
			notPay := newCondition("elementId", OperatorNotEqual, "pay")
			endedNotPay := Criteria{Conditions: []Condition{notPay, newCondition("elementInstanceState", OperatorNotEqual, "ACTIVE")}}
			nested := Criteria{Conditions: []Condition{notPay}, Or: []Criteria{
				filterBy("elementInstanceState", "COMPLETED", "hasIncident", "false").Criteria,
				{Conditions: []Condition{newCondition("elementId", OperatorLike, "s*"), newCondition("hasIncident", OperatorEqual, "true")}},
			}}
			for _, c := range []struct {
				criteria  Criteria
				isCounted func(element *oracleItem) bool
			}{
				{Criteria{}, func(*oracleItem) bool { return true }},
				{filterBy("hasIncident", "false").Criteria, func(element *oracleItem) bool { return !instanceHasIncident(element) }},
				{filterBy("elementId", "pay").Criteria, isPay},
				{payOrIncident, func(element *oracleItem) bool { return isPay(element) || instanceHasIncident(element) }},
				{endedNotPay, func(element *oracleItem) bool { return isEnded(element) && !isPay(element) }},
				{filterBy("hasElementInstanceIncident", "true").Criteria, hasIncident},
				{filterBy("hasElementInstanceIncident", "false").Criteria, func(element *oracleItem) bool { return !hasIncident(element) }},
				{nested, func(element *oracleItem) bool {
					if instanceHasIncident(element) {
						return element.getField("elementId") == "ship"
					}
					return !isPay(element) && element.getField("state") == "COMPLETED"
				}},
			} {
				reader := NewReader(target, projector)
				reader.repetitionPageSize = pickOne(m.random, 2, reader.repetitionPageSize)
				var expected []ElementStatistics
				for _, id := range []string{"check", "pay", "ship"} {
					count := func(state, hasIncident string) int64 {
						elements := m.listMatches(elementSchema, filterBy("processDefinitionKey", key, "elementId", id, "state", state, "hasIncident", hasIncident))
						elements = slices.DeleteFunc(elements, func(element *oracleItem) bool { return !c.isCounted(element) })
						instanceKeys := newKeySet(mapSlice(elements, func(element *oracleItem) string { return element.getField("processInstanceKey") }))
						if len(instanceKeys) < len(elements) {
							repeatedStates[state] = true
						}
						return int64(len(instanceKeys))
					}
					if row := (ElementStatistics{id, count("ACTIVE", "false"), count("ACTIVE", "true"), count("COMPLETED", "false"), count("TERMINATED", "false")}); row != (ElementStatistics{ElementID: id}) {
						expected = append(expected, row)
					}
				}
				elements, err := reader.CountDefinitionElements(ctx, administrator, key, c.criteria)
				require.NoError(t, err)
				assert.Equal(t, expected, append([]ElementStatistics(nil), elements.Items...), "%+v", c.criteria)
			}
		}
		assert.Len(t, repeatedStates, 3, "the fixture must repeat an element in each state")
		processes, err := reader.CountInstancesByProcess(ctx, administrator, Request{})
		require.NoError(t, err)
		assert.Equal(t, countMatches(instanceSchema, "processDefinitionId", "claim", "tenantId", "north", "hasIncident", "true"), processes.Items[0].WithIncidentCount)
		byError, err := reader.CountIncidentsByError(ctx, administrator, Request{})
		require.NoError(t, err)
		require.Len(t, byError.Items, 2)
		for _, row := range byError.Items {
			assert.Equal(t, countMatches(instanceSchema, "errorMessage", row.ErrorMessage), row.InstanceCount)
		}
	})
	t.Run("call tree", func(t *testing.T) {
		i := slices.IndexFunc(m.items[incidentSchema], func(i *oracleItem) bool { return i.root != i.getField("processInstanceKey") })
		root, called := m.items[incidentSchema][i].root, m.items[incidentSchema][i].getField("processInstanceKey")
		incidents, err := reader.SearchInstanceIncidents(ctx, administrator, root, Request{})
		require.NoError(t, err)
		assert.Len(t, slices.DeleteFunc(slices.Clone(m.items[incidentSchema]), func(i *oracleItem) bool { return i.root != root }), len(incidents.Items))
		hierarchy, err := reader.ListCallHierarchy(ctx, administrator, called)
		require.NoError(t, err)
		assert.Equal(t, []string{root, called}, []string{hierarchy[0].ProcessInstanceID, hierarchy[len(hierarchy)-1].ProcessInstanceID})
		callingElement := m.listMatches(instanceSchema, filterBy("processInstanceKey", called))[0].getField("parentElementInstanceKey")
		incidents, err = reader.SearchElementIncidents(ctx, administrator, callingElement, filterBy("incidentKey", m.items[incidentSchema][i].key))
		require.NoError(t, err)
		assert.Len(t, incidents.Items, 1)
	})
	t.Run("access of a user", func(t *testing.T) {
		user := access.Principal{Name: "ana", Groups: []string{"sales", "legal"}, AllTenants: true}
		_, err := reader.Search(ctx, user, ScopeVariables, Request{})
		require.ErrorIs(t, err, ErrOperatorRequired)
		// No task has a snapshot, so a finished one reveals nothing to a user.
		request := Request{Criteria: Criteria{Variables: []VariableFilter{{"order", []Condition{newCondition("", OperatorExists, "true")}}}}}
		tasks, err := reader.Search(ctx, user, UserTasks, request)
		require.NoError(t, err)
		request.Criteria.Conditions = filterBy("state", "CREATED").Criteria.Conditions
		assert.Len(t, tasks.Items, len(m.listMatches(taskSchema, request)))
		for _, task := range m.listMatches(taskSchema, Request{Criteria: Criteria{Variables: request.Criteria.Variables, LocalVariables: request.Criteria.Variables}}) {
			for isEffective, expected := range map[bool]int{false: 2, true: 1} {
				variables, err := reader.SearchTaskVariables(ctx, user, task.key, isEffective, filterBy("name", "order"))
				require.NoError(t, err)
				if task.getField("state") != "CREATED" {
					expected = 0
				}
				assert.Len(t, variables.Items, expected)
			}
		}
		user.Groups = nil
		_, err = reader.Get(ctx, user, UserTasks, m.listMatches(taskSchema, filterBy("assignee", "bo", "candidateGroup", "legal"))[0].key)
		assert.ErrorIs(t, err, ErrForbidden)
	})
	t.Run("statistics of multi-instance elements", func(t *testing.T) {
		definitionKey := m.definitions[0].Head().ID
		newHeader := func(kind projection.Kind, id string) projection.Header {
			return projection.Header{Kind: kind, ID: id, ProcessInstanceID: "1"}
		}
		newElement := func(id, elementID, elementType string) *projection.FlowNode {
			return &projection.FlowNode{
				Header: newHeader(projection.KindFlowNode, id), FlowNodeID: elementID, Type: elementType, State: projection.StateActive, ProcessDefinitionID: definitionKey,
			}
		}
		documents := []projection.Document{
			&projection.ProcessInstance{Header: newHeader(projection.KindProcessInstance, "1"), State: projection.StateActive},
			newElement("2", "review", "MULTI_INSTANCE_BODY"), newElement("3", "review", "USER_TASK"), newElement("4", "review", "USER_TASK"),
			newElement("5", "sign", "MULTI_INSTANCE_BODY"),
			&projection.Incident{Header: newHeader(projection.KindIncident, "6"), State: projection.StateActive, FlowNodeInstanceID: "5"},
			newElement("7", "store", "MULTI_INSTANCE_BODY"), newElement("8", "store", "SERVICE_TASK"),
			&projection.Incident{Header: newHeader(projection.KindIncident, "9"), State: projection.StateActive, FlowNodeInstanceID: "8"},
		}
		writeDocuments(t, target, target.Aliases.Live(), documents...)
		defer func() {
			_, err := target.Writer.Delete(ctx, target.Aliases.Live(), mapSlice(documents, func(d projection.Document) store.Deletion { return store.Deletion{ID: d.Head().StoredID()} }))
			require.NoError(t, errors.Join(err, target.Refresh(ctx)))
		}()
		statistics, err := reader.CountInstanceElements(ctx, administrator, "1")
		require.NoError(t, err)
		assert.Equal(t, []ElementStatistics{{ElementID: "review", Active: 2}, {ElementID: "sign", Incidents: 1}, {ElementID: "store", Incidents: 1}}, statistics)
		inDefinition, err := reader.CountDefinitionElements(ctx, administrator, definitionKey, Criteria{})
		require.NoError(t, err)
		assert.Subset(t, inDefinition.Items, []ElementStatistics{{ElementID: "review", Active: 1}, {ElementID: "sign", Incidents: 1}, {ElementID: "store", Incidents: 1}})
	})
	t.Run("variable beyond the bound", func(t *testing.T) {
		variable := &projection.Variable{Header: projection.Header{Kind: projection.KindVariable, ID: "1-big"}, Name: "big"}
		variable.Value = `{"a":[` + strings.Repeat("1,", projection.MaxLeafCount) + `1],"b":2}`
		variable.IndexLeaves()
		writeDocuments(t, target, target.Aliases.Live(), variable)
		defer func() {
			_, err := target.Writer.Delete(ctx, target.Aliases.Live(), []store.Deletion{{ID: variable.StoredID()}})
			require.NoError(t, errors.Join(err, target.Refresh(ctx)))
		}()
		for name, expected := range map[string][]string{"big.b": {"big.b"}, "big": nil, "order.id": nil} {
			result, err := reader.Search(ctx, administrator, ScopeVariables, filterBy("name", name, "value", "2"))
			require.NoError(t, err)
			assert.Equal(t, expected, result.PartiallySearched, name)
			request := Request{Criteria: Criteria{Variables: []VariableFilter{{name, []Condition{newCondition("", OperatorEqual, "2")}}}}}
			byVersion, versionErr := reader.CountInstancesByVersion(ctx, administrator, request)
			byProcess, processErr := reader.CountInstancesByProcess(ctx, administrator, request)
			require.NoError(t, errors.Join(versionErr, processErr))
			assert.Equal(t, [][]string{expected, expected}, [][]string{byVersion.PartiallySearched, byProcess.PartiallySearched}, name)
		}
	})
}

func TestSearch_RejectsInvalidRequests(t *testing.T) {
	withCondition := func(name string, operator Operator, values ...string) Request {
		return Request{Criteria: Criteria{Conditions: []Condition{{name, operator, values}}}}
	}
	withVariable := func(name string, operator Operator, value string) Request {
		return Request{Criteria: Criteria{Variables: []VariableFilter{{name, []Condition{newCondition("", operator, value)}}}}}
	}
	reader := NewReader(store.New(nil, store.Options{}), projector)
	for reason, requests := range map[RequestErrorReason][]Request{
		ReasonUnsupportedField:    {filterBy("hasRetriesLeft", "true"), {Sort: []Sort{{Field: "tags"}}}, {Criteria: Criteria{LocalVariables: []VariableFilter{{}}}}},
		ReasonUnsupportedOperator: {withCondition("processInstanceKey", OperatorLike, "1*"), withCondition("tenantId", "$regex", "."), {Criteria: Criteria{Or: []Criteria{{Or: []Criteria{{}}}}}}},
		ReasonInvalidValue: {
			filterBy("state", "CANCELED"), filterBy("startDate", "today"), filterBy("processInstanceKey", "1.5"), withCondition("tenantId", OperatorEqual),
			withVariable("amount", OperatorGreater, `"a"`), withVariable("order.to", OperatorEqual, `{"a":1}`), withVariable("", OperatorEqual, "1"),
		},
		ReasonInvalidPage:   {{Page: Page{Limit: new(-1)}}, {Page: Page{After: "!"}}, {Page: Page{After: "WyJhIl0="}}, {Page: Page{After: "WzFd", Before: "WzFd"}}},
		ReasonLimitExceeded: {withCondition("tenantId", OperatorLike, "*a????????????"), {Criteria: Criteria{Or: make([]Criteria, MaxConditionCount+1)}}},
	} {
		for _, request := range requests {
			_, err := reader.Search(t.Context(), administrator, ProcessInstances, request)
			requestErr, isRequestErr := errors.AsType[*RequestError](err)
			require.True(t, isRequestErr, "%+v: %v", request, err)
			assert.Equal(t, reason, requestErr.Reason, requestErr.Message)
		}
	}
}
