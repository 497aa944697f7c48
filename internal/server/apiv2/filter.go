package apiv2

import (
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

// fieldTable describes the filter fields of an entity. Every query.Entity implements it.
type fieldTable interface {
	LookUpField(name string) (query.FieldType, error)
}

// filterParser converts a filter to query.Criteria. It checks JSON types, and package query checks operators and values.
type filterParser struct {
	fields fieldTable
	// conditionCount stops the parsing of an oversized filter early.
	conditionCount int
}

func parseFilter(fields fieldTable, filter jsontext.Value) (query.Criteria, error) {
	return (&filterParser{fields: fields}).parseCriteria("filter", filter)
}

func (p *filterParser) parseCriteria(path string, filter jsontext.Value) (criteria query.Criteria, err error) {
	err = visitMembers(path, filter, func(name string, value jsontext.Value) (err error) {
		switch fieldPath := path + "." + name; name {
		case "$or":
			if path != "filter" {
				return httpjson.BadRequestf("$or cannot be nested")
			}
			return visitElements(fieldPath, value, query.MaxConditionCount, func(element jsontext.Value) error {
				alternative, err := p.parseCriteria(fieldPath, element)
				criteria.Or = append(criteria.Or, alternative)
				return err
			})
		case "variables", "processInstanceVariables":
			criteria.Variables, err = p.appendVariableFilters(criteria.Variables, fieldPath, value)
		case "localVariables":
			criteria.LocalVariables, err = p.appendVariableFilters(criteria.LocalVariables, fieldPath, value)
		default:
			fieldType, err := p.fields.LookUpField(name)
			if err != nil {
				return err
			}
			conditions, err := p.parseConditions(fieldPath, name, fieldType, value)
			criteria.Conditions = append(criteria.Conditions, conditions...)
			return err
		}
		return err
	})
	return criteria, err
}

func (p *filterParser) appendVariableFilters(filters []query.VariableFilter, path string, array jsontext.Value) ([]query.VariableFilter, error) {
	err := visitElements(path, array, query.MaxConditionCount, func(element jsontext.Value) error {
		var filter query.VariableFilter
		err := visitMembers("an element of "+path, element, func(name string, value jsontext.Value) (err error) {
			switch name {
			case "name":
				filter.Name, err = parseScalar(path+".name", query.TypeText, value)
			case "value":
				filter.Conditions, err = p.parseConditions(path+".value", "", query.TypeJSON, value)
			default:
				err = httpjson.BadRequestf("an element of %s has the unknown field %.100q; the fields are name and value", path, name)
			}
			return err
		})
		if err == nil && (filter.Name == "" || len(filter.Conditions) == 0) {
			err = httpjson.BadRequestf("each element of %s needs a name and a value", path)
		}
		filters = append(filters, filter)
		return err
	})
	return filters, err
}

// parseConditions parses the value of one field: null, a value to compare with, an array of tags, or an object of operators.
func (p *filterParser) parseConditions(path, field string, fieldType query.FieldType, value jsontext.Value) (conditions []query.Condition, err error) {
	appendCondition := func(path string, operator query.Operator, operand jsontext.Value) error {
		if p.conditionCount++; p.conditionCount > query.MaxConditionCount {
			return httpjson.BadRequestf("the filter has more than %d conditions", query.MaxConditionCount)
		}
		values, err := parseOperand(path, fieldType, operator, operand)
		conditions = append(conditions, query.Condition{Field: field, Operator: operator, Values: values})
		return err
	}
	switch {
	case isAbsent(value):
	case fieldType == query.TypeTags:
		err = visitElements(path, value, query.MaxConditionCount, func(tag jsontext.Value) error { return appendCondition(path, query.OperatorEqual, tag) })
	case value.Kind() != jsontext.KindBeginObject:
		err = appendCondition(path, query.OperatorEqual, value)
	default:
		err = visitOperators(path, value, appendCondition)
	}
	return conditions, err
}

// visitOperators skips null operands. Camunda's Java client sends an empty $in and $notIn beside every operator, so an
// empty list is visited only if no other operator has a value.
func visitOperators(path string, object jsontext.Value, visit func(path string, operator query.Operator, operand jsontext.Value) error) error {
	var emptyListOperator query.Operator
	hasValue := false
	err := visitMembers(path, object, func(name string, operand jsontext.Value) error {
		switch operator := query.Operator(name); {
		case !slices.Contains(operators, name):
			return httpjson.BadRequestf("%s has the unknown operator %.40q; the operators are %s", path, name, strings.Join(operators, ", "))
		case isAbsent(operand):
		case isEmptyArray(operand) && (operator == query.OperatorIn || operator == query.OperatorNotIn):
			if emptyListOperator != query.OperatorIn { // An empty $in matches nothing, whatever $notIn is.
				emptyListOperator = operator
			}
		default:
			hasValue = true
			return visit(path+"."+name, operator, operand)
		}
		return nil
	})
	switch {
	case err != nil || hasValue:
		return err
	case emptyListOperator == "":
		return httpjson.BadRequestf("%s has no operator with a value", path)
	}
	return visit(path, emptyListOperator, jsontext.Value("[]"))
}

var operators = []string{"$eq", "$neq", "$exists", "$in", "$notIn", "$like", "$gt", "$gte", "$lt", "$lte"}

func parseOperand(path string, fieldType query.FieldType, operator query.Operator, operand jsontext.Value) (values []string, err error) {
	if operator == query.OperatorExists {
		fieldType = query.TypeBoolean
	}
	appendValue := func(value jsontext.Value) error {
		text, err := parseScalar(path, fieldType, value)
		values = append(values, text)
		return err
	}
	if operator == query.OperatorIn || operator == query.OperatorNotIn {
		err = visitElements(path, operand, query.MaxValueCount, appendValue)
	} else {
		err = appendValue(operand)
	}
	return values, err
}

// parseScalar returns the text of value, which must have the JSON type of fieldType. A key may be a string or a number.
func parseScalar(path string, fieldType query.FieldType, value jsontext.Value) (text string, err error) {
	kind, expected := value.Kind(), "a string"
	switch {
	case fieldType == query.TypeBoolean:
		expected = "true or false"
		if kind == jsontext.KindTrue || kind == jsontext.KindFalse {
			return string(value), nil
		}
	case fieldType == query.TypeInteger:
		expected = "a number"
		if kind == jsontext.KindNumber {
			return string(value), nil
		}
	case fieldType == query.TypeKey && kind == jsontext.KindNumber:
		return string(value), nil
	case kind == jsontext.KindString:
		err = jsoncodec.Unmarshal(value, &text)
		return text, err
	case fieldType == query.TypeJSON:
		expected = `a string of JSON text, such as "42" or "\"rail\""`
	}
	return "", httpjson.BadRequestf("%s is %.40s, but must be %s", path, string(value), expected)
}
