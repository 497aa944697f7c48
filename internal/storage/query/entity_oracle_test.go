package query

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math/big"
	"path"
	"slices"
	"strings"
)

// compareValues compares numerically if both are numbers.
func compareValues(a, b string) (order int, areNumbers bool) {
	x, isNumberA := new(big.Rat).SetString(a)
	if y, isNumberB := new(big.Rat).SetString(b); isNumberA && isNumberB {
		return x.Cmp(y), true
	}
	return strings.Compare(a, b), false
}

func meetsCondition(values []string, condition Condition) bool {
	switch condition.Operator {
	case OperatorExists:
		return len(values) > 0 == (condition.Values[0] == "true")
	case OperatorNotEqual, OperatorNotIn:
		return !meetsCondition(values, Condition{Operator: OperatorIn, Values: condition.Values})
	default:
	}
	return slices.ContainsFunc(values, func(value string) bool {
		return slices.ContainsFunc(condition.Values, func(operand string) bool {
			order, areNumbers := compareValues(value, operand)
			isOrdered := areNumbers || strings.HasSuffix(operand, "Z")
			isLike, _ := path.Match(operand, value)
			return map[Operator]bool{
				OperatorEqual: order == 0, OperatorIn: order == 0, OperatorLike: isLike,
				OperatorGreater: isOrdered && order > 0, OperatorGreaterOrEqual: isOrdered && order >= 0,
				OperatorLess: isOrdered && order < 0, OperatorLessOrEqual: isOrdered && order <= 0,
			}[condition.Operator]
		})
	})
}

// selectValues returns the JSON texts at keys within text. An array stands for its elements.
func selectValues(text string, keys []string) (values []string) {
	var members map[string]jsontext.Value
	var elements []jsontext.Value
	switch {
	case len(keys) == 0:
		return []string{text}
	case json.Unmarshal([]byte(text), &members) == nil && members[keys[0]] != nil:
		return selectValues(string(members[keys[0]]), keys[1:])
	case json.Unmarshal([]byte(text), &elements) == nil:
		for _, element := range elements {
			values = append(values, selectValues(string(element), keys)...)
		}
	}
	return values
}

func meetsVariableFilter(variables map[string][]string, filter VariableFilter) bool {
	if first := filter.Conditions[0]; first.Operator == OperatorExists && first.Values[0] == "false" {
		return !meetsVariableFilter(variables, VariableFilter{filter.Name, []Condition{{Operator: OperatorExists, Values: []string{"true"}}}})
	}
	for name, texts := range variables {
		rest, hasName := strings.CutPrefix(filter.Name+".", name+".")
		for _, text := range texts {
			values := selectValues(text, strings.FieldsFunc(rest, func(character rune) bool { return character == '.' }))
			meetsAll := func(values ...string) bool {
				return !slices.ContainsFunc(filter.Conditions, func(condition Condition) bool { return !meetsCondition(values, condition) })
			}
			// Several conditions are the bounds of a range, which one value must meet.
			if hasName && len(values) > 0 && meetsAll(values...) && slices.ContainsFunc(values, func(value string) bool { return len(filter.Conditions) == 1 || meetsAll(value) }) {
				return true
			}
		}
	}
	return false
}

// relatedFieldSets lists the fields that must hold for the same related item.
var relatedFieldSets = map[*schema][][]string{
	instanceSchema: {{"elementInstanceState", "elementId", "hasElementInstanceIncident"}, {"errorMessage", "incidentErrorHashCode"}},
	taskSchema:     {{"tenantId", "tags", "businessId"}},
}

func (i *oracleItem) meetsCriteria(s *schema, criteria Criteria) bool {
	conditions := criteria.Conditions
	for _, names := range relatedFieldSets[s] {
		isRelated := func(condition Condition) bool { return slices.Contains(names, condition.Field) }
		related := Criteria{Conditions: slices.DeleteFunc(slices.Clone(conditions), func(condition Condition) bool { return !isRelated(condition) })}
		if len(related.Conditions) > 0 && !slices.ContainsFunc(i.related, func(item *oracleItem) bool { return item.fields[names[0]] != nil && item.meetsCriteria(nil, related) }) {
			return false
		}
		conditions = slices.DeleteFunc(slices.Clone(conditions), isRelated)
	}
	if s == variableSchema && len(conditions) > 1 && conditions[1].Field == "value" {
		return meetsVariableFilter(i.variables, VariableFilter{conditions[0].Values[0], conditions[1:]})
	}
	return !slices.ContainsFunc(conditions, func(condition Condition) bool { return !meetsCondition(i.fields[condition.Field], condition) }) &&
		!slices.ContainsFunc(criteria.Variables, func(filter VariableFilter) bool { return !meetsVariableFilter(i.variables, filter) }) &&
		!slices.ContainsFunc(criteria.LocalVariables, func(filter VariableFilter) bool { return !meetsVariableFilter(i.localVariables, filter) }) &&
		(len(criteria.Or) == 0 || slices.ContainsFunc(criteria.Or, func(alternative Criteria) bool { return i.meetsCriteria(s, alternative) }))
}

