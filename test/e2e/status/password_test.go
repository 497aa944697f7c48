package status

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/tidemark-project/tidemark/internal/testutil"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

func TestHashPassword(t *testing.T) {
	t.Parallel()
	command := exec.Command(testutil.BuildBinary(t), "hash-password")
	command.Stdin = strings.NewReader("two words \r\n")
	hash, err := command.Output()
	require.NoError(t, err)
	assert.NoError(t, bcrypt.CompareHashAndPassword(bytes.TrimSpace(hash), []byte("two words ")))

	env := testenv.New(t)
	assert.Contains(t, env.Run(2, "hash-password").Stderr.String(), "1 to 72 bytes")
	assert.NotContains(t, env.Run(2, "hash-password", "hunter2").Stderr.String(), "hunter2")
}
