package osdu

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

type predicate func(*Record) bool

const maxClauses = 1024

var (
	queryToken  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[()\[\]{}:"]|[^\s()\[\]{}:"]+`)
	queryEscape = regexp.MustCompile(`\\(.)`)
)

// parseQuery parses the subset of Lucene syntax that Tidemark sends: field:value, field:(a OR b), ranges, AND, OR and
// parentheses. Values are compared as strings.
func parseQuery(query string) (predicate, error) {
	p := &parser{tokens: queryToken.FindAllString(query, -1)}
	if len(p.tokens) == 0 {
		return func(*Record) bool { return true }, nil
	}
	matches := p.parseOr()
	if len(p.tokens) > 0 {
		p.fail()
	}
	return matches, p.err
}

type parser struct {
	tokens []string
	err    error
}

func (p *parser) fail() {
	p.err = cmp.Or(p.err, fmt.Errorf("cannot parse the query at %q", strings.Join(p.tokens, " ")))
	p.tokens = nil
}

func (p *parser) accept(token string) bool {
	if len(p.tokens) == 0 || p.tokens[0] != token {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail()
	}
}

// parseWord consumes a field name or a value, which may be quoted.
func (p *parser) parseWord() (text string) {
	if len(p.tokens) == 0 || strings.Contains(`()[]{}:"`, p.tokens[0]) {
		p.fail()
		return ""
	}
	text, p.tokens = p.tokens[0], p.tokens[1:]
	if text[0] == '"' {
		return queryEscape.ReplaceAllString(text[1:len(text)-1], "$1")
	}
	return text
}

func (p *parser) hasOperand() bool { return len(p.tokens) > 0 && p.tokens[0] != ")" }

// parseOr parses a disjunction. The default operator is OR.
func (p *parser) parseOr() predicate {
	options := []predicate{p.parseAnd()}
	for p.accept("OR") || p.hasOperand() {
		options = append(options, p.parseAnd())
	}
	return func(r *Record) bool {
		return slices.ContainsFunc(options, func(matches predicate) bool { return matches(r) })
	}
}

func (p *parser) parseAnd() predicate {
	first := p.parseClause()
	if !p.accept("AND") {
		return first
	}
	rest := p.parseAnd()
	return func(r *Record) bool { return rest(r) && first(r) }
}

func (p *parser) parseClause() predicate {
	if p.accept("(") {
		defer p.expect(")")
		return p.parseOr()
	}
	field := p.parseWord()
	p.expect(":")
	var matchValue func(string) bool
	switch {
	case p.accept("("):
		matchValue = p.parseValueList()
	case p.accept("["):
		matchValue = p.parseRange(true)
	case p.accept("{"):
		matchValue = p.parseRange(false)
	default:
		term := p.parseWord()
		matchValue = func(value string) bool { return value == term }
	}
	return func(r *Record) bool {
		value := r.getField(field)
		return value != "" && matchValue(value)
	}
}

func (p *parser) parseValueList() func(string) bool {
	terms := map[string]bool{}
	for p.accept("OR") || p.hasOperand() {
		terms[p.parseWord()] = true
	}
	p.expect(")")
	if len(terms) > maxClauses {
		p.err = errors.New("too many clauses")
	}
	return func(value string) bool { return terms[value] }
}

// parseRange parses a range after its opening bracket. The upper bound is inclusive, and * is unbounded.
func (p *parser) parseRange(includesLow bool) func(string) bool {
	low := p.parseWord()
	p.expect("TO")
	high := p.parseWord()
	p.expect("]")
	return func(value string) bool {
		return (low == "*" || value > low || includesLow && value == low) && (high == "*" || value <= high)
	}
}
