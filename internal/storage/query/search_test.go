package query

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

// dataset is a random installation. It computes each task's expected variables independently of Reader.
type dataset struct {
	random         *rand.Rand
	lastKey        int64
	live, archived []projection.Document
	tasks          []*projection.Task
	visible        map[string]map[string]string
}

var (
	projector = projection.Projector{PreviewLength: 20}
	longText  = `"` + strings.Repeat("é", 30)
	// The two long values have the same preview, and the last value equals that preview.
	values = []string{`1`, `1`, `1`, `"x"`, longText + `a"`, longText + `b"`, projector.NewVariableValue(longText).Value}
	names  = []string{"a", "b"}
)

func (d *dataset) newHeader(kind projection.Kind, instance string) projection.Header {
	d.lastKey++
	id := strconv.FormatInt(d.lastKey, 10)
	return projection.Header{Kind: kind, ID: id, Key: d.lastKey, TenantID: "t", ProcessInstanceID: cmp.Or(instance, id)}
}

// addScope creates a flow node with random variables, and returns its id and the variables visible in it.
func (d *dataset) addScope(documents *[]projection.Document, instance, parent string, visible map[string]string) (string, map[string]string) {
	node := &projection.FlowNode{Header: d.newHeader(projection.KindFlowNode, instance), ParentFlowNodeID: parent}
	*documents, visible = append(*documents, node), maps.Clone(visible)
	for _, name := range names {
		if parent == "" || d.random.IntN(4) == 0 {
			visible[name] = values[d.random.IntN(len(values))]
			*documents = append(*documents, newVariable(node, name, visible[name]))
		}
	}
	return node.ID, visible
}

func newVariable(node *projection.FlowNode, name, value string) *projection.Variable {
	variable := &projection.Variable{Header: node.Header, ScopeFlowNodeID: node.ID, Name: name, VariableValue: projector.NewVariableValue(value)}
	variable.Kind, variable.ID = projection.KindVariable, node.ID+"-"+name
	return variable
}

func (d *dataset) addInstance(finished bool) {
	var documents []projection.Document
	instance, outermost := d.addScope(&documents, "", "", map[string]string{})
	for range 1 + d.random.IntN(3) {
		scope, visible := instance, outermost
		for range 1 + d.random.IntN(3) {
			scope, visible = d.addScope(&documents, instance, scope, visible)
		}
		task := &projection.Task{Header: d.newHeader(projection.KindTask, instance), FlowNodeInstanceID: scope}
		task.CreationTime, task.Priority = new(projection.Instant(d.random.IntN(4000)/50*50)), d.random.Int32N(3)
		if d.random.IntN(2) == 0 {
			task.DueDate = new(projection.Instant(d.random.IntN(5)))
		}
		task.SetCandidates(nil, [][]string{nil, {"sales"}, {"legal"}, {strings.Repeat("g", store.MaxIndexedLength+1)}}[d.random.IntN(4)])
		task.State = []projection.State{"COMPLETED", "CANCELED", "CREATED", "CREATED", "CREATED", "FAILED"}[d.random.IntN(map[bool]int{true: 2, false: 6}[finished])]
		switch task.State {
		case projection.StateCreated:
			d.visible[task.ID] = visible
		case projection.StateCompleted:
			d.visible[task.ID] = map[string]string{"a": values[d.random.IntN(len(values))]}
			documents = append(documents, projector.NewTaskVariable(projection.KindTaskVariable, task, "a", d.visible[task.ID]["a"], projection.FieldVersion{}))
		default:
		}
		d.tasks, documents = append(d.tasks, task), append(documents, task)
	}
	// Half of the finished instances are being archived, so they are in both indices.
	if finished {
		d.archived = append(d.archived, documents...)
	}
	if !finished || d.random.IntN(2) == 0 {
		d.live = append(d.live, documents...)
	}
}

func newDataset(t *testing.T) (*dataset, *store.Store) {
	d := &dataset{random: rand.New(rand.NewPCG(1, 2)), lastKey: 9 << 51, visible: map[string]map[string]string{}}
	for i := range 120 {
		d.addInstance(i%3 == 0)
	}
	// One instance has more than batchSize variables in scopes that contain no task.
	largeInstanceTask := d.tasks[slices.IndexFunc(d.tasks, func(task *projection.Task) bool { return task.State == projection.StateCreated })]
	for range batchSize + 1 {
		d.live = append(d.live, newVariable(&projection.FlowNode{Header: d.newHeader("", largeInstanceTask.ProcessInstanceID)}, "b", `"x"`))
	}
	documents, day := store.New(testutil.NewClient(t), store.Options{Prefix: testutil.NewIndexPrefix(t)}), time.Unix(0, 0)
	require.NoError(t, documents.Schema.Migrate(t.Context()))
	require.NoError(t, documents.Indices.Ensure(t.Context(), documents.Indices.DefineArchive(day)))
	var writes []store.Write
	for alias, list := range map[string][]projection.Document{documents.Aliases.Live(): d.live, documents.Aliases.ForArchiveDay(day): d.archived} {
		for _, document := range list {
			source, err := projection.Encode(document)
			require.NoError(t, err)
			writes = append(writes, store.Write{Alias: alias, ID: document.Head().StoredID(), Source: source})
		}
	}
	written, err := documents.Writer.Write(t.Context(), writes, nil)
	require.NoError(t, err)
	require.Empty(t, written.Invalid)
	require.NoError(t, documents.Refresh(t.Context()))
	return d, documents
}

