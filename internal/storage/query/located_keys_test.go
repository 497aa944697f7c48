package query

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLocatedKeys_ToQueryBoundsClausesAndKeepsEveryKey(t *testing.T) {
	located := locatedKeys{unrestricted: []string{"live"}, archived: map[string][]string{}}
	for day := range 2000 {
		located.archived[fmt.Sprint("day-", day)] = []string{fmt.Sprint("key-", day)}
	}
	clauses := located.toQuery("id", "live-alias").Bool.Should
	assert.LessOrEqual(t, len(clauses), maxIndexGroupCount+1)
	assert.Equal(t, keySet{"live"}.toQuery("id"), clauses[0])
	keyCount := 0
	for _, clause := range clauses[1:] {
		indices, keys := clause.Bool.Filter[0].Terms["_index"].([]string), clause.Bool.Filter[1].Terms["id"].([]string)
		assert.Contains(t, indices, "live-alias")
		for _, index := range indices {
			assert.Subset(t, keys, located.archived[index])
		}
		keyCount += len(keys)
	}
	assert.Equal(t, len(located.archived), keyCount)
}

func TestSelectOverlappingPeriods_OmitsAdjacentPeriods(t *testing.T) {
	periods := []archivePeriod{{"after", 40, 49}, {"second day", 30, 39}, {"before", 0, 9}, {"first day", 20, 29}, {"month", 10, 30}}
	assert.Equal(t, []string{"month", "first day", "second day"}, selectOverlappingPeriods(periods))
}
