package handlers

import (
	"context"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/control/backup"
	"github.com/poolweb/poolweb/internal/pool"
)

func (h *Handlers) ledgerRoutes() []Route {
	return []Route{
		bareEndpoint(api.Backup, func(ctx context.Context, actor pool.Actor, in api.Consent) (api.Procedure, error) {
			return ProcedureOf(backup.Now(ctx, h.core, actor, in.Given()))
		}),
	}
}