func (d *dataset) computeExpectedIDs(caller access.Principal, request PageRequest) (ids []string) {
	tasks := slices.Clone(d.tasks)
	slices.SortStableFunc(tasks, func(a, b *projection.Task) int {
		for _, sort := range request.Sort {
			sortValue := func(task *projection.Task) int {
				value := map[string]*projection.Instant{
					"dueDate": task.DueDate, "creationTime": task.CreationTime, "priority": new(projection.Instant(task.Priority)),
				}[sort.Field]
				if value == nil {
					return 1 << 30
				}
				return int(*value) * map[bool]int{false: 1, true: -1}[sort.Descending]
			}
			if sortValue(a) != sortValue(b) {
				return sortValue(a) - sortValue(b)
			}
		}
		return 0
	})
	for _, task := range tasks {
		inState := task.State == request.State || request.State == "" && task.State != projection.StateCanceled
		if inState && caller.CanAccessTask(task) && !slices.ContainsFunc(request.Variables, func(c VariableCondition) bool { return d.visible[task.ID][c.Name] != c.Value }) {
			ids = append(ids, task.ID)
		}
	}
	return ids
}

func (d *dataset) newRandomRequest() PageRequest {
	request := PageRequest{Size: 8 + d.random.IntN(40), Included: VariableSelection{Names: names}}
	if d.random.IntN(2) == 0 {
		request.Included = selectFullValues(names...)
	}
	request.State = []projection.State{"", "", "CREATED", "CREATED", "COMPLETED"}[d.random.IntN(5)]
	for _, i := range d.random.Perm(3)[:1+d.random.IntN(2)] {
		request.Sort = append(request.Sort, Sort{[]string{"dueDate", "creationTime", "priority"}[i], d.random.IntN(2) == 0})
	}
	for _, name := range names[:d.random.IntN(3)] {
		request.Variables = append(request.Variables, VariableCondition{name, values[d.random.IntN(len(values))]})
	}
	return request
}

func TestSearchTasks_MatchesReferenceModel(t *testing.T) {
	t.Parallel()
	d, documents := newDataset(t)
	callers := []access.Principal{access.LocalPrincipal(), {Name: "u", Groups: []string{"sales"}, Tenants: []string{"t"}}}
	for round := range 28 {
		reader, caller, request := NewReader(documents, projector), callers[round%2], d.newRandomRequest()
		if round%4 < 2 {
			reader.rareValueLimit = 0
		}
		expected, description := d.computeExpectedIDs(caller, request), fmt.Sprintf("round %d: %+v", round, request)
		readPage := func(request PageRequest) (ids []string, rows []Row) {
			rows, err := reader.SearchTasks(t.Context(), caller, request)
			require.NoError(t, err, description)
			for _, row := range rows {
				ids = append(ids, row.ID)
				require.Equal(t, row.ID == expected[0], row.IsFirst, description)
				require.Len(t, row.Variables, len(d.visible[row.ID]), description)
				for name, variable := range row.Variables {
					require.Equal(t, projector.NewVariableValue(d.visible[row.ID][name]).Value, variable.Value, description)
					require.True(t, request.Included.NeedsFullValue == nil || variable.FullText() == d.visible[row.ID][name], description)
				}
			}
			return ids, rows
		}
		var found []string
		var rows []Row
		for next := request; len(found)%request.Size == 0; next.Cursor = rows[len(rows)-1].Cursor {
			ids, more := readPage(next)
			if len(ids) == 0 {
				break
			}
			found, rows = append(found, ids...), append(rows, more...)
		}
		require.Equal(t, expected, found, description)
		if len(rows) == 0 {
			continue
		}
		cursorIndex := d.random.IntN(len(rows))
		request.Cursor, request.OrEqual = rows[cursorIndex].Cursor, true
		ids, _ := readPage(request)
		assert.Equal(t, expected[cursorIndex:min(cursorIndex+request.Size, len(expected))], ids, description)
		request.Before = true
		ids, _ = readPage(request)
		assert.Equal(t, expected[max(cursorIndex+1-request.Size, 0):cursorIndex+1], ids, description)
		request.OrEqual = false
		ids, _ = readPage(request)
		assert.True(t, slices.Equal(expected[max(cursorIndex-request.Size, 0):cursorIndex], ids), description)
	}

	reader := NewReader(documents, projector)
	for _, task := range d.tasks[:20] {
		found, err := reader.GetTask(t.Context(), access.LocalPrincipal(), task.ID)
		require.NoError(t, err)
		assert.Equal(t, task, found, "live, archived or both")
	}

	open := PageRequest{Filter: Filter{State: projection.StateCreated}, Size: batchSize, Sort: []Sort{{Field: "priority"}}}
	counts, err := reader.CountTasks(t.Context(), callers[1], open.Filter)
	require.NoError(t, err)
	assert.EqualValues(t, len(d.computeExpectedIDs(callers[1], open)), counts[0])

	reader.maxBytes = 1 << 10
	_, err = reader.SearchTasks(t.Context(), access.LocalPrincipal(), open)
	assert.ErrorIs(t, err, ErrTooLarge)
}
