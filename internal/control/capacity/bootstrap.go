package capacity

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/poolweb/poolweb/internal/chain"
	"github.com/poolweb/poolweb/internal/pool"
)

// Freeze makes a runtime of the running binary and today's policy.
func (s Service) Freeze(actor pool.Actor) (pool.RuntimeID, error) {
	if err := actor.MayOperate(); err != nil {
		return "", err
	}
	rt, err := s.Core.Home.FreezeSelf(s.Core.Config().Policy)
	return rt.ID, s.Core.HomeError(err)
}

// Start is the input of Bootstrap.
type Start struct {
	Slot    pool.SlotName
	Runtime pool.RuntimeID // empty: freeze one
	After   pool.JobID     // a job from outside the chain to queue behind
}

// Bootstrap submits a slot's first holder. It also restarts a chain that was
// stopped, has halted, has no NEXT, or has one that a mended config must replace.
func (s Service) Bootstrap(ctx context.Context, actor pool.Actor, in Start, consent pool.Consent) (pool.Procedure, error) {
	return s.carryOut(ctx, actor, consent, "bootstrap", func(d *draft) error {
		ch, err := d.look(ctx, in.Slot)
		if err != nil {
			return err
		}
		order := chain.Order{Runtime: in.Runtime, Ordered: true}
		policy := s.Core.Config().Policy
		if in.Runtime == "" {
			order.Unfrozen = &policy
		} else if rt, err := s.Core.Home.Runtime(in.Runtime); err != nil {
			return d.failOn(err)
		} else {
			policy = rt.Policy
		}
		if stuck := d.mended(ch, policy); stuck != nil {
			order.Replaces = stuck.Job.ID
			d.pass(pool.NextNeverStarts, pool.Args{Job: stuck.Job.ID, Value: stuck.Job.Reason, Cause: pool.WaitingReason(in.Slot, stuck.Job).Code})
			d.will(pool.WillWithdraw, pool.Args{Job: stuck.Job.ID})
		} else if running, err := d.alreadyRunning(ch, policy); running || err != nil {
			return err
		}
		if adopted := ch.LiveAdopted(); in.After == "" && len(adopted) > 0 {
			return d.fail(pool.AfterNeeded, pool.Args{Job: adopted[len(adopted)-1].ID})
		}
		if in.After != "" && !d.adopt(ch, []pool.JobID{in.After}, true) {
			return nil
		}
		order.After = ch.Forerunners()
		if i := slices.Index(order.After, in.After); i > 0 {
			order.After[0], order.After[i] = order.After[i], order.After[0]
		}
		plan, err := d.prepare(ctx, ch, order)
		if plan == nil {
			return err
		}
		if in.Runtime == "" {
			d.will(pool.WillFreeze, pool.Args{})
		}
		d.willSubmit(plan, nextNumber(ch))
		d.do(func(ctx context.Context) error { return d.begin(ctx, ch, *plan) })
		return nil
	})
}

// mended is the queued holder that Slurm will never start, if policy asks for something else.
func (d *draft) mended(ch *chain.Chain, policy pool.Policy) *pool.Generation {
	next := ch.Successor()
	if next == nil || next.Job.State != pool.JobPending {
		return nil
	}
	if why := pool.WaitingReason(ch.Slot, next.Job).Code; why != pool.WaitsOverLimit && why != pool.WaitsInVain {
		return nil
	}
	if rt, err := d.Core.Home.Runtime(next.Intent.Runtime); err == nil && len(pool.Drift(rt.Policy, policy, ch.Slot)) == 0 {
		return nil
	}
	return next
}

// alreadyRunning ends the drafting if the chain needs no start, which makes repeating safe.
func (d *draft) alreadyRunning(ch *chain.Chain, policy pool.Policy) (bool, error) {
	if g := ch.Unresolved(); g != nil {
		return true, d.fail(pool.UnresolvedIntent, pool.Args{Count: g.Number})
	}
	if next := ch.Successor(); next != nil && next.Asked == nil {
		d.willFinish(ch, next)
		return true, nil
	} else if next != nil {
		d.pass(pool.ChainRunning, pool.Args{Job: next.Job.ID, Runtime: next.Intent.Runtime})
		return true, nil
	}
	current := ch.Live()
	if current == nil {
		d.pass(pool.ChainIsOver, pool.Args{})
		return false, nil
	}
	rt, err := d.Core.Home.Runtime(ch.LastIntent().Intent.Runtime)
	same := err == nil && len(pool.Drift(rt.Policy, policy, ch.Slot)) == 0
	_, admitted, err := chain.Ages(d.Core.Home, ch.Slot, current)
	const firstCycle = 30 * time.Second
	stop := ch.Stopped()
	byPolicy := stop != nil && stop.Why != pool.StopRetired && stop.Why != pool.StopIdle
	if same && byPolicy || ch.Last() == current && admitted < firstCycle && ch.Brake(ch.Slot, false).Halt.IsZero() {
		d.pass(pool.ChainRunning, pool.Args{Job: current.Job.ID, Runtime: current.Intent.Runtime})
		return true, err
	}
	d.pass(pool.HasNoNext, pool.Args{Job: current.Job.ID})
	return false, err
}

func (d *draft) willFinish(ch *chain.Chain, g *pool.Generation) {
	d.will(pool.WillFinish, pool.Args{Count: g.Number, Runtime: g.Intent.Runtime})
	d.do(ch.Finish)
}

// begin submits. If that fails outright on a slot that was at rest, the slot is
// left at rest, so that recovery does not go on with what the operator saw refused.
func (d *draft) begin(ctx context.Context, ch *chain.Chain, plan chain.Plan) error {
	if plan.Runtime == "" {
		rt, err := d.Core.Home.FreezeSelf(*plan.Unfrozen)
		if err != nil {
			return d.Core.HomeError(err)
		}
		plan.Runtime, plan.Unfrozen = rt.ID, nil
		if plan, err = ch.Prepare(ctx, plan.Order); err != nil {
			return err
		}
	}
	rest, number := ch.Stopped(), nextNumber(ch)
	if number == 1 {
		rest = &pool.Stop{Why: pool.StopNeverBegan}
	}
	err := ch.Submit(ctx, plan)
	if last := ch.Last(); err != nil && rest != nil && last != nil && last.Number == number && last.Is(pool.Void) {
		return errors.Join(err, ch.Stop(ctx, rest.Why, rest.Now))
	}
	return err
}
