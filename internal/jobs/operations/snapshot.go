package operations

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// The values of a snapshot share the position of the operation's baseline, so these revisions decide which one is kept.
// The variables of the record that completes the task have a higher position.
const (
	// revisionProvisional is for the values that were known when the command was sent.
	revisionProvisional = iota + 1
	// revisionConfirmed is for the values at the position of the completion's record.
	revisionConfirmed
	revisionSubmitted
)

func (c *taskCommand) newSnapshotDocuments(values map[string]string, baseline, revision int64) (documents []projection.Document) {
	version := projection.FieldVersion{Position: baseline, Revision: revision}
	for name, value := range values {
		documents = append(documents, c.executor.Projector.NewTaskVariable(projection.KindTaskVariable, c.task, name, value, version))
	}
	return documents
}

// readProvisionalSnapshot returns the newest known values in the task's scopes. If the source fails, those are the imported ones.
func (c *taskCommand) readProvisionalSnapshot(ctx context.Context) (map[string]string, error) {
	variables, err := c.listImportedVariables(ctx, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	ctx, cancel := c.executor.withSourceTimeout(ctx)
	defer cancel()
	_ = c.mergeExportedVariables(ctx, variables, math.MaxInt64)
	return collectValues(variables), nil
}

// readVariablesBefore returns the values that the task's scopes had before the record at position. It omits a variable
// that was changed afterwards and whose earlier record the source has deleted.
func (c *taskCommand) readVariablesBefore(ctx context.Context, position int64) (map[string]string, error) {
	variables, err := c.listImportedVariables(ctx, position)
	if err == nil {
		err = c.mergeExportedVariables(ctx, variables, position)
	}
	return collectValues(variables), err
}

// listImportedVariables returns the variables in the task's scopes that were last written before position.
func (c *taskCommand) listImportedVariables(ctx context.Context, position int64) (map[string]*projection.Variable, error) {
	open := *c.task
	open.State = projection.StateCreated // For a completed task, ListVariables returns the snapshot.
	visible, err := c.executor.Tasks.ListVariables(ctx, &open)
	variables := map[string]*projection.Variable{}
	for name, variable := range visible {
		if variable.FieldVersion.Position < position {
			variables[name] = variable
		}
	}
	return variables, err
}

// mergeExportedVariables updates variables from the records before position. For each name the innermost scope wins,
// and within it the last write. Only the values that variables lacks are loaded.
func (c *taskCommand) mergeExportedVariables(ctx context.Context, variables map[string]*projection.Variable, position int64) error {
	scopeKeys, err := c.executor.listScopeKeys(ctx, parseKey(c.task.FlowNodeInstanceID), parseKey(c.task.ProcessInstanceID))
	if err != nil {
		return err
	}
	supersedes := func(write zeebe.VariableWrite, scopeKey, position int64) bool {
		depth, otherDepth := slices.Index(scopeKeys, write.Value.ScopeKey), slices.Index(scopeKeys, scopeKey)
		return depth < otherDepth || depth == otherDepth && write.Position > position
	}
	writes := map[string]zeebe.VariableWrite{}
	err = c.executor.Source.VisitVariableWrites(ctx, scopeKeys, position, func(write zeebe.VariableWrite) {
		if other, exists := writes[write.Value.Name]; !exists || supersedes(write, other.Value.ScopeKey, other.Position) {
			writes[write.Value.Name] = write
		}
	})
	if err != nil {
		return err
	}
	var recordIDs []string
	for name, write := range writes {
		if imported := variables[name]; imported == nil || supersedes(write, parseKey(imported.ScopeFlowNodeID), imported.FieldVersion.Position) {
			recordIDs = append(recordIDs, write.RecordID)
		}
	}
	return c.executor.Source.VisitVariableRecords(ctx, recordIDs, func(source []byte) {
		// The import reports an invalid record.
		_ = c.executor.Projector.Project(record.Variable, source, func(document projection.Document, _ bool) {
			if variable, isVariable := document.(*projection.Variable); isVariable {
				variables[variable.Name] = variable
			}
		})
	})
}

// listScopeKeys returns the scopes of an element instance, innermost first. It reads the source for a scope that is not imported yet.
func (e *Executor) listScopeKeys(ctx context.Context, elementKey, instanceKey int64) (keys []int64, err error) {
	for key := elementKey; key != 0 && key != instanceKey && !slices.Contains(keys, key); {
		keys = append(keys, key)
		node, err := e.Tasks.GetDocument[projection.FlowNode](ctx, projection.KindFlowNode, strconv.FormatInt(key, 10))
		if node != nil {
			key = parseKey(node.ParentFlowNodeID)
		} else if err == nil {
			key, err = e.Source.FindFlowScopeKey(ctx, key)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(keys, instanceKey), nil
}

// parseKey returns 0 for an empty id.
func parseKey(id string) int64 {
	key, _ := strconv.ParseInt(id, 10, 64)
	return key
}

func collectValues(variables map[string]*projection.Variable) map[string]string {
	values := make(map[string]string, len(variables))
	for name, variable := range variables {
		values[name] = variable.FullText()
	}
	return values
}
