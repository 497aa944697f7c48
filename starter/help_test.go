package starter

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestHelp_EveryCommandHasExample(t *testing.T) {
	var checkHelp func(*cobra.Command)
	checkHelp = func(command *cobra.Command) {
		assert.NotEmpty(t, command.Short, command.CommandPath())
		assert.Contains(t, command.Long+command.Example, command.CommandPath())
		for _, child := range command.Commands() {
			checkHelp(child)
		}
	}
	checkHelp(newRootCommand())
}
