package upgrade

import (
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

// statusReport is the part of `tidemark status --json` that the test reads. It does not use the
// status package's types, because it must also decode the released binary's output.
type statusReport struct {
	Temporal struct {
		Address string `json:"address"`
	} `json:"temporal"`
	Import struct {
		Partitions []partitionStatus `json:"partitions"`
	} `json:"import"`
	Archive  scheduledJobStatus `json:"archive"`
	Sync     scheduledJobStatus `json:"sync"`
	Problems []any              `json:"problems"`
}

type partitionStatus struct {
	ID            int    `json:"partitionId"`
	State         string `json:"state"`
	RecordsBehind int64  `json:"recordsBehind"`
}

type scheduledJobStatus struct {
	Schedule *struct {
		Paused bool `json:"paused"`
	} `json:"schedule"`
}

// readStatus ignores the exit status, so that a caller can wait for the report's problems to clear.
func readStatus(t require.TestingT, env *testenv.Environment) (report statusReport) {
	process := env.Start("status", "--json")
	process.Wait()
	require.NoError(t, jsoncodec.Unmarshal([]byte(process.Stdout.String()), &report), process.Stderr.String())
	return report
}
