package reference_test

import (
	"encoding/json/jsontext"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/testutil/reference"
)

func TestDiff_ReportsEachDifference(t *testing.T) {
	task := reference.Task{State: "CREATED", CreationTime: time.UnixMilli(1500).UTC()}
	expected := reference.Expected{Tasks: map[string]reference.Task{"1": task, "2": task, "3": task}}
	matching := jsontext.Value(`{"id":"1","state":"CREATED","creationTime":"1970-01-01T00:00:01.500Z","assignee":null,"priority":50,"extra":1}`)
	assert.Equal(t, []string{
		"form 9: unexpected",
		"task 1: duplicate",
		`task 2: assignee is "", expected no value`,
		`task 2: creationTime is absent, expected "1970-01-01T00:00:01.5Z"`,
		`task 2: state is "FAILED", expected "CREATED"`,
		"task 3: missing",
		`task {"id":4}: has no string id`,
	}, expected.Diff(reference.Documents{
		"task": {matching, matching, jsontext.Value(`{"id":"2","state":"FAILED","assignee":""}`), jsontext.Value(`{"id":4}`)},
		"form": {jsontext.Value(`{"id":"9"}`)},
	}))
}
