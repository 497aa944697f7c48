package query

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// leavesField is the stored name of projection.Variable.Leaves.
const leavesField = "leaves"

// maxPathDots bounds the ways in which a filter's name can be split into a variable's name and a path.
const maxPathDots = 16

// previewSource omits the large fields of a variable.
var previewSource = map[string][]string{"excludes": {"fullValue", leavesField}}

// valueQuery is a query for variables by name and value.
type valueQuery struct {
	query elastic.Query
	// name is the path in the condition.
	name string
	// usesLeaves is true if query depends on search terms, which a variable lacks until the backfill has reached it.
	usesLeaves bool
	// unindexed matches the variables whose unindexed parts might meet the condition.
	unindexed []elastic.Query
}

// buildVariableFilter returns the query for the variables that meet filter, in the tenants of caller. If isAbsent is
// true, filter requires that there is no such variable.
func buildVariableFilter(caller access.Principal, filter VariableFilter) (_ valueQuery, isAbsent bool, err error) {
	if filter.Name == "" || len(filter.Conditions) == 0 {
		return valueQuery{}, false, newRequestError(ReasonInvalidValue, "the variable filter %.100q needs a name and a value", filter.Name)
	}
	predicates, err := parseValueConditions("the variable "+filter.Name, filter.Conditions)
	if err != nil {
		return valueQuery{}, false, err
	}
	isAbsent = slices.ContainsFunc(predicates, func(condition predicate) bool { return condition.operator == OperatorExists && condition.isNegated })
	if isAbsent {
		if len(predicates) > 1 {
			return valueQuery{}, false, newRequestError(ReasonInvalidValue, "the variable filter %.100q combines $exists: false with another operator", filter.Name)
		}
		predicates = nil
	}
	value, err := matchNamedValue(filter.Name, predicates)
	value.query = elastic.And(value.query, caller.TenantFilter())
	return value, isAbsent, err
}

func parseValueConditions(name string, conditions []Condition) (predicates []predicate, err error) {
	for _, condition := range conditions {
		condition.Field = name
		parsed, err := field{fieldType: TypeJSON}.parseCondition(condition)
		if err != nil {
			return nil, err
		}
		predicates = append(predicates, parsed)
	}
	return predicates, nil
}

// matchNameAndValue applies the conditions of ScopeVariables on value to the path that an equality on name selects.
func matchNameAndValue(ctx context.Context, p *planner, conditions []Condition, _ elastic.Query) (elastic.Query, error) {
	predicates, err := parseValueConditions("value", slices.DeleteFunc(slices.Clone(conditions), func(condition Condition) bool { return condition.Field != "value" }))
	if err != nil {
		return elastic.Query{}, err
	}
	var clauses []elastic.Query
	var path *string
	for _, condition := range conditions {
		if condition.Field != "name" {
			continue
		}
		clause, err := p.buildCondition(ctx, newField(TypeText, "name"), condition)
		if err != nil {
			return elastic.Query{}, err
		}
		if condition.Operator == OperatorEqual && path == nil {
			path = &condition.Values[0]
		} else {
			clauses = append(clauses, clause)
		}
	}
	var value valueQuery
	if path != nil {
		value, err = matchNamedValue(*path, predicates)
	} else {
		value, err = matchLeaf("*", elastic.And(clauses...), projection.RootPath, predicates)
	}
	p.valueQueries = append(p.valueQueries, value)
	return elastic.And(append(clauses, value.query)...), err
}

// matchNamedValue tries each dot of name as the end of the variable's name, because that may contain dots itself.
func matchNamedValue(name string, predicates []predicate) (valueQuery, error) {
	if strings.Count(name, ".") > maxPathDots {
		return valueQuery{}, newRequestError(ReasonLimitExceeded, "the variable path %.100q has more than %d dots", name, maxPathDots)
	}
	combined := valueQuery{name: name}
	var alternatives []elastic.Query
	for end := 1; end <= len(name); end++ {
		path := projection.RootPath
		if end < len(name) {
			if name[end] != '.' {
				continue
			}
			path = projection.NewLeafPath(name[end+1:])
		}
		alternative, err := matchLeaf(name, elastic.Term("name", name[:end]), path, predicates)
		if err != nil {
			return valueQuery{}, err
		}
		alternatives = append(alternatives, alternative.query)
		combined.usesLeaves = combined.usesLeaves || alternative.usesLeaves
		combined.unindexed = append(combined.unindexed, alternative.unindexed...)
	}
	combined.query = elastic.Or(alternatives...)
	return combined, nil
}

