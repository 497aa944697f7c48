package humanize

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFormatCount(t *testing.T) {
	assert.Equal(t, "0 records", FormatCount(0, "record"))
	assert.Equal(t, "1 record", FormatCount(1, "record"))
	assert.Equal(t, "1 batch", FormatCount(1, "batch|batches"))
	assert.Equal(t, "1,001 batches", FormatCount(1001, "batch|batches"))
}
