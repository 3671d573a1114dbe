package capacity

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/poolweb/poolweb/internal/chain"
	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/pool"
)

// Pending names a slot's queued holder. Without Job it is the slot's NEXT.
type Pending struct {
	Slot pool.SlotName
	Job  pool.JobID
}

// MaximizePending raises a queued holder's time limit in place: to walltime,
// or without one to the most that the site allows.
func (s Service) MaximizePending(ctx context.Context, actor pool.Actor, in Pending, walltime time.Duration, consent pool.Consent) (pool.Procedure, error) {
	return s.carryOut(ctx, actor, consent, "maximize-pending", func(d *draft) error {
		ch, g, slot, err := d.queued(ctx, in)
		if g == nil {
			return err
		}
		limits, err := s.Core.Cluster.Limits(ctx, g.Job.Destination)
		if err != nil {
			return err
		}
		// Slurm accepts a limit above the QOS's, and leaves the job stuck.
		if limits.MaxWall > 0 && walltime > limits.MaxWall {
			return d.fail(pool.OverSiteWalltime, pool.Args{Duration: walltime, Bound: limits.MaxWall})
		}
		want := cmp.Or(walltime, limits.MaxWall, max(slot.Walltime, s.Core.Config().Slots[in.Slot].Walltime))
		want, _, err = ch.Allowance(slot, want.Truncate(time.Minute))
		if err != nil {
			return err
		}
		if want <= g.Job.TimeLimit || g.Job.TimeLimit == pool.Unlimited {
			d.pass(pool.LimitIsLongest, pool.Args{Job: g.Job.ID, Bound: g.Job.TimeLimit})
			return nil
		}
		d.pass(pool.WithinLimits, pool.Args{Count: slot.GPUs(), Bound: want})
		d.setLimit(g, want, false)
		return nil
	})
}

// FitPending shortens a queued holder so that it can end before the next
// maintenance. Its successor asks for the full walltime again.
func (s Service) FitPending(ctx context.Context, actor pool.Actor, in Pending, consent pool.Consent) (pool.Procedure, error) {
	return s.carryOut(ctx, actor, consent, "fit-pending", func(d *draft) error {
		ch, g, slot, err := d.queued(ctx, in)
		if g == nil {
			return err
		}
		ahead, err := s.Core.Cluster.Maintenance(ctx)
		if err != nil {
			return err
		}
		// With no CURRENT to go by, only this host's clock says when it could start.
		start := s.Core.Clock()
		if current, ok := ch.Current(); ok && !current.EndTime.IsZero() {
			start = current.EndTime
		}
		ahead = slices.DeleteFunc(ahead, func(r pool.Reservation) bool { return !r.End.After(start) })
		if len(ahead) == 0 {
			d.pass(pool.NoMaintenance, pool.Args{Job: g.Job.ID})
			return nil
		}
		first := slices.MinFunc(ahead, func(a, b pool.Reservation) int { return a.Start.Compare(b.Start) })
		window := first.Start.Sub(start)
		// The margin is for the wait in the queue.
		want := (window - min(max(window/20, time.Minute), 15*time.Minute)).Truncate(time.Minute)
		args := pool.Args{Job: g.Job.ID, Value: first.Name, At: first.Start}
		switch {
		case g.Job.TimeLimit > 0 && (g.Job.TimeLimit <= want || g.Fitted && g.Job.TimeLimit < window):
			d.pass(pool.NoMaintenance, args)
		case want <= slot.DrainBefore:
			return d.fail(pool.MaintenanceTooNear, args)
		default:
			d.pass(pool.MaintenanceAhead, args)
			d.setLimit(g, want, true)
		}
		return nil
	})
}

// queued finds the pending holder, and its runtime's policy. With no error and no generation, a check has failed.
func (d *draft) queued(ctx context.Context, in Pending) (*chain.Chain, *pool.Generation, pool.SlotConfig, error) {
	ch, err := d.look(ctx, in.Slot)
	if err != nil {
		return nil, nil, pool.SlotConfig{}, err
	}
	g := d.pendingHolder(ch, in.Job)
	if g == nil {
		return nil, nil, pool.SlotConfig{}, nil
	}
	rt, err := d.Core.Home.Runtime(g.Intent.Runtime)
	if err != nil {
		return nil, nil, pool.SlotConfig{}, err
	}
	return ch, g, rt.Policy.Slots[in.Slot], nil
}

func (d *draft) setLimit(g *pool.Generation, limit time.Duration, fitted bool) {
	was, slot := g.Job, d.slot
	args := pool.Args{Job: was.ID, Duration: was.TimeLimit, Bound: limit}
	d.will(pool.WillSetLimit, args)
	d.do(func(ctx context.Context) error {
		err := d.Core.Observe(ctx, func(c *control.Change) error {
			err := c.MirrorJobs(slot, []pool.Job{was}) // which leaves the mirror this Change's own
			if mirrored := c.EditSlot(slot).Chain.OfJob(was.ID); err == nil && mirrored != nil {
				mirrored.Fitted = fitted
			}
			return err
		})
		if err != nil {
			return err
		}
		is, err := d.update(ctx, g, pool.JobUpdate{TimeLimit: limit})
		switch {
		case err != nil:
			return err
		case is.TimeLimit != limit:
			return pool.Refused(pool.UpdateNotApplied, pool.Args{Slot: slot, Job: was.ID, Field: "TimeLimit"})
		default:
			return checkAgeKept(slot, was, is)
		}
	})
	d.edit(pool.LimitSet, args, nil)
}

// update changes a pending holder, and reads back what Slurm applied.
func (d *draft) update(ctx context.Context, g *pool.Generation, change pool.JobUpdate) (pool.Job, error) {
	if err := d.Core.Cluster.Update(ctx, g.Job.ID, g.Intent.Token, change); err != nil {
		return pool.Job{}, err
	}
	return d.Core.Cluster.Job(ctx, g.Job.ID)
}

// checkAgeKept allows only that a time which was not set has come.
func checkAgeKept(slot pool.SlotName, was, is pool.Job) error {
	moved := func(a, b time.Time) bool { return !a.IsZero() && !a.Equal(b) }
	var field string
	switch {
	case is.Token != was.Token:
		field = "Comment"
	case moved(was.SubmitTime, is.SubmitTime):
		field = "SubmitTime"
	case moved(was.EligibleTime, is.EligibleTime):
		field = "EligibleTime"
	case moved(was.AccrueTime, is.AccrueTime) && is.State == pool.JobPending:
		field = "AccrueTime"
	default:
		return nil
	}
	return pool.Refused(pool.UpdateMovedJob, pool.Args{Slot: slot, Job: was.ID, Field: field})
}
