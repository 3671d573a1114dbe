package capacity

import (
	"context"

	"github.com/poolweb/poolweb/internal/chain"
	"github.com/poolweb/poolweb/internal/pool"
)

// Reconcile shows the evidence for a slot's unresolved intent, and settles it.
// With now, an intent whose job is absent is voided before the settle time is up.
func (s Service) Reconcile(ctx context.Context, actor pool.Actor, slot pool.SlotName, now bool, consent pool.Consent) (pool.Procedure, error) {
	return s.carryOut(ctx, actor, consent, "reconcile", func(d *draft) error {
		ch, err := d.look(ctx, slot)
		if err != nil {
			return err
		}
		for i := range ch.Generations {
			if g := &ch.Generations[i]; g.Lingers() {
				d.will(pool.WillCancel, pool.Args{Job: g.Job.ID})
				d.do(ch.Tidy)
			}
		}
		g := ch.Successor()
		if g == nil || g.JobKept {
			d.pass(pool.NothingUnresolved, pool.Args{})
			return nil
		}
		age, _, err := chain.Ages(s.Core.Home, slot, g)
		if err != nil {
			return err
		}
		d.pass(pool.IntentRecorded, pool.Args{Count: g.Number, Duration: age, Value: string(g.Intent.Token), Runtime: g.Intent.Runtime})
		if g.Asked == nil {
			d.pass(pool.SbatchNotCalled, pool.Args{})
			if now {
				d.willAbandon(ch, g)
			} else {
				d.willFinish(ch, g)
			}
			return nil
		}
		return d.settle(ctx, ch, g, now)
	})
}

func (d *draft) settle(ctx context.Context, ch *chain.Chain, g *pool.Generation, now bool) error {
	if g.Job.ID == "" {
		if err := ch.Search(ctx, g); err != nil {
			return err
		}
	}
	if g.Job.ID != "" {
		d.pass(pool.TokenFound, pool.Args{Job: g.Job.ID})
		d.will(pool.WillKeepJob, pool.Args{Job: g.Job.ID, Count: g.Number})
		d.do(ch.Tidy)
		return nil
	}
	absent, _, err := ch.Absent(g)
	if err != nil {
		return err
	}
	d.pass(pool.TokenAbsent, pool.Args{Duration: absent})
	if now || ch.Overdue(g) {
		d.willAbandon(ch, g)
		return nil
	}
	rt, err := d.Core.Home.Runtime(g.Intent.Runtime)
	d.will(pool.WillAwaitSettle, pool.Args{Count: g.Number, Bound: rt.Policy.Slurm.Settle})
	d.do(ch.Tidy)
	return err
}

func (d *draft) willAbandon(ch *chain.Chain, g *pool.Generation) {
	d.will(pool.WillVoid, pool.Args{Count: g.Number})
	d.do(func(context.Context) error { return ch.Abandon(g) })
}
