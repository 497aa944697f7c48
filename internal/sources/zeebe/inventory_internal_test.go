package zeebe

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCompareByDate_HourlyIndices(t *testing.T) {
	expected := []string{"z_job_8.9.0_2026-01-01_23", "z_job_8.10.0_2026-01-02_00", "z_job_8.10.0_2026-01-02_09", "z_job_8.10.0_2026-01-03"}
	assert.Equal(t, expected, slices.SortedFunc(slices.Values(expected), compareByDate))
}
