package layer

import (
	"encoding/json/jsontext"
	"strconv"
)

// WithEstimate returns q, which must be sorted by one text property, as skipToSample would: positioned after the feature
// with text and objectID, and with the estimated end endText.
func (q Query) WithEstimate(text string, objectID int, endText string) Query {
	q.position = []jsontext.Value{jsontext.Value(strconv.Quote(textKeyPrefix + text)), jsontext.Value(strconv.Itoa(objectID))}
	q.estimatedEnd = jsontext.Value(strconv.Quote(textKeyPrefix + endText))
	return q
}
