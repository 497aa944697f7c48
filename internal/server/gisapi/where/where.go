// Package where translates the SQL of an ArcGIS where clause into a filter. A clause is either translated completely
// or rejected, and its text only ever becomes values in the filter, never query syntax.
package where

import (
	"fmt"
	"unicode/utf8"

	"github.com/tidemark-project/tidemark/internal/server/gisapi"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/layer"
)

const (
	maxPredicates = 500
	maxNesting    = 100
	// maxListValues limits the values of all IN lists together, which determine the size of the filter.
	maxListValues = 100_000
)

// condition implements SQL's three-valued logic: a feature that lacks the field matches neither filter.
type condition struct{ whenTrue, whenFalse layer.Filter }

func (c condition) negate() condition { return condition{c.whenFalse, c.whenTrue} }

// conjoin returns the logical AND of conditions.
func conjoin(conditions ...condition) condition {
	if len(conditions) == 1 {
		return conditions[0]
	}
	var whenTrue, whenFalse []layer.Filter
	for _, c := range conditions {
		whenTrue, whenFalse = append(whenTrue, c.whenTrue), append(whenFalse, c.whenFalse)
	}
	return condition{layer.And(whenTrue...), layer.Or(whenFalse...)}
}

type parser struct {
	input                                 scanner
	resolveField                          func(name string) (gisapi.Field, error)
	predicateCount, listValueCount, depth int
}

// Parse returns the filter for clause. An empty clause matches every feature. Every error is an *httpjson.Error with status 400.
func Parse(clause string, resolveField func(name string) (gisapi.Field, error)) (layer.Filter, error) {
	if !utf8.ValidString(clause) {
		return layer.Filter{}, httpjson.BadRequestf("invalid where clause: not valid UTF-8")
	}
	p := parser{input: scanner{rest: clause}, resolveField: resolveField}
	p.input.advance()
	if p.input.current.kind == tokenEnd {
		return layer.MatchAll(), nil
	}
	parsed, err := p.parseDisjunction()
	if err == nil && p.input.current.kind != tokenEnd {
		err = p.input.newSyntaxError("AND, OR or the end of the clause")
	}
	if err != nil {
		return layer.Filter{}, httpjson.BadRequestf("invalid where clause: %v", err)
	}
	return parsed.whenTrue, nil
}

// parseDisjunction parses a OR b as NOT (NOT a AND NOT b).
func (p *parser) parseDisjunction() (condition, error) {
	negated, err := p.parseSeries("OR", func() (condition, error) {
		c, err := p.parseSeries("AND", p.parseFactor)
		return c.negate(), err
	})
	return negated.negate(), err
}

// parseSeries parses terms that are separated by keyword, and returns their logical AND.
func (p *parser) parseSeries(keyword string, parseTerm func() (condition, error)) (condition, error) {
	var terms []condition
	for {
		term, err := parseTerm()
		if err != nil {
			return condition{}, err
		}
		terms = append(terms, term)
		if !p.input.accept(keyword) {
			return conjoin(terms...), nil
		}
	}
}

func (p *parser) parseFactor() (condition, error) {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxNesting:
		return condition{}, fmt.Errorf("nested more than %d levels deep", maxNesting)
	case p.input.accept("NOT"):
		c, err := p.parseFactor()
		return c.negate(), err
	case p.input.accept("("):
		c, err := p.parseDisjunction()
		if err != nil {
			return c, err
		}
		return c, p.input.expect(")")
	case p.predicateCount == maxPredicates:
		return condition{}, fmt.Errorf("more than %d conditions: list values with IN", maxPredicates)
	}
	p.predicateCount++
	return p.parsePredicate()
}
