package operations

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/model"
)

var errVariablesUnknown = &Failure{model.OutcomeUnknown, "No response was received from Zeebe, and its records do not show whether it set the variables"}

// variablesCommand is never resent, because that would overwrite newer values.
type variablesCommand struct{ instanceCommand }

// scopedName identifies a variable.
type scopedName struct {
	scopeKey int64
	name     string
}

// variableEvent is a write to one of the command's variables. isRequested means that it has the command's value.
type variableEvent struct {
	record.Envelope
	scopedName
	isRequested bool
}

func (c *variablesCommand) prepare(ctx context.Context) error {
	return c.setBaseline(ctx, record.Variable)
}

func (c *variablesCommand) send(ctx context.Context) error {
	return c.executor.Gateway.SetVariables(ctx, c.getTargetKey(), toGatewayVariables(c.operation.Command.Variables), c.operation.Parameters.IsLocal)
}

// reconcile replays the writes to the command's variables. Zeebe writes no record for a variable that keeps its value,
// so the command counts as applied if, after a write that it may have caused, every variable has the requested value.
func (c *variablesCommand) reconcile(ctx context.Context) (resolution, error) {
	isComplete, err := c.isExportComplete(ctx, record.Variable)
	if err != nil {
		return resolutionWait, err
	}
	scopeKeys, err := c.listScopeKeys(ctx)
	if err != nil {
		return resolutionWait, err
	}
	events, err := c.readEvents(ctx, scopeKeys)
	if err != nil {
		return resolutionWait, err
	}
	// requestedNames holds the variables whose visible value is the requested one. An inner scope hides an outer one.
	requestedNames, depthByName, hasLaterWrite := map[string]bool{}, map[string]int{}, false
	for _, event := range events {
		depth := slices.Index(scopeKeys, event.scopeKey)
		if visibleDepth, isDefined := depthByName[event.name]; isDefined && visibleDepth < depth {
			continue
		}
		depthByName[event.name] = depth
		delete(requestedNames, event.name)
		if event.isRequested {
			requestedNames[event.name] = true
		}
		if !c.mayFollowCommand(event.Envelope) {
			continue
		}
		if len(requestedNames) == len(c.operation.Command.Variables) {
			return resolutionApplied, nil
		}
		hasLaterWrite = true
	}
	switch {
	case !isComplete:
		return resolutionWait, nil
	case len(requestedNames) == len(c.operation.Command.Variables):
		return resolutionApplied, nil // The variables had the requested values throughout.
	case hasLaterWrite:
		return resolutionWait, errVariablesUnknown
	case len(depthByName) > len(requestedNames):
		return resolutionWait, errNotProcessed
	}
	return resolutionWait, c.classifyAbsentVariables(ctx)
}

// classifyAbsentVariables returns the outcome if some variables have no record. That proves that they do not exist only
// if the source has not deleted the first records of the scopes.
func (c *variablesCommand) classifyAbsentVariables(ctx context.Context) error {
	events, err := c.executor.Source.ListTaskEvents(ctx, record.ProcessInstance, parseKey(c.operation.ProcessInstanceID), 0)
	switch {
	case err != nil:
		return err
	case len(events) > 0 && events[0].Intent == "ELEMENT_ACTIVATING":
		return errNotProcessed
	}
	return errVariablesUnknown
}

// listScopeKeys returns the scopes that the command may write to, innermost first.
func (c *variablesCommand) listScopeKeys(ctx context.Context) ([]int64, error) {
	if c.operation.Parameters.IsLocal {
		return []int64{c.getTargetKey()}, nil
	}
	return c.executor.listScopeKeys(ctx, c.getTargetKey(), parseKey(c.operation.ProcessInstanceID))
}

// readEvents returns, in log order, the last write to each variable up to the baseline, and all later writes.
func (c *variablesCommand) readEvents(ctx context.Context, scopeKeys []int64) (events []variableEvent, err error) {
	requested, earlierIDs, laterIDs := c.operation.Command.Variables, map[scopedName]string{}, []string{}
	err = c.executor.Source.VisitVariableWrites(ctx, scopeKeys, math.MaxInt64, func(write zeebe.VariableWrite) {
		switch _, isRequested := requested[write.Value.Name]; {
		case !isRequested:
		case write.Position <= c.operation.Command.FieldVersion.Position:
			earlierIDs[scopedName{write.Value.ScopeKey, write.Value.Name}] = write.RecordID
		default:
			laterIDs = append(laterIDs, write.RecordID)
		}
	})
	if err != nil {
		return nil, err
	}
	err = c.executor.Source.VisitVariableRecords(ctx, slices.AppendSeq(laterIDs, maps.Values(earlierIDs)), func(source []byte) {
		// The import reports an invalid record.
		if envelope, value, err := record.DecodeWithValue[struct {
			Name     string `json:"name"`
			Value    string `json:"value"`
			ScopeKey int64  `json:"scopeKey"`
		}](source); err == nil && value != nil {
			events = append(events, variableEvent{*envelope, scopedName{value.ScopeKey, value.Name}, isEqualJSON(value.Value, requested[value.Name])})
		}
	})
	slices.SortFunc(events, func(a, b variableEvent) int { return cmp.Compare(a.Position, b.Position) })
	return events, err
}
