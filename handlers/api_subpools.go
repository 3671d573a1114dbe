package handlers

import (
	"context"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/control/quota"
	"github.com/poolweb/poolweb/internal/pool"
)

func (h *Handlers) subpoolRoutes() []Route {
	return []Route{
		endpoint(h, api.ListSubpools, func(context.Context, pool.Actor, api.None) (api.Sharing, error) {
			return sharingOf(h.quota.List()), nil
		}),
		endpoint(h, api.CreateSubpool, h.createSubpool),
		endpoint(h, api.ScaleSubpool, func(ctx context.Context, actor pool.Actor, in api.Scaling) (api.SubpoolChange, error) {
			return subpoolChangeOf(h.quota.Scale(ctx, actor, quota.Scaling{Name: in.Name, Min: in.Min, Max: in.Max, Drain: in.Drain}, in.Given()))
		}),
		endpoint(h, api.SetTypes, func(ctx context.Context, actor pool.Actor, in api.Typing) (api.SubpoolChange, error) {
			return subpoolChangeOf(h.quota.SetTypes(ctx, actor, in.Name, in.Types, in.Given()))
		}),
		endpoint(h, api.BindSubpool, func(ctx context.Context, actor pool.Actor, in api.Binding) (api.SubpoolChange, error) {
			return subpoolChangeOf(h.quota.Bind(ctx, actor, in.Name, in.Drain, in.Given()))
		}),
		endpoint(h, api.UnbindSubpool, func(ctx context.Context, actor pool.Actor, in api.Confirmed) (api.SubpoolChange, error) {
			return subpoolChangeOf(h.quota.Unbind(ctx, actor, in.Name, in.Confirm, in.Given()))
		}),
		endpoint(h, api.DeleteSubpool, func(ctx context.Context, actor pool.Actor, in api.Confirmed) (api.SubpoolChange, error) {
			return subpoolChangeOf(h.quota.Delete(ctx, actor, in.Name, in.Confirm, in.Given()))
		}),
		endpoint(h, api.Rebind, func(ctx context.Context, actor pool.Actor, in api.Rebinding) (api.SubpoolChange, error) {
			return subpoolChangeOf(h.quota.Rebind(ctx, actor, quota.Rebinding{Nodes: in.Nodes, To: in.To, Drain: in.Drain}, in.Given()))
		}),
	}
}

func (h *Handlers) createSubpool(ctx context.Context, actor pool.Actor, in api.NewSubpool) (api.SubpoolChange, error) {
	sub := pool.Subpool{Name: in.Name, Description: in.Description, Types: in.Types, GPUType: in.GPUType}
	switch {
	case in.Min == nil:
		return api.SubpoolChange{}, pool.Invalid(pool.FieldMissing, pool.Args{Field: "min"})
	case in.Max == nil:
		return api.SubpoolChange{}, pool.Invalid(pool.FieldMissing, pool.Args{Field: "max"})
	case in.Step != nil && *in.Step == 0:
		return api.SubpoolChange{}, pool.Invalid(pool.BadValue, pool.Args{Field: "step", Value: "0", Want: "1 or more GPUs"})
	case in.Step != nil:
		sub.Step = *in.Step
	}
	sub.Min, sub.Max = *in.Min, *in.Max
	return subpoolChangeOf(h.quota.Create(ctx, actor, sub, in.Given()))
}

func subpoolChangeOf(change pool.SubpoolChange, err error) (api.SubpoolChange, error) {
	procedure, err := ProcedureOf(change.Procedure, err)
	return api.SubpoolChange{Procedure: procedure, Stops: append([]pool.Key{}, change.Stops...)}, err
}

func sharingOf(s pool.Sharing) api.Sharing {
	return api.Sharing{
		JobTypes: s.JobTypes, Nodes: listOf(s.Nodes, nodeShareOf),
		Totals: listOf(s.Totals, func(t pool.GPUTotal) api.GPUTotal { return api.GPUTotal(t) }),
		Subpools: listOf(s.Subpools, func(s pool.SubpoolStatus) api.Subpool {
			return api.Subpool{
				Name: s.Name, Description: s.Description, Types: s.Types, GPUType: s.GPUType, Step: s.Step, Min: s.Min, Max: s.Max,
				Used: s.Used, Borrowed: s.Borrowed, Queued: s.Queued, Bound: s.Bound, Nodes: listOf(s.Hosts, nodeShareOf),
				Leases: listOf(s.Leases, func(l pool.SubpoolLease) api.SubpoolLease { return api.SubpoolLease(l) }),
			}
		}),
	}
}

func nodeShareOf(n pool.NodeShare) api.NodeShare {
	return api.NodeShare{
		NodeRef: n.NodeRef, Host: api.Known(n.Host), Driver: api.Known(n.Driver), GPUs: n.GPUs, Subpool: api.Known(n.Subpool),
		State: n.State, Leaving: append([]pool.Key{}, n.Leaving...), Cause: optionalNote(n.Cause),
	}
}
