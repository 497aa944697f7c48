package zeebe

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
)

type variable struct {
	key         int64
	name, value string
}

func (e *element) findLocalVariable(name string) *variable {
	for _, v := range e.variables {
		if v.name == name {
			return v
		}
	}
	return nil
}

// collectVisibleVariables returns the value of each name in the innermost scope of e that defines it.
func (e *element) collectVisibleVariables() Variables {
	visible := Variables{}
	if e.parent != nil {
		visible = e.parent.collectVisibleVariables()
	}
	for _, v := range e.variables {
		visible[v.name] = jsontext.Value(v.value)
	}
	return visible
}

func (b *Broker) setLocalVariables(scope *element, variables Variables) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		b.setVariable(scope, name, string(variables[name]))
	}
}

// propagateVariables writes each variable to the innermost scope that defines its name, or else to the root scope.
func (b *Broker) propagateVariables(from *element, variables Variables) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		scope := from
		for scope.parent != nil && scope.findLocalVariable(name) == nil {
			scope = scope.parent
		}
		b.setVariable(scope, name, string(variables[name]))
	}
}

// setVariable writes no record if the value is unchanged.
func (b *Broker) setVariable(scope *element, name, value string) {
	v, intent := scope.findLocalVariable(name), "UPDATED"
	if v == nil {
		v, intent = &variable{key: scope.instance.partition.newKey(), name: name}, "CREATED"
		scope.variables = append(scope.variables, v)
	} else if v.value == value {
		return
	}
	v.value = value
	b.writeVariable(scope, v, intent, value)
	b.saveState(&b.history.Variables, v.key, VariableState{Name: name, Value: value, ScopeKey: scope.key, InstanceKey: scope.instance.key})
}

func (b *Broker) writeVariable(scope *element, v *variable, intent, value string) {
	b.writeRecord(scope.instance.partition, v.key, "VARIABLE", intent,
		VariableValue{InstanceFields: b.buildInstanceFields(scope.instance), Name: v.name, Value: value, ScopeKey: scope.key})
}

// compact validates the values and removes their whitespace, which Zeebe's MessagePack does not preserve.
func (v Variables) compact() (Variables, error) {
	compacted := Variables{}
	for name, value := range v {
		value = value.Clone()
		if err := value.Compact(); err != nil {
			return nil, fmt.Errorf("variable %q: %w", name, err)
		}
		compacted[name] = value
	}
	return compacted, nil
}
