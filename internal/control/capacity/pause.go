package capacity

import (
	"context"

	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/pool"
)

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
