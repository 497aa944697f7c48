package projection

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOperation_StoresVariableNamesAsValues(t *testing.T) {
	released, err := Decode([]byte(`{"kind":"operation","command":{"variables":{"b":"1","a":"2"},"snapshot":{"c":"3"},"stamp":"7.1"}}`))
	require.NoError(t, err)
	encoded, err := Encode(released)
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"variables":[{"name":"a","value":"2"},{"name":"b","value":"1"}],"snapshot":[{"name":"c","value":"3"}]`)
	decoded, err := Decode(encoded)
	require.NoError(t, err)
	assert.Equal(t, released, decoded)
}

func TestOperation_MergeKeepsConfirmation(t *testing.T) {
	confirmed := Operation{State: StateCompleted, Assignee: "corrected"}
	unconfirmed := Operation{State: StateCompleted, Assignee: "requested", AwaitsRecord: true}
	for _, pair := range [][2]Operation{{confirmed, unconfirmed}, {unconfirmed, confirmed}} {
		Merge(&pair[0], &pair[1])
		assert.Equal(t, confirmed, pair[1])
	}
}
