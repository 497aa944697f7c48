package httpjson

import (
	"context"
	"encoding/json/jsontext"
	"strconv"
	"strings"

	"github.com/tidemark-project/tidemark/internal/memory"
)

// Limits of a command. MaxCommandBytes is twice Zeebe's default limit, because escaping JSON inside a string enlarges it.
const (
	MaxCommandBytes  = 8 << 20
	MaxUserNameBytes = 256
	maxVariableCount = 10_000
	maxNameBytes     = 8192
	maxValueDepth    = 200
)

// documentOverheadBytes is the memory for storing one variable, in addition to its name and value.
const documentOverheadBytes = 1 << 10

// ValidateAssignee returns an error with status 400 if assignee is blank or too long.
func ValidateAssignee(assignee string) error {
	if strings.TrimSpace(assignee) == "" || len(assignee) > MaxUserNameBytes {
		return BadRequestf("the assignee must have 1 to %d bytes", MaxUserNameBytes)
	}
	return nil
}

// Variables are the variables of a command, by name. Each value is compact JSON text, as Zeebe exports it.
type Variables map[string]string

// Add validates a variable, and reserves the memory for storing it. It replaces an earlier value of name.
func (v Variables) Add(ctx context.Context, name, text string) error {
	value := jsontext.Value(text)
	switch {
	case len(v) == maxVariableCount && v[name] == "":
		return BadRequestf("there are more than %d variables", maxVariableCount)
	case name == "" || len(name) > maxNameBytes:
		return BadRequestf("a variable's name must have 1 to %d bytes", maxNameBytes)
	case measureDepth(value) > maxValueDepth:
		return BadRequestf("the value of the variable %.100s is nested more than %d levels deep", strconv.Quote(name), maxValueDepth)
	}
	if err := value.Compact(); err != nil {
		return BadRequestf("the value of the variable %.100s is not JSON: a string value must include its double quotes", strconv.Quote(name))
	}
	v[name] = string(value)
	return memory.Reserve(ctx, documentOverheadBytes)
}

// measureDepth returns the maximum nesting depth of arrays and objects in value, which may be invalid JSON.
func measureDepth(value []byte) (maxDepth int) {
	depth, quoted := 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
			maxDepth = max(maxDepth, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return maxDepth
}
