package projection

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/jsontext"
	"strings"
	"sync"
	"unicode/utf8"
)

// A term of Variable.Leaves is a LeafPath, a type tag and a value. Paths and values are JSON-escaped, so they contain no
// control character, and the tags are control characters.
const (
	// textTag precedes the JSON text of a string, boolean, null, empty object or empty array. It also follows a text
	// that is truncated to maxLeafTextBytes.
	textTag = '\t'
	// numberTag precedes an order-preserving encoding, a space and, except at RootPath, the number's canonical text.
	numberTag = '\n'
	// hashTag precedes the hash of a truncated text.
	hashTag = '\r'
	// OverflowTerm marks a variable with a leaf that has no term, because it exceeds one of the bounds.
	OverflowTerm = "!"
)

// Bounds of the terms of one variable.
const (
	MaxLeafCount     = 256
	maxLeafBytes     = 32 << 10
	maxLeafPathBytes = 512
	maxLeafTextBytes = 256
)

// LeafPath is the position of a value within a variable: a dot before each object key. Arrays add nothing.
type LeafPath string

// RootPath is the position of the variable's whole value.
const RootPath LeafPath = ""

// NewLeafPath returns the path for object keys that are joined by dots.
func NewLeafPath(keys string) LeafPath {
	quoted, _ := jsontext.AppendQuote(nil, keys) // Invalid UTF-8 is replaced, as it is in a stored document.
	return LeafPath("." + string(quoted[1:len(quoted)-1]))
}

// FormatEqualityTerm returns the term of a value at p that equals the JSON text. At RootPath, only a number or a
// truncated value has one. isLeaf is false if text is an object or array with members, and p is not RootPath.
func (p LeafPath) FormatEqualityTerm(text string) (term string, isLeaf bool) {
	value := jsontext.Value(strings.TrimSpace(text))
	if number, isNumber := parseDecimal(value); isNumber {
		return string(appendNumberTerm([]byte(p), number, p != RootPath)), true
	}
	if p == RootPath {
		return string(appendHash(nil, []byte(text))), true
	}
	if value.Compact() != nil {
		return string(p), true // No term lacks a tag, so invalid JSON matches nothing.
	}
	if value.Kind() == '"' {
		value = normalizeString(value)
	} else if len(value) > len("{}") && (value.Kind() == '{' || value.Kind() == '[') {
		return "", false
	}
	if len(value) > maxLeafTextBytes {
		return string(appendHash([]byte(p), value)), true
	}
	return string(p) + string(textTag) + string(value), true
}

// FormatPatterns returns the wildcard patterns for the terms at p whose JSON text matches pattern.
func (p LeafPath) FormatPatterns(pattern string) []string {
	prefix := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`).Replace(string(p))
	return []string{prefix + string(textTag) + pattern, prefix + string(numberTag) + "* " + pattern}
}

// FormatNumberBounds returns two strings that enclose only the term of the number text at p.
func (p LeafPath) FormatNumberBounds(text string) (below, above string, isNumber bool) {
	number, isNumber := parseDecimal([]byte(strings.TrimSpace(text)))
	below = string(number.appendSortable(append([]byte(p), numberTag)))
	return below, below + string(' '+1), isNumber
}

// FormatNumberRange returns the half-open range of the terms of numbers at p.
func (p LeafPath) FormatNumberRange() (lower, upper string) {
	return p.formatRange(numberTag, numberTag)
}

// FormatHashRange returns the half-open range of the terms that mark a truncated text at p.
func (p LeafPath) FormatHashRange() (lower, upper string) { return p.formatRange(hashTag, hashTag) }

// FormatLeafRange returns the half-open range of all terms at p.
func (p LeafPath) FormatLeafRange() (lower, upper string) { return p.formatRange(textTag, hashTag) }

// FormatDescendantRange returns the half-open range of all terms below p.
func (p LeafPath) FormatDescendantRange() (lower, upper string) { return p.formatRange('.', '.') }

func (p LeafPath) formatRange(first, last rune) (lower, upper string) {
	return string(p) + string(first), string(p) + string(last+1)
}

func appendNumberTerm(term []byte, number decimal, includesText bool) []byte {
	term = append(number.appendSortable(append(term, numberTag)), ' ')
	if includesText {
		return number.appendText(term)
	}
	return term
}

func appendHash(term, text []byte) []byte {
	sum := sha256.Sum256(text)
	return base64.RawURLEncoding.AppendEncode(append(term, hashTag), sum[:18])
}

// normalizeString returns the valid JSON string quoted with only the escape sequences that JSON requires.
func normalizeString(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted
	}
	// Both functions replace what is not valid Unicode.
	text, _ := jsontext.AppendUnquote(nil, quoted)
	quoted, _ = jsontext.AppendQuote(nil, text)
	return quoted
}

// leafIndexer has the reusable buffers for the terms of one variable.
type leafIndexer struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
	path    []byte
	// terms is the concatenation of the terms, and ends has the end offset of each.
	terms       []byte
	ends        []int
	hasOverflow bool
}

var (
	leafIndexers       = sync.Pool{New: func() any { return &leafIndexer{} }}
	leafDecoderOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// IndexLeaves sets v.Leaves from v's value. A string, boolean or null needs no term, because the field value has it.
func (v *Variable) IndexLeaves() {
	v.Leaves = nil
	text := v.FullText()
	if text == "" || !v.IsPreview && strings.IndexByte(`"tfn`, text[0]) >= 0 {
		return
	}
	indexer := leafIndexers.Get().(*leafIndexer)
	defer leafIndexers.Put(indexer)
	v.Leaves = indexer.listTerms(text, v.FullValue != "")
}

