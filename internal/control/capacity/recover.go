package capacity

import (
	"cmp"
	"context"

	"github.com/poolweb/poolweb/internal/chain"
	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/pool"
)

// unrecoverable says why recovery submits nothing for a chain, if so.
func (s Service) unrecoverable(name pool.SlotName, c *pool.Chain) pool.Note {
	note := func(code pool.Code, args pool.Args) pool.Note {
		args.Slot = name
		return pool.Note{Code: code, Args: args}
	}
	stop, next := c.Stopped(), c.Successor()
	switch {
	case c.LastIntent() == nil:
		return note(pool.NeverBootstrapped, pool.Args{})
	case c.Live() != nil:
		return note(pool.ChainRunning, pool.Args{Job: c.Live().Job.ID, Runtime: c.Live().Intent.Runtime})
	case next != nil && next.Job.ID != "":
		return note(pool.ChainRunning, pool.Args{Job: next.Job.ID, Runtime: next.Intent.Runtime})
	case next != nil && next.Asked != nil:
		return note(pool.UnresolvedIntent, pool.Args{Count: next.Number})
	case stop != nil && (stop.Why != pool.StopIdle || !wanted(s.Core.State(), name)):
		return note(stop.Why, pool.Args{})
	case c.Pause != nil:
		return c.Pause.Note(name)
	case len(c.Strangers) > 0:
		return note(pool.UnknownJob, pool.Args{Job: c.Strangers[0].ID, Value: c.Strangers[0].Name})
	case next != nil:
		return pool.Note{}
	default:
		return c.Brake(name, true).Halt
	}
}

// Recover does what recovery inside collect would, for one slot or for all.
func (s Service) Recover(ctx context.Context, actor pool.Actor, slot pool.SlotName, consent pool.Consent) (pool.Procedure, error) {
	began := s.Core.Clock()
	done, err := s.carryOut(ctx, actor, consent, "recover", func(d *draft) error {
		if slot != "" {
			return d.recover(ctx, slot)
		}
		return d.recoverAll(ctx)
	})
	if len(done.Done) == 0 {
		return done, err
	}
	return done, cmp.Or(err, s.Core.Observe(ctx, func(c *control.Change) error {
		c.State.Watch.LastPass = pool.Pass{At: c.Now, Took: c.Now.Sub(began), Actions: done.Done}
		return nil
	}))
}

// recoverAll skips a slot that cannot be recovered, so that it holds up no other.
func (d *draft) recoverAll(ctx context.Context) error {
	for _, name := range d.slots() {
		if err := d.recover(ctx, name); err != nil {
			return err
		}
	}
	for i := range d.Checks {
		if check := &d.Checks[i]; !check.OK {
			check.OK, check.Cause, check.Code = true, check.Code, pool.RecoverySkips
		}
	}
	d.slot = ""
	return nil
}

func (d *draft) recover(ctx context.Context, slot pool.SlotName) error {
	ch, err := d.look(ctx, slot)
	if err != nil {
		return err
	}
	switch why := d.unrecoverable(slot, &ch.Chain); {
	case why.Code == pool.ChainRunning:
		d.pass(why.Code, why.Args)
		if next := ch.Successor(); chain.Delayed(&ch.Chain) && ch.Pause == nil {
			d.will(pool.WillHasten, pool.Args{Job: next.Job.ID})
			d.do(ch.Hasten)
		}
		return nil
	case !why.IsZero():
		return d.fail(why.Code, why.Args)
	}
	d.pass(pool.ChainIsOver, pool.Args{})
	if next := ch.Successor(); next != nil {
		d.willFinish(ch, next)
		return nil
	}
	plan, err := d.prepare(ctx, ch, chain.Order{Runtime: ch.LastIntent().Intent.Runtime, After: ch.Forerunners()})
	switch {
	case plan == nil:
		return err
	case plan.Slot.Renewal == pool.RenewNone && ch.Stopped() == nil:
		return d.fail(pool.StopNoRenewal, pool.Args{})
	case plan.End != "":
		return d.fail(plan.End, pool.Args{})
	}
	d.willSubmit(plan, nextNumber(ch))
	d.do(func(ctx context.Context) error { return ch.Submit(ctx, *plan) })
	return nil
}

// Pause fences all that the ledger would do to a slot by itself, or to every
// slot. A live agent goes on renewing. It needs no answer from Slurm.
func (s Service) Pause(ctx context.Context, actor pool.Actor, slot pool.SlotName, why string, consent pool.Consent) (pool.Procedure, error) {
	return s.carryOut(ctx, actor, consent, "pause", func(d *draft) error {
		const longest = 240
		if len([]rune(why)) > longest {
			return pool.Invalid(pool.BadValue, pool.Args{Field: "reason", Value: string([]rune(why)[:20]) + "…", Want: "at most 240 characters"})
		}
		return d.each(slot, func(c *pool.Chain) {
			if c.Pause != nil {
				d.pass(pool.ChainPaused, c.Pause.Note(d.slot).Args)
				return
			}
			d.pass(pool.NotPaused, pool.Args{})
			d.will(pool.WillPause, pool.Args{})
			d.edit(pool.RecoveryPaused, pool.Args{}, func(c *control.Change, ch *pool.Chain) {
				ch.Pause = &pool.Pause{By: actor.Name, Why: why, At: c.Now}
			})
		})
	})
}

// Resume lifts a Pause.
func (s Service) Resume(ctx context.Context, actor pool.Actor, slot pool.SlotName, consent pool.Consent) (pool.Procedure, error) {
	return s.carryOut(ctx, actor, consent, "resume", func(d *draft) error {
		return d.each(slot, func(c *pool.Chain) {
			if c.Pause == nil {
				d.pass(pool.NotPaused, pool.Args{})
				return
			}
			d.pass(pool.ChainPaused, c.Pause.Note(d.slot).Args)
			d.will(pool.WillResume, pool.Args{})
			d.edit(pool.RecoveryResumed, pool.Args{}, func(_ *control.Change, ch *pool.Chain) { ch.Pause = nil })
		})
	})
}

// each drafts from the mirror of one slot, or of all.
func (d *draft) each(slot pool.SlotName, plan func(*pool.Chain)) error {
	names := []pool.SlotName{slot}
	if slot == "" {
		names = d.slots()
	}
	for _, name := range names {
		if err := d.about(name); err != nil {
			return err
		}
		plan(d.mirrored(name))
	}
	d.slot = slot
	return nil
}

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
			d.willFinish(ch, g)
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
		d.will(pool.WillVoid, pool.Args{Count: g.Number})
		d.do(func(context.Context) error { return ch.Abandon(g) })
		return nil
	}
	rt, err := d.Core.Home.Runtime(g.Intent.Runtime)
	d.will(pool.WillAwaitSettle, pool.Args{Count: g.Number, Bound: rt.Policy.Slurm.Settle})
	d.do(ch.Tidy)
	return err
}