func (m *processModel) listMatches(s *schema, request Request) []*oracleItem {
	matches := slices.DeleteFunc(slices.Clone(m.items[s]), func(item *oracleItem) bool { return !item.meetsCriteria(s, request.Criteria) })
	slices.SortFunc(matches, func(a, b *oracleItem) int {
		for _, sort := range request.Sort {
			x, y := a.getField(sort.Field), b.getField(sort.Field)
			order, _ := compareValues(x, y)
			if sort.Field == "value" {
				order = strings.Compare(x, y)
			}
			if x == "" || y == "" {
				order = cmp.Compare(len(y), len(x))
			} else if sort.Descending {
				order = -order
			}
			if order != 0 {
				return order
			}
		}
		order, _ := compareValues(a.key, b.key)
		return order
	})
	return matches
}

func newCondition(name string, operator Operator, values ...string) Condition {
	return Condition{name, operator, values}
}

func (m *processModel) generateVariableFilter() VariableFilter {
	pickNumber := func() string {
		return pickOne(m.random, "1000", "1e3", "4711", "-2.5", "1", "9007199254740992", "9007199254740993")
	}
	pickValue := func() string {
		return pickOne(m.random, pickNumber(), pickNumber(), `"rail"`, `"Köln"`, "null", longLeaf+`a"`)
	}
	return VariableFilter{pickOne(m.random, "amount", "order", "order.id", "order.id", "order.to", "order.to.city", "order.items.n"), pickOne(m.random,
		[]Condition{newCondition("value", pickOne(m.random, OperatorEqual, OperatorNotEqual), pickValue())},
		[]Condition{newCondition("value", pickOne(m.random, OperatorIn, OperatorNotIn), pickValue(), pickValue())},
		[]Condition{newCondition("value", OperatorExists, pickOne(m.random, "true", "false"))},
		[]Condition{newCondition("value", OperatorLike, pickOne(m.random, `"r*"`, `47*`, `"K?ln"`, `"long*`))},
		[]Condition{newCondition("value", pickOne(m.random, rangeOperators...), pickNumber())},
		[]Condition{newCondition("value", pickOne(m.random, rangeOperators[:2]...), pickNumber()), newCondition("value", pickOne(m.random, rangeOperators[2:]...), pickNumber())},
	)}
}

// generateCondition returns a condition on the field name with operands that occur in the data, or false if none does.
func (m *processModel) generateCondition(s *schema, name string) (Condition, bool) {
	var values []string
	for _, item := range m.items[s] {
		values = append(values, item.fields[name]...)
		if s.fields[name].group != nil {
			for _, related := range item.related {
				values = append(values, related.fields[name]...)
			}
		}
	}
	if len(values) == 0 || s == variableSchema && s.fields[name].group != nil {
		return Condition{}, false
	}
	condition := newCondition(name, pickOne(m.random, operatorsByType[s.fields[name].fieldType]...), pickOne(m.random, values...))
	switch condition.Operator {
	case OperatorIn, OperatorNotIn:
		condition.Values = append(condition.Values, pickOne(m.random, values...))
	case OperatorExists:
		condition.Values[0] = pickOne(m.random, "true", "false")
	case OperatorLike:
		condition.Values[0] = "?" + condition.Values[0][1:2] + "*"
	default:
	}
	return condition, true
}

// generateCriteria returns criteria with a condition on the field name, if that is possible, and random other parts.
func (m *processModel) generateCriteria(s *schema, name string, allowsOr bool) (criteria Criteria) {
	if s == variableSchema && s.fields[name].group != nil && allowsOr {
		filter := m.generateVariableFilter()
		if filter.Conditions[0].Operator == OperatorExists {
			filter.Conditions[0].Values[0] = "true"
		}
		return Criteria{Conditions: append([]Condition{newCondition("name", OperatorEqual, filter.Name)}, filter.Conditions...)}
	}
	for _, name := range []string{name, pickOne(m.random, s.ListFilterFields()...)}[:1+m.random.IntN(2)] {
		if condition, ok := m.generateCondition(s, name); ok {
			criteria.Conditions = append(criteria.Conditions, condition)
		}
	}
	if s.matchVariable != nil && m.random.IntN(3) == 0 {
		criteria.Variables = []VariableFilter{m.generateVariableFilter()}
	} else if s.matchLocalVariable != nil && m.random.IntN(3) == 0 {
		criteria.LocalVariables = []VariableFilter{m.generateVariableFilter()}
	}
	for allowsOr && len(criteria.Or) < 3 && m.random.IntN(4) == 0 {
		criteria.Or = append(criteria.Or, m.generateCriteria(s, pickOne(m.random, s.ListFilterFields()...), false))
	}
	return criteria
}
