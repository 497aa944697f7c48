package httpjson

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMeasureDepth_IgnoresBracketsInStrings(t *testing.T) {
	for value, depth := range map[string]int{`1`: 0, `[[],[],{}]`: 2, `{"a":["[[\"{{"]}`: 2, `["\\",[[`: 3} {
		assert.Equal(t, depth, measureDepth([]byte(value)), value)
	}
}