func (x *leafIndexer) listTerms(text string, isPreview bool) []string {
	x.path, x.terms, x.ends, x.hasOverflow = x.path[:0], x.terms[:0], x.ends[:0], false
	x.input.Reset()
	x.input.WriteString(text)
	if isPreview {
		x.terms = appendHash(x.terms, x.input.Bytes())
		x.endTerm()
	}
	x.decoder.Reset(&x.input, leafDecoderOptions...)
	if !x.readValue(true) {
		x.hasOverflow = x.hasOverflow || len(x.path) > 0 // The leaves that precede invalid JSON keep their terms.
	}
	if x.hasOverflow {
		x.terms = append(x.terms, OverflowTerm...)
		x.endTerm()
	}
	if len(x.ends) == 0 {
		return nil
	}
	joined, terms, start := string(x.terms), make([]string, len(x.ends)), 0
	for i, end := range x.ends {
		terms[i], start = joined[start:end], end
	}
	return terms
}

func (x *leafIndexer) endTerm() { x.ends = append(x.ends, len(x.terms)) }

// readValue adds the terms of the next value. It returns false if the JSON is invalid or no further term is allowed.
func (x *leafIndexer) readValue(isRoot bool) bool {
	kind := x.decoder.PeekKind()
	if kind != '{' && kind != '[' {
		value, err := x.decoder.ReadValue()
		// The scalars of a root array have no path, and must not match a condition on the whole value.
		return err == nil && (len(x.path) == 0 && (!isRoot || kind != '0') || x.addLeaf(value))
	}
	if _, err := x.decoder.ReadToken(); err != nil {
		return false
	}
	pathLength, isEmpty := len(x.path), true
	for ; x.decoder.PeekKind() != '}' && x.decoder.PeekKind() != ']'; isEmpty = false {
		if kind == '{' {
			key, err := x.decoder.ReadValue()
			if err != nil {
				return false
			}
			key = normalizeString(key)
			x.path = append(append(x.path, '.'), key[1:len(key)-1]...)
		}
		if !x.readValue(false) {
			return false
		}
		x.path = x.path[:pathLength]
	}
	if _, err := x.decoder.ReadToken(); err != nil {
		return false
	}
	// In ASCII, each closing bracket is two after its opening one.
	return !isEmpty || pathLength == 0 || x.addLeaf([]byte{byte(kind), byte(kind) + 2})
}

func (x *leafIndexer) addLeaf(value jsontext.Value) bool {
	if len(x.ends) >= MaxLeafCount || len(x.terms) >= maxLeafBytes {
		x.hasOverflow = true
		return false
	}
	number, isNumber := parseDecimal(value)
	if len(x.path) > maxLeafPathBytes || !isNumber && value.Kind() == '0' {
		x.hasOverflow = true
		return true
	}
	if value.Kind() == '"' {
		value = normalizeString(value)
	}
	x.terms = append(x.terms, x.path...)
	switch {
	case isNumber:
		x.terms = appendNumberTerm(x.terms, number, len(x.path) > 0)
	case len(value) <= maxLeafTextBytes:
		x.terms = append(append(x.terms, textTag), value...)
	default:
		x.terms = appendHash(x.terms, value)
		x.endTerm()
		end := maxLeafTextBytes
		for end > 0 && !utf8.RuneStart(value[end]) {
			end--
		}
		x.terms = append(append(append(append(x.terms, x.path...), textTag), value[:end]...), textTag)
	}
	x.endTerm()
	return true
}
