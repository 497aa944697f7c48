package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// The limits apply to one value, including the values that it references.
const (
	maxPlaceholders = 100
	maxValueBytes   = 64 << 10
)

var placeholderPattern = regexp.MustCompile(`\\\$\{|\$\{([A-Za-z_][\w.-]*)(:-?|\})`)

// resolveValue expands ${NAME} and ${NAME:default} in a value from a file. NAME is an environment variable or, as
// in Spring, another key. Values of variables and flags are not expanded, because a password may contain "${".
func (r *reader) resolveValue(e *entry) (string, error) {
	return r.expandEntry(e, new(maxPlaceholders))
}

func (r *reader) expandEntry(e *entry, remaining *int) (string, error) {
	if !e.isFromFile() {
		return e.value, nil
	}
	return r.expandPlaceholders(e.value, remaining)
}

func (r *reader) expandPlaceholders(text string, remaining *int) (string, error) {
	var out strings.Builder
	for {
		if out.Len()+len(text) > maxValueBytes {
			return "", errors.New("is longer than the limit of 64 KiB")
		}
		match := placeholderPattern.FindStringSubmatchIndex(text)
		if match == nil {
			return out.String() + text, nil
		}
		out.WriteString(text[:match[0]])
		remainder := text[match[1]:]
		if match[2] < 0 {
			out.WriteString("${")
			text = remainder
			continue
		}
		*remaining--
		if *remaining < 0 {
			return "", fmt.Errorf("refers to itself, or through more than %d placeholders", maxPlaceholders)
		}
		var fallback *string
		if text[match[4]] == ':' {
			end := findClosingBrace(remainder)
			if end < 0 {
				return "", errors.New(`has a "${" that is not closed: add "}", or write "\${" for the literal characters`)
			}
			fallback, remainder = new(remainder[:end]), remainder[end+1:]
		}
		value, err := r.lookUpPlaceholder(text[match[2]:match[3]], fallback, remaining)
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		text = remainder
	}
}

func (r *reader) lookUpPlaceholder(name string, fallback *string, remaining *int) (string, error) {
	value, isSet := r.variables[name]
	e := r.entriesByName[normalizeKey(name)]
	// An upper-case name refers to a variable, even if a key has the same normalized name:
	// "server.port: ${SERVER_PORT:8080}" does not refer to itself.
	if e != nil && e.isFromFile() && name == strings.ToUpper(name) {
		e = nil
	}
	if e != nil {
		e.used = true
	}
	switch {
	case value != "":
		return value, nil
	case e != nil && e.value != "":
		return r.expandEntry(e, remaining)
	case fallback != nil:
		return r.expandPlaceholders(*fallback, remaining)
	case isSet:
		return "", nil
	}
	return "", fmt.Errorf("references %s, which is not set: set it, or add a default as in ${%[1]s:value}", name)
}

func findClosingBrace(text string) int {
	depth := 0
	for i, c := range text {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth == 0:
			return i
		case c == '}':
			depth--
		}
	}
	return -1
}
