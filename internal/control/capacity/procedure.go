package capacity

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/poolweb/poolweb/internal/chain"
	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/pool"
)

// draft is a procedure being worked out. Drafting only looks; the steps act.
type draft struct {
	Service
	pool.Procedure
	actor  pool.Actor
	slot   pool.SlotName // what the next notes are about
	chains []*chain.Chain
	steps  []func(context.Context) error
}

// carryOut drafts a procedure and, with consent and no failed check, applies it.
func (s Service) carryOut(
	ctx context.Context, actor pool.Actor, consent pool.Consent, name string, plan func(*draft) error,
) (pool.Procedure, error) {
	if err := actor.MayOperate(); err != nil {
		return pool.Procedure{}, err
	}
	d := &draft{Service: s, actor: actor}
	if err := plan(d); err != nil {
		return pool.Procedure{}, err
	}
	if slices.ContainsFunc(d.Checks, func(c pool.Check) bool { return !c.OK }) {
		d.Plan = nil
		return d.Procedure, nil
	}
	d.Basis = basisOf(d.Plan)
	if !consent.Apply {
		return d.Procedure, nil
	}
	if consent.Basis != "" && consent.Basis != d.Basis {
		return d.Procedure, pool.Refused(pool.PreviewStale, pool.Args{Slot: d.slot})
	}
	err := d.apply(ctx, name)
	d.Applied = err == nil
	return d.Procedure, err
}

func (d *draft) apply(ctx context.Context, name string) error {
	if len(d.steps) == 0 {
		return nil
	}
	// A caller that hangs up must not turn an sbatch into an unknown outcome.
	ctx = context.WithoutCancel(ctx)
	err := d.Core.Change(ctx, d.actor, func(c *control.Change) error {
		c.Event(d.note(pool.ProcedureBegun, pool.Args{Value: name}))
		return nil
	})
	for _, step := range d.steps {
		if err == nil {
			err = step(ctx)
		}
	}
	for _, ch := range d.chains {
		d.Done = append(d.Done, ch.Done...)
	}
	if len(d.chains) > 0 {
		_ = d.Poll(ctx) // status shows its failure, and what was done stays done
	}
	return err
}

// basisOf fingerprints a plan. Duration and At are left out, since they move by themselves.
func basisOf(plan []pool.Note) string {
	sum := sha256.New()
	for _, note := range plan {
		note.Duration, note.At = 0, time.Time{}
		facts, _ := json.Marshal(note) // plain fields cannot fail
		sum.Write(facts)
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// about turns the draft to a slot.
func (d *draft) about(slot pool.SlotName) error {
	d.slot = slot
	return d.checkSlot(slot)
}

// look turns the draft to a slot, and reads its journal and jobs afresh.
func (d *draft) look(ctx context.Context, slot pool.SlotName) (*chain.Chain, error) {
	if err := d.about(slot); err != nil {
		return nil, err
	}
	ch := d.open(slot)
	d.chains = append(d.chains, ch)
	if err := ch.Look(ctx); err != nil {
		return nil, err
	}
	ch.Strangers = ch.Rivals(jobNames(d.Core.Config(), slot)...)
	return ch, ch.Doubted()
}

func (d *draft) note(code pool.Code, args pool.Args) pool.Note {
	args.Slot = cmp.Or(args.Slot, d.slot)
	return pool.Note{Code: code, Args: args}
}

func (d *draft) pass(code pool.Code, args pool.Args) {
	d.Checks = append(d.Checks, pool.Check{OK: true, Note: d.note(code, args)})
}

// fail records a failed check. Its result is the nil error that ends a drafting.
func (d *draft) fail(code pool.Code, args pool.Args) error {
	d.Checks = append(d.Checks, pool.Check{Note: d.note(code, args)})
	return nil
}

// failOn makes a refusal a failed check, and passes any other error on.
func (d *draft) failOn(err error) error {
	if e := pool.AsError(err); isRefusal(e) {
		return d.fail(e.Code, e.Args)
	}
	return err
}

func isRefusal(e *pool.Error) bool { return e.Kind != pool.KindUnavailable }

func (d *draft) will(code pool.Code, args pool.Args) { d.Plan = append(d.Plan, d.note(code, args)) }

func (d *draft) do(step func(context.Context) error) { d.steps = append(d.steps, step) }

// edit changes the ledger's own part of the slot's chain, and tells of it.
func (d *draft) edit(code pool.Code, args pool.Args, change func(*control.Change, *pool.Chain)) {
	done, slot := d.note(code, args), d.slot
	d.do(func(ctx context.Context) error {
		err := d.Core.Change(ctx, d.actor, func(c *control.Change) error {
			if change != nil {
				ch := &c.EditSlot(slot).Chain
				*ch = ch.Clone()
				change(c, ch)
			}
			c.Event(done)
			return nil
		})
		if err == nil {
			d.Done = append(d.Done, done)
		}
		return err
	})
}
