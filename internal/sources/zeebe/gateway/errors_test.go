package gateway

import (
	"errors"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzRejectionError_ParseDenial(f *testing.F) {
	for _, reason := range []string{"", "weight must be above 0", "it's\n'quoted'", "rejected with code 'NOT_FOUND'", "it has already been assigned"} {
		f.Add(reason)
	}
	f.Fuzz(func(t *testing.T, reason string) {
		rejection, isRejected := errors.AsType[*RejectionError](parseRejection("Command 'CLAIM' rejected with code 'INVALID_STATE': " +
			"Assignment of the User Task with key '1' was denied by Task Listener. Reason to deny: '" + reason + "'"))
		require.True(t, isRejected)
		parsed, isDenied := rejection.ParseDenial()
		assert.True(t, isDenied)
		if len(reason) < 800 && utf8.ValidString(reason) {
			assert.Equal(t, reason, parsed)
			assert.False(t, rejection.IsAlreadyAssigned())
		}
	})
}
