package chain

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// Renew makes sure, on the last look, that the chain has one live successor on
// the last intent's runtime. The admitted agent calls it, and recovery does
// when there is none.
func (c *Chain) Renew(ctx context.Context) error {
	if err := c.Tidy(ctx); err != nil {
		return err
	}
	if c.doubt != nil || c.Last() == nil || c.Stopped() != nil {
		return c.doubt
	}
	rt, err := c.Home.Runtime(c.LastIntent().Intent.Runtime)
	if err != nil {
		return err
	}
	slot := rt.Policy.Slots[c.Slot]
	switch next := c.Successor(); {
	case Expired(slot, c.Clock()):
		return c.Stop(ctx, pool.StopUntil, false)
	case next != nil:
		return c.Finish(ctx)
	case slot.Renewal == pool.RenewNone:
		return c.Stop(ctx, pool.StopNoRenewal, false)
	}
	if err := c.mayExtend(rt.Policy.Slurm.Poll); err != nil {
		return err
	}
	return c.Extend(ctx)
}

// Expired reports whether a slot's `until` leaves no time for another holder.
func Expired(slot pool.SlotConfig, now time.Time) bool {
	return !slot.Until.IsZero() && slot.Until.Sub(now) <= slot.DrainBefore
}

// Extend submits one more generation like the last, or ends a chain whose time or budget is spent.
func (c *Chain) Extend(ctx context.Context) error {
	plan, err := c.Prepare(ctx, Order{Runtime: c.LastIntent().Intent.Runtime, After: c.Forerunners()})
	if err != nil {
		return err
	}
	if plan.End != "" {
		return c.Stop(ctx, plan.End, false)
	}
	if wait, err := c.siblingsFirst(plan); wait || err != nil {
		return cmp.Or(err, refusal(c.note(pool.SiblingsFirst, pool.Args{})))
	}
	return c.Submit(ctx, plan)
}

// Forerunners are the jobs from outside the chain that a new generation must wait for.
func (c *Chain) Forerunners() []pool.JobID {
	var ids []pool.JobID
	if g := c.LastIntent(); g != nil && !g.Is(pool.Admitted) {
		ids = slices.Clone(g.Intent.After)
	}
	for _, job := range slices.Backward(c.LiveAdopted()) {
		if !slices.Contains(ids, job.ID) {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

// Braking is what recent failures do to the next submission.
func (c *Chain) Braking() (pool.Brake, error) {
	brake, current := c.Brake(c.Slot, false), c.Live()
	if brake.Strikes == 0 || current == nil {
		return brake, nil
	}
	ran, err := c.age(current.Number, outcomeKind)
	return c.Brake(c.Slot, ran >= current.Probation()), err
}

// mayExtend refuses while the chain is halted or backing off.
func (c *Chain) mayExtend(poll time.Duration) error {
	brake, err := c.Braking()
	if err != nil || !brake.Halt.IsZero() {
		return cmp.Or(err, refusal(brake.Halt))
	}
	// A cancellation counts as a strike, but waiting cannot mend it.
	last := c.Last()
	failure := last.Failure(c.Slot)
	if failure.IsZero() || failure.Code == pool.FailedEarly && last.Job.State == pool.JobCancelled {
		return nil
	}
	since := outcomeKind
	if last.Is(pool.Admitted) {
		since = endKind
	}
	waited, err := c.age(last.Number, since)
	pause := poll
	if brake.Strikes > 1 {
		pause = 10 * poll
	}
	if err != nil || waited >= pause {
		return err
	}
	args := brake.Cause.Args
	args.Cause, args.Duration = brake.Cause.Code, pause
	return refusal(c.note(pool.BackingOff, args))
}
