package service

import (
	"log/slog"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/jobs/archiver"
	"github.com/tidemark-project/tidemark/internal/testutil/faultproxy"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
	"github.com/tidemark-project/tidemark/model"
)

func TestCheckSchedule_EnablesDirectArchivingOnlyAfterStoringThePause(t *testing.T) {
	const cron = "0 0 29 2 *"
	env, ctx := testenv.New(t), t.Context()
	require.NoError(t, env.Store.Schema.Migrate(ctx))
	// Format 1 has the pause of a Schedule only in Temporal.
	require.NoError(t, env.Jobs.EnsureSchedule(ctx, model.JobArchive, cron, true))
	schedule := env.Jobs.Temporal.ScheduleClient().GetHandle(ctx, env.Jobs.Prefix.JobID(model.JobArchive))
	require.NoError(t, schedule.Pause(ctx, client.SchedulePauseOptions{}))

	proxy, settings := env.StartProxy(), config.Default()
	settings.IndexPrefix, settings.Target.URL, settings.Source.URL = env.Store.Prefix, proxy.URL, proxy.URL
	deps, err := NewDependencies(settings, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	node := &Node{deps: deps, connection: Connection{Jobs: env.Jobs}}
	node.connection.Jobs.State = deps.Store.State
	direct, isDirect := deps.Importer.DirectArchive.(*archiver.Direct)
	require.True(t, isDirect)
	assert.False(t, direct.IsEnabled())

	proxy.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.Respond(http.StatusForbidden, "{}") })
	require.Error(t, node.checkSchedule(ctx, model.JobArchive, cron, true))
	assert.False(t, direct.IsEnabled())

	proxy.SetHook(func(faultproxy.Request) faultproxy.Action { return faultproxy.Pass() })
	require.NoError(t, node.checkSchedule(ctx, model.JobArchive, cron, true))
	assert.True(t, direct.IsEnabled())
	isPaused, err := env.Store.State.IsPaused(ctx, model.SourceID{Job: model.JobArchive})
	require.NoError(t, err)
	assert.True(t, isPaused)

	require.NoError(t, node.checkSchedule(ctx, model.JobArchive, cron, false))
	assert.False(t, direct.IsEnabled(), "in `tidemark worker`")
}
