package query

import (
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// elementSelection is a Criteria of ProcessInstances in the form in which it selects the elements of a definition's
// statistics. An element is selected if it meets conditions, its process instance matches instances, and one of
// alternatives, if there are any, selects it too. Such an element satisfies its instance's conditions on elements, so
// those need no join.
type elementSelection struct {
	conditions []elementCondition
	instances  elastic.Query
	// filtersInstances is false if instances has no condition of the Criteria.
	filtersInstances bool
	alternatives     []elementSelection
}

// elementCondition is a condition on one of instanceElementFields.
type elementCondition struct {
	predicate
	// stored is the field in an element's document. It is empty for hasElementInstanceIncident.
	stored string
	// matches is predicate.toMatcher.
	matches func(string) bool
}

func isElementCondition(condition Condition) bool {
	_, isElementField := instanceElementFields[condition.Field]
	return isElementField
}

func hasElementCondition(criteria Criteria) bool {
	return slices.ContainsFunc(criteria.Conditions, isElementCondition)
}

// buildElementSelection converts criteria, among the process instances that match enclosing.
func (p *planner) buildElementSelection(ctx context.Context, criteria Criteria, enclosing elastic.Query) (selection elementSelection, err error) {
	if err := criteria.validate(); err != nil {
		return selection, err
	}
	var alternatives []Criteria
	if slices.ContainsFunc(criteria.Or, hasElementCondition) {
		alternatives, criteria.Or = criteria.Or, nil
	}
	for _, condition := range criteria.Conditions {
		if elementField, isElementField := instanceElementFields[condition.Field]; isElementField {
			parsed, err := elementField.parseCondition(condition)
			if err != nil {
				return selection, err
			}
			selection.conditions = append(selection.conditions, elementCondition{parsed, elementField.stored, parsed.toMatcher()})
		}
	}
	criteria.Conditions = slices.DeleteFunc(slices.Clone(criteria.Conditions), isElementCondition)
	selection.filtersInstances = criteria.countConditions() > 0
	if selection.instances, err = p.buildQuery(ctx, instanceSchema, criteria, enclosing); err != nil {
		return selection, err
	}
	for _, alternative := range alternatives {
		built, err := p.buildElementSelection(ctx, alternative, selection.instances)
		if err != nil {
			return selection, err
		}
		selection.alternatives = append(selection.alternatives, built)
	}
	return selection, nil
}

// acceptsEnded reports whether an element that has ended in state meets s.conditions.
func (s elementSelection) acceptsEnded(elementID string, state projection.State) bool {
	values := map[string]string{"flowNodeId": elementID, "state": string(state)}
	return !slices.ContainsFunc(s.conditions, func(condition elementCondition) bool {
		// An element that has ended has no incident.
		isMatch := condition.stored != "" && condition.matches(values[condition.stored])
		return isMatch == condition.isNegated
	})
}

// matchSelectedElements matches the selected ones among candidates, which are live element instances.
func (p *planner) matchSelectedElements(ctx context.Context, selection elementSelection, hasIncident, candidates elastic.Query) (elastic.Query, error) {
	clauses := []elastic.Query{candidates}
	for _, condition := range selection.conditions {
		clause := hasIncident
		if condition.stored != "" {
			clause = condition.toQuery(condition.stored)
		}
		clauses = append(clauses, condition.applyNegation(clause))
	}
	if selection.filtersInstances {
		inInstances, err := p.joinKeys(ctx, false, relation{"processInstanceId", "id"}, selection.instances, elastic.And(clauses...))
		if err != nil {
			return elastic.Query{}, err
		}
		clauses = append(clauses, inInstances)
	}
	if len(selection.alternatives) == 0 {
		return elastic.And(clauses...), nil
	}
	alternatives := make([]elastic.Query, len(selection.alternatives))
	for i, alternative := range selection.alternatives {
		var err error
		if alternatives[i], err = p.matchSelectedElements(ctx, alternative, hasIncident, candidates); err != nil {
			return elastic.Query{}, err
		}
	}
	return elastic.And(append(clauses, elastic.Or(alternatives...))...), nil
}
