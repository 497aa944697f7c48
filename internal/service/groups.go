package service

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/gateway"
	"github.com/tidemark-project/tidemark/internal/storage/access"
)

const (
	groupRefreshInterval = time.Minute
	groupRetryInterval   = 10 * time.Second
)

// groupDirectory caches the aliases of Zeebe's groups, so that no request waits for the gateway.
type groupDirectory struct {
	gateway *gateway.Client
	log     *slog.Logger
	aliases atomic.Value
}

// getAliases returns nil until a refresh has succeeded.
func (d *groupDirectory) getAliases() access.GroupAliases {
	aliases, _ := d.aliases.Load().(access.GroupAliases)
	return aliases
}

// refresh keeps the previous aliases after an error.
func (d *groupDirectory) refresh(ctx context.Context) error {
	names, err := d.gateway.ListGroupNames(ctx)
	if err == nil {
		d.aliases.Store(access.NewGroupAliases(names))
	}
	return err
}

// refreshUntilDone logs the first of consecutive errors.
func (d *groupDirectory) refreshUntilDone(ctx context.Context) {
	for hasFailed := false; ; {
		err, interval := d.refresh(ctx), groupRefreshInterval
		if err != nil {
			interval = groupRetryInterval
		}
		if err != nil && !hasFailed && ctx.Err() == nil {
			d.log.Warn("a candidate group's id may not match its name until Zeebe's groups can be read", "reason", err)
		}
		hasFailed = err != nil
		if concurrency.Sleep(ctx, interval) != nil {
			return
		}
	}
}
