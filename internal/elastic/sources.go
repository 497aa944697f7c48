package elastic

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// The nesting depth of a hit's members in each type of response.
const (
	multiGetHitDepth    = 3 // {"docs":[{
	searchHitDepth      = 4 // {"hits":{"hits":[{
	multiSearchHitDepth = 6 // {"responses":[{"hits":{"hits":[{
)

// extractedSources holds the _source objects of a response, in order.
type extractedSources [][]byte

// decodeWithoutSources decodes body into out, with each hit's _source replaced by its index in the result.
// The sources bypass the JSON decoder: they are parsed only once, by their consumer, and one that exceeds the
// decoder's depth limit is rejected alone instead of failing its whole page.
func decodeWithoutSources(body []byte, hitDepth int, out any) (extractedSources, error) {
	if !bytes.Contains(body, []byte(`"_source"`)) {
		return nil, jsoncodec.DecodeDocument(body, out)
	}
	var (
		sources                  extractedSources
		lastString               []byte
		depth, copiedUpTo, start int
	)
	envelope := make([]byte, 0, len(body)/4) // A typical hit's source is five times as long as its other members.
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '"':
			first := i + 1
			i = findClosingQuote(body, first)
			lastString = body[first:i]
		case '{', '[':
			if depth == hitDepth && body[i] == '{' && string(lastString) == "_source" {
				start = i
			}
			depth++
		case '}', ']':
			depth--
			if depth == hitDepth && start > 0 {
				envelope = strconv.AppendInt(append(envelope, body[copiedUpTo:start]...), int64(len(sources)), 10)
				sources = append(sources, bytes.Clone(body[start:i+1]))
				start, copiedUpTo = 0, i+1
			}
		}
	}
	return sources, jsoncodec.DecodeDocument(append(envelope, body[copiedUpTo:]...), out)
}

// findClosingQuote returns the index of the first unescaped quote at or after start, or len(body).
func findClosingQuote(body []byte, start int) int {
	for {
		offset := bytes.IndexByte(body[start:], '"')
		if offset < 0 {
			return len(body)
		}
		quote := start + offset
		if offset == 0 || body[quote-1] != '\\' || (offset-len(bytes.TrimRight(body[start:quote], `\`)))%2 == 0 {
			return quote
		}
		start = quote + 1
	}
}

// restore replaces the index in hit.Source by the source that it refers to.
func (s extractedSources) restore(hit *Hit) error {
	if len(hit.Source) == 0 {
		return nil
	}
	index, err := strconv.Atoi(string(hit.Source))
	if err != nil || index < 0 || index >= len(s) {
		return errors.New("_source is not an object")
	}
	hit.Source = s[index]
	return nil
}

func (s extractedSources) restoreAll(hits []Hit) (err error) {
	for i := range hits {
		err = errors.Join(err, s.restore(&hits[i]))
	}
	return err
}
