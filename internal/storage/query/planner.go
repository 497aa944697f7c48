package query

import (
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// planner converts the Criteria of one request to a query, and runs the searches that its joins need.
type planner struct {
	*Reader
	caller access.Principal
	// includesArchive is false if only the documents of live instances can match.
	includesArchive bool
	// isLookup is true in Reader.Get, where no query has applied the access rule.
	isLookup        bool
	loadsFullValues bool
	// hasJoin is true if the query may contain a long list of keys.
	hasJoin bool
	// groupedJoinCount is the number of joins whose keys matchLocatedKeys has grouped by index.
	groupedJoinCount int
	// relatedFilter, if set, restricts the related documents of every join.
	relatedFilter *elastic.Query
	// valueQueries are the conditions on variables that the query contains. listPartiallySearched checks them.
	valueQueries []valueQuery
	// instancesWithIncident caches the result of findInstancesWithIncident.
	instancesWithIncident keySet
}

func (r *Reader) newPlanner(caller access.Principal, s *schema, criteria Criteria) *planner {
	isLive := slices.ContainsFunc(criteria.Conditions, func(condition Condition) bool {
		isEquality := condition.Operator == OperatorEqual || condition.Operator == OperatorIn
		return condition.Field == "state" && isEquality && slices.Equal(condition.Values, []string{s.liveState})
	})
	return &planner{Reader: r, caller: caller, includesArchive: !isLive}
}

// newKindSearch returns a search of the indices that hold kind. Its hits omit the large fields.
func (p *planner) newKindSearch(kind projection.Kind, clauses ...elastic.Query) elastic.Search {
	search := p.newSearch(p.includesArchive, 0, clauses...)
	switch kind {
	case projection.KindProcess:
		search.Indices, search.Source = []string{p.aliases.Definitions()}, map[string][]string{"excludes": {"bpmnXml", "flowNodes", "elements"}}
	case projection.KindVariable:
		search.Source = previewSource
	default:
	}
	return search
}

// buildQuery returns the query for the accessible items that meet criteria and match clauses.
func (p *planner) buildQuery(ctx context.Context, s *schema, criteria Criteria, clauses ...elastic.Query) (elastic.Query, error) {
	if err := criteria.validate(); err != nil {
		return elastic.Query{}, err
	}
	clauses = append(s.matchAccessible(p.caller), clauses...)
	own, err := p.buildClauses(ctx, s, criteria, clauses)
	clauses = append(clauses, own...)
	if err != nil || len(criteria.Or) == 0 {
		return elastic.And(clauses...), err
	}
	alternatives := make([]elastic.Query, len(criteria.Or))
	for i, alternative := range criteria.Or {
		if own, err = p.buildClauses(ctx, s, alternative, clauses); err != nil {
			return elastic.Query{}, err
		}
		alternatives[i] = elastic.And(own...)
	}
	return elastic.And(append(clauses, elastic.Or(alternatives...))...), nil
}

// buildClauses converts all of criteria except Or. The result is valid only for the documents that match enclosing.
// Joins come last, so that the other clauses can restrict them.
func (p *planner) buildClauses(ctx context.Context, s *schema, criteria Criteria, enclosing []elastic.Query) (clauses []elastic.Query, err error) {
	var groups []*fieldGroup
	conditionsByGroup := map[*fieldGroup][]Condition{}
	for _, condition := range criteria.Conditions {
		if _, err := s.LookUpField(condition.Field); err != nil {
			return nil, err
		}
		field := s.fields[condition.Field]
		if field.group == nil {
			clause, err := p.buildCondition(ctx, field, condition)
			if err != nil {
				return nil, err
			}
			clauses = append(clauses, clause)
			continue
		}
		if !slices.Contains(groups, field.group) {
			groups = append(groups, field.group)
		}
		conditionsByGroup[field.group] = append(conditionsByGroup[field.group], condition)
	}
	for i, filter := range slices.Concat(criteria.Variables, criteria.LocalVariables) {
		match := s.matchVariable
		if i >= len(criteria.Variables) {
			match = s.matchLocalVariable
		}
		if match == nil {
			return nil, newRequestError(ReasonUnsupportedField, "%ss do not support this kind of variable filter", s.name)
		}
		variable, isAbsent, err := buildVariableFilter(p.caller, filter)
		if err != nil {
			return nil, err
		}
		p.valueQueries = append(p.valueQueries, variable)
		clause, err := match(ctx, p, variable.query, elastic.And(slices.Concat(enclosing, clauses)...))
		if err != nil {
			return nil, err
		}
		clauses = append(clauses, predicate{isNegated: isAbsent}.applyNegation(clause))
	}
	for _, group := range groups {
		clause, err := group.match(ctx, p, conditionsByGroup[group], elastic.And(slices.Concat(enclosing, clauses)...))
		if err != nil {
			return nil, err
		}
		clauses = append(clauses, clause)
	}
	return clauses, nil
}

func (p *planner) buildCondition(ctx context.Context, f field, condition Condition) (elastic.Query, error) {
	parsed, err := f.parseCondition(condition)
	if err != nil {
		return elastic.Query{}, err
	}
	if f.match == nil {
		return parsed.applyNegation(parsed.toQuery(f.stored)), nil
	}
	query, err := f.match(ctx, p, parsed)
	return parsed.applyNegation(query), err
}
