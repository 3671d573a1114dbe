package handlers

import (
	"context"
	"time"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/control/capacity"
	"github.com/poolweb/poolweb/internal/pool"
)

func (h *Handlers) capacityRoutes() []Route {
	s := capacity.Service{Core: h.core}
	return []Route{
		endpoint(h, api.Freeze, func(_ context.Context, actor pool.Actor, _ api.None) (api.Frozen, error) {
			id, err := s.Freeze(actor)
			return api.Frozen{Runtime: id}, err
		}),
		endpoint(h, api.Bootstrap, func(ctx context.Context, actor pool.Actor, in api.Bootstrapping) (api.Procedure, error) {
			return ProcedureOf(s.Bootstrap(ctx, actor, capacity.Start{Slot: in.Slot, Runtime: in.Runtime, After: in.After}, in.Given()))
		}),
		endpoint(h, api.ReplaceNext, func(ctx context.Context, actor pool.Actor, in api.Replacing) (api.Procedure, error) {
			swap := capacity.Replacement{Slot: in.Slot, Current: in.Current, Next: in.Next, Runtime: in.Runtime}
			return ProcedureOf(s.ReplaceNext(ctx, actor, swap, in.Given()))
		}),
		endpoint(h, api.StageUpgrade, func(ctx context.Context, actor pool.Actor, in api.Staging) (api.Procedure, error) {
			plan := capacity.Staging{Slot: in.Slot, Current: in.Current, Runtime: in.Runtime, Clear: in.Clear}
			return ProcedureOf(s.StageUpgrade(ctx, actor, plan, in.Given()))
		}),
		endpoint(h, api.Recover, func(ctx context.Context, actor pool.Actor, in api.SomeSlots) (api.Procedure, error) {
			return ProcedureOf(s.Recover(ctx, actor, in.Slot, in.Given()))
		}),
		endpoint(h, api.Pause, func(ctx context.Context, actor pool.Actor, in api.Pausing) (api.Procedure, error) {
			return ProcedureOf(s.Pause(ctx, actor, in.Slot, in.Reason, in.Given()))
		}),
		endpoint(h, api.Resume, func(ctx context.Context, actor pool.Actor, in api.SomeSlots) (api.Procedure, error) {
			return ProcedureOf(s.Resume(ctx, actor, in.Slot, in.Given()))
		}),
		endpoint(h, api.Reconcile, func(ctx context.Context, actor pool.Actor, in api.Reconciling) (api.Procedure, error) {
			return ProcedureOf(s.Reconcile(ctx, actor, in.Slot, in.Now, in.Given()))
		}),
		endpoint(h, api.MaximizePending, func(ctx context.Context, actor pool.Actor, in api.Maximizing) (api.Procedure, error) {
			holder := capacity.Pending{Slot: in.Slot, Job: in.Job}
			return ProcedureOf(s.MaximizePending(ctx, actor, holder, time.Duration(in.Walltime), in.Given()))
		}),
		endpoint(h, api.FitPending, func(ctx context.Context, actor pool.Actor, in api.PendingHolder) (api.Procedure, error) {
			return ProcedureOf(s.FitPending(ctx, actor, capacity.Pending{Slot: in.Slot, Job: in.Job}, in.Given()))
		}),
		endpoint(h, api.Exclude, func(ctx context.Context, actor pool.Actor, in api.Excluding) (api.Procedure, error) {
			return ProcedureOf(s.Exclude(ctx, actor, in.Node, in.Undo, in.Given()))
		}),
		endpoint(h, api.Retire, func(ctx context.Context, actor pool.Actor, in api.Retiring) (api.Procedure, error) {
			return ProcedureOf(s.Retire(ctx, actor, in.Slot, in.Now, in.Given()))
		}),
		endpoint(h, api.Adopt, func(ctx context.Context, actor pool.Actor, in api.Adopting) (api.Procedure, error) {
			return ProcedureOf(s.Adopt(ctx, actor, in.Slot, in.Jobs, in.Given()))
		}),
		endpoint(h, api.ServeLegacy, func(ctx context.Context, actor pool.Actor, in api.ServingLegacy) (api.Procedure, error) {
			return ProcedureOf(s.ServeLegacy(ctx, actor, in.Slot, in.Job, in.Given()))
		}),
	}
}
