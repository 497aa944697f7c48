package query

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// These limits keep a pattern within the number of automaton states that the cluster accepts.
const maxLikePatternBytes, maxLikeWildcardCount = 512, 10

var (
	equalityOperators = []Operator{OperatorEqual, OperatorNotEqual, OperatorExists, OperatorIn, OperatorNotIn}
	rangeOperators    = []Operator{OperatorGreater, OperatorGreaterOrEqual, OperatorLess, OperatorLessOrEqual}
	textOperators     = slices.Concat(equalityOperators, []Operator{OperatorLike})
	operatorsByType   = map[FieldType][]Operator{
		TypeText:    textOperators,
		TypeEnum:    textOperators,
		TypeKey:     equalityOperators,
		TypeInteger: slices.Concat(equalityOperators, rangeOperators),
		TypeDate:    slices.Concat(equalityOperators, rangeOperators),
		TypeJSON:    slices.Concat(textOperators, rangeOperators),
		TypeBoolean: {OperatorEqual},
		TypeTags:    {OperatorEqual},
	}
)

// predicate is a valid Condition in normal form. Its operator is OperatorIn, OperatorExists, OperatorLike or a range
// operator, and its values are in the stored format. A TypeBoolean field is compared with "true" only. A function that
// converts a predicate to a query ignores isNegated, which its caller applies.
type predicate struct {
	operator  Operator
	values    []string
	isNegated bool
}

func (f field) parseCondition(condition Condition) (predicate, error) {
	name, operator := condition.Field, condition.Operator
	isList := operator == OperatorIn || operator == OperatorNotIn
	switch operators := operatorsByType[f.fieldType]; {
	case !slices.Contains(operators, operator):
		return predicate{}, newRequestError(ReasonUnsupportedOperator, "%.100s does not support the operator %.40q; its operators are %v", name, operator, operators)
	case len(condition.Values) > MaxValueCount:
		return predicate{}, newRequestError(ReasonLimitExceeded, "%.100s has %d values, but at most %d are allowed", name, len(condition.Values), MaxValueCount)
	case !isList && len(condition.Values) != 1:
		return predicate{}, newRequestError(ReasonInvalidValue, "%s on %.100s takes one value, but has %d", operator, name, len(condition.Values))
	}
	parsed, valueType := predicate{operator: operator, isNegated: operator == OperatorNotEqual || operator == OperatorNotIn}, f.fieldType
	if isList || operator == OperatorEqual || operator == OperatorNotEqual {
		parsed.operator = OperatorIn
	} else if operator == OperatorExists {
		valueType = TypeBoolean
	}
	for _, text := range condition.Values {
		value, err := parseValue(valueType, text)
		if err != nil {
			return predicate{}, newRequestError(ReasonInvalidValue, "the value %.100q of %.100s is not a valid %s", text, name, valueType)
		}
		parsed.values = append(parsed.values, value)
	}
	switch {
	case valueType == TypeBoolean:
		parsed.isNegated, parsed.values[0] = parsed.values[0] == "false", "true"
	case operator == OperatorLike && (len(parsed.values[0]) > maxLikePatternBytes || countWildcards(parsed.values[0]) > maxLikeWildcardCount):
		return predicate{}, newRequestError(ReasonLimitExceeded, "the pattern of %.100s exceeds %d bytes or %d wildcards", name, maxLikePatternBytes, maxLikeWildcardCount)
	case valueType == TypeEnum:
		return f.resolveEnum(name, parsed)
	}
	return parsed, nil
}

// countWildcards counts ? only after a *, because only there it multiplies the states of the automaton.
func countWildcards(pattern string) int {
	_, rest, _ := strings.Cut(pattern, "*")
	return strings.Count(pattern, "*") + strings.Count(rest, "?")
}

// resolveEnum returns a predicate that lists stored values.
func (f field) resolveEnum(name string, parsed predicate) (predicate, error) {
	resolved, matches := predicate{operator: OperatorIn, isNegated: parsed.isNegated}, parsed.toMatcher()
	for _, value := range parsed.values {
		if _, isKnown := f.enum[value]; !isKnown && parsed.operator == OperatorIn {
			return predicate{}, newRequestError(ReasonInvalidValue, "%.100q is not a value of %s; its values are %v", value, name, slices.Sorted(maps.Keys(f.enum)))
		}
	}
	for _, value := range slices.Sorted(maps.Keys(f.enum)) {
		if matches(value) {
			resolved.values = append(resolved.values, f.enum[value])
		}
	}
	return resolved, nil
}

// parseValue returns the stored format of text.
func parseValue(fieldType FieldType, text string) (string, error) {
	switch fieldType {
	case TypeKey:
		key, err := strconv.ParseInt(text, 10, 64)
		return strconv.FormatInt(key, 10), err
	case TypeInteger:
		number, err := strconv.ParseInt(text, 10, 32)
		return strconv.FormatInt(number, 10), err
	case TypeBoolean:
		value, err := strconv.ParseBool(text)
		return strconv.FormatBool(value), err
	case TypeDate:
		var instant projection.Instant
		err := instant.UnmarshalText([]byte(text))
		formatted, _ := instant.MarshalText() // It never fails.
		return string(formatted), err
	default:
		return text, nil
	}
}

func (p predicate) toQuery(storedField string) elastic.Query {
	switch p.operator {
	case OperatorIn:
		if len(p.values) == 1 {
			return elastic.Term(storedField, p.values[0])
		}
		return elastic.Terms(storedField, p.values...)
	case OperatorExists:
		return elastic.Exists(storedField)
	case OperatorLike:
		return elastic.Wildcard(storedField, p.values[0])
	case OperatorGreater:
		return elastic.Range(storedField, elastic.Bounds{GT: p.values[0]})
	case OperatorGreaterOrEqual:
		return elastic.Range(storedField, elastic.Bounds{GTE: p.values[0]})
	case OperatorLess:
		return elastic.Range(storedField, elastic.Bounds{LT: p.values[0]})
	default:
		return elastic.Range(storedField, elastic.Bounds{LTE: p.values[0]})
	}
}

func (p predicate) applyNegation(query elastic.Query) elastic.Query {
	if p.isNegated {
		return elastic.Not(query)
	}
	return query
}

// toMatcher is toQuery for an existing text value in memory.
func (p predicate) toMatcher() func(string) bool {
	if p.operator != OperatorLike {
		values := newKeySet(p.values)
		return func(text string) bool { return p.operator == OperatorExists || values.contains(text) }
	}
	expression, runes := "(?s)^", []rune(p.values[0])
	for i := 0; i < len(runes); i++ {
		switch {
		case runes[i] == '*':
			expression += ".*"
		case runes[i] == '?':
			expression += "."
		case runes[i] == '\\' && i+1 < len(runes):
			i++
			fallthrough
		default:
			expression += regexp.QuoteMeta(string(runes[i]))
		}
	}
	return regexp.MustCompile(expression + "$").MatchString
}
