package store

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/model"
)

func newRunEvent(number int, result *model.RunResult, verified ...model.VerifiedPartition) model.RunEvent {
	return model.RunEvent{Run: model.Run{ID: strconv.Itoa(number), StartedAt: time.Unix(int64(number), 0), Result: result}, Verified: verified}
}

func TestRunHistory_Results(t *testing.T) {
	var history RunHistory
	history.Apply(newRunEvent(1, nil))
	history.Apply(newRunEvent(1, nil))
	assert.Nil(t, history.Last, "a repeated start ends nothing")
	history.Apply(newRunEvent(2, nil))
	assert.True(t, history.Last.HasResult(model.RunTerminated))
	history.Apply(newRunEvent(2, new(model.RunCancelled)))
	assert.Equal(t, "1", history.Failure.ID, "a cancelled run does not clear a failure")
	history.Apply(newRunEvent(3, new(model.RunCompleted)))
	history.Apply(newRunEvent(3, nil))
	assert.Equal(t, RunHistory{Last: new(newRunEvent(3, new(model.RunCompleted)).Run)}, history)
}

func TestRunHistory_OnlyCoveringVerificationClearsDifferences(t *testing.T) {
	type scope = model.VerifiedPartition
	monday, tuesday := time.Unix(1000, 0), time.Unix(2000, 0)
	found := scope{Partition: 2, Since: monday, Differences: 3}
	for name, test := range map[string]struct {
		later    scope
		expected []scope
	}{
		"same scope":                {scope{Partition: 2, Since: monday}, nil},
		"all times":                 {scope{Partition: 2}, nil},
		"later start":               {scope{Partition: 2, Since: tuesday}, []scope{found}},
		"later start, differences":  {scope{Partition: 2, Since: tuesday, Differences: 1}, []scope{found}},
		"other partition":           {scope{Partition: 1, Differences: 1}, []scope{{Partition: 1, Differences: 1}, found}},
		"wider scope, differences":  {scope{Partition: 2, Differences: 1}, []scope{{Partition: 2, Differences: 1}}},
		"wider scope, not finished": {scope{Partition: 2, Incomplete: true}, []scope{{Partition: 2, Since: monday, Differences: 3, Incomplete: true}}},
	} {
		var history RunHistory
		history.Apply(newRunEvent(1, new(model.RunCompleted), found))
		history.Apply(newRunEvent(2, new(model.RunCompleted), test.later))
		assert.ElementsMatch(t, test.expected, history.Unresolved, name)
	}
}