// matchLeaf matches the variables that match hasName and have a value at path that meets predicates.
func matchLeaf(name string, hasName elastic.Query, path projection.LeafPath, predicates []predicate) (valueQuery, error) {
	isRoot, clauses := path == projection.RootPath, []elastic.Query{hasName}
	var unindexed []elastic.Query
	if !isRoot {
		unindexed = append(unindexed, elastic.Term(leavesField, projection.OverflowTerm))
	}
	// All bounds form one range, so that the same element of an array must meet them.
	lower, upper := path.FormatNumberRange()
	hasRange, impliesExistence := false, isRoot
	for _, condition := range predicates {
		impliesExistence = impliesExistence || !condition.isNegated && condition.operator != OperatorExists
		var clause elastic.Query
		switch condition.operator {
		case OperatorExists:
			clause = elastic.MatchAll()
		case OperatorIn:
			var err error
			if clause, err = matchEqualLeaf(name, path, condition.values); err != nil {
				return valueQuery{}, err
			}
		case OperatorLike:
			clause = condition.toQuery("value")
			if !isRoot {
				clause = elastic.Or(mapSlice(path.FormatPatterns(condition.values[0]), func(pattern string) elastic.Query { return elastic.Wildcard(leavesField, pattern) })...)
			}
			unindexed = append(unindexed, matchTermRange(path.FormatHashRange()))
		default:
			below, above, isNumber := path.FormatNumberBounds(condition.values[0])
			if !isNumber {
				return valueQuery{}, newRequestError(ReasonInvalidValue, "%s on the variable %.100q requires a number, but the value is %.100q", condition.operator, name, condition.values[0])
			}
			bound := below
			if condition.operator == OperatorGreater || condition.operator == OperatorLessOrEqual {
				bound = above
			}
			hasRange = true
			if condition.operator == OperatorGreater || condition.operator == OperatorGreaterOrEqual {
				lower = max(lower, bound)
			} else {
				upper = min(upper, bound)
			}
			continue
		}
		clauses = append(clauses, condition.applyNegation(clause))
	}
	if hasRange {
		clauses = append(clauses, matchTermRange(lower, upper))
	}
	if !impliesExistence {
		clauses = append(clauses, elastic.Or(matchTermRange(path.FormatLeafRange()), matchTermRange(path.FormatDescendantRange())))
	}
	value := valueQuery{query: elastic.And(clauses...), name: name, usesLeaves: len(predicates) > 0 || !isRoot}
	if len(unindexed) > 0 {
		value.unindexed = []elastic.Query{elastic.And(hasName, elastic.Or(unindexed...))}
	}
	return value, nil
}

func matchTermRange(lower, upper string) elastic.Query {
	return elastic.Range(leavesField, elastic.Bounds{GTE: lower, LT: upper})
}

func matchEqualLeaf(name string, path projection.LeafPath, values []string) (elastic.Query, error) {
	terms := make([]string, len(values))
	for i, value := range values {
		var isLeaf bool
		terms[i], isLeaf = path.FormatEqualityTerm(value)
		if !isLeaf {
			return elastic.Query{}, newRequestError(ReasonInvalidValue, "the path %.100q cannot be compared with an object or array: compare its members", name)
		}
	}
	if path != projection.RootPath {
		return elastic.Terms(leavesField, terms...), nil
	}
	short := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return len(value) > 4*projection.MaxPreviewLength })
	return elastic.Or(elastic.Terms(leavesField, terms...), elastic.And(elastic.Terms("value", short...), elastic.Term("isPreview", false))), nil
}

// listPartiallySearched returns Result.PartiallySearched.
func (p *planner) listPartiallySearched(ctx context.Context) (partial []string, err error) {
	unindexedByName := map[string][]elastic.Query{}
	for _, value := range p.valueQueries {
		if value.usesLeaves {
			unindexedByName[value.name] = append(unindexedByName[value.name], value.unindexed...)
		}
	}
	names := slices.Sorted(maps.Keys(unindexedByName))
	if len(names) == 0 {
		return nil, nil
	}
	isPending, err := p.client.IsBackfillPending(ctx)
	if err != nil || isPending {
		return names, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return len(unindexedByName[name]) == 0 })
	if len(names) == 0 {
		return nil, nil
	}
	counts, err := p.countMatches(ctx, mapSlice(names, func(name string) elastic.Search {
		search := p.newSearch(p.includesArchive, 0, p.caller.TenantFilter(), elastic.Or(unindexedByName[name]...))
		search.TrackTotalHits, search.TerminateAfter = true, 1
		return search
	}))
	for i, count := range counts {
		if count > 0 {
			partial = append(partial, names[i])
		}
	}
	return partial, err
}
