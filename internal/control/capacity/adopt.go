package capacity

import (
	"context"
	"slices"
	"strings"

	"github.com/poolweb/poolweb/internal/chain"
	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/pool"
)

// Adopt registers running and queued jobs that were started some other way as
// a slot's holders. They are shown, and never changed.
func (s Service) Adopt(ctx context.Context, actor pool.Actor, slot pool.SlotName, jobs []pool.JobID, consent pool.Consent) (pool.Procedure, error) {
	return s.carryOut(ctx, actor, consent, "adopt", func(d *draft) error {
		if len(jobs) == 0 {
			return pool.Invalid(pool.FieldMissing, pool.Args{Field: "job"})
		}
		ch, err := d.look(ctx, slot)
		if err == nil {
			d.adopt(ch, jobs, false)
		}
		return err
	})
}

// adopt plans the adoption of jobs, and adds them to the view. mayHaveEnded
// lets an adopted job pass that has ended since.
func (d *draft) adopt(ch *chain.Chain, ids []pool.JobID, mayHaveEnded bool) bool {
	for _, id := range ids {
		if i := slices.IndexFunc(ch.Adopted, func(a pool.Adopted) bool { return a.Job.ID == id }); i >= 0 && (mayHaveEnded || !ch.Over(id)) {
			d.pass(pool.AdoptedAlready, pool.Args{Job: id})
			continue
		}
		job, listed := ch.Listed(id)
		if why := d.unadoptable(ch, id, job, listed); !why.IsZero() {
			_ = d.fail(why.Code, why.Args)
			return false
		}
		d.pass(pool.JobIsOurs, pool.Args{Job: id, Value: string(job.State), Want: job.Name, Count: job.NodeCount, Limit: job.GPUs})
		adopted := pool.Adopted{Job: job, Follows: nextNumber(ch) - 1}
		ch.Adopted = append(ch.Adopted, adopted)
		d.will(pool.WillAdopt, pool.Args{Job: id})
		d.edit(pool.JobAdopted, pool.Args{Job: id}, func(_ *control.Change, c *pool.Chain) {
			// Ended ones stay a while, so that leases learn of their holder's end.
			const kept = 16
			c.Adopted = slices.DeleteFunc(c.Adopted, func(a pool.Adopted) bool { return a.Job.ID == id })
			for len(c.Adopted) >= kept && c.Over(c.Adopted[0].Job.ID) {
				c.Adopted = c.Adopted[1:]
			}
			c.Adopted = append(c.Adopted, adopted)
		})
	}
	return true
}

func (d *draft) unadoptable(ch *chain.Chain, id pool.JobID, job pool.Job, listed bool) pool.Note {
	args := pool.Args{Job: id}
	for _, name := range d.slots() {
		other := d.mirrored(name)
		if other.OfJob(id) != nil || name != ch.Slot && slices.ContainsFunc(other.LiveAdopted(), func(j pool.Job) bool { return j.ID == id }) {
			return pool.Note{Code: pool.JobHasSlot, Args: pool.Args{Job: id, Value: string(name)}}
		}
	}
	slot := d.Core.Config().Slots[ch.Slot]
	switch {
	case !listed || job.State.Ended():
		return pool.Note{Code: pool.JobNotLive, Args: args}
	case strings.ContainsAny(string(id), "_+"):
		return pool.Note{Code: pool.JobNotPlain, Args: args}
	case ch.Live() != nil || ch.Successor() != nil:
		return pool.Note{Code: pool.NativeChainLive, Args: args}
	case job.NodeCount != 0 && job.NodeCount != slot.Nodes || job.GPUs != 0 && job.GPUs != slot.GPUs():
		return pool.Note{Code: pool.JobOtherSize, Args: pool.Args{Job: id, Count: job.NodeCount, Limit: job.GPUs}}
	default:
		return pool.Note{}
	}
}

// ServeLegacy checks and records that an agent is to run outside an adopted
// job, and take leases on it. The caller runs that agent.
func (s Service) ServeLegacy(ctx context.Context, actor pool.Actor, slot pool.SlotName, job pool.JobID, consent pool.Consent) (pool.Procedure, error) {
	return s.carryOut(ctx, actor, consent, "serve-legacy", func(d *draft) error {
		if err := required("job", job); err != nil {
			return err
		}
		ch, err := d.look(ctx, slot)
		if err != nil {
			return err
		}
		args := pool.Args{Job: job}
		if !slices.ContainsFunc(ch.LiveAdopted(), func(j pool.Job) bool { return j.ID == job }) {
			return d.fail(pool.NotAdopted, args)
		}
		d.pass(pool.AdoptedAlready, args)
		if current, _ := ch.Current(); current.ID != job || current.State != pool.JobRunning {
			return d.fail(pool.NotTheCurrent, args)
		}
		d.pass(pool.IsTheCurrent, args)
		d.will(pool.WillServeLegacy, args)
		d.edit(pool.ServingLegacy, args, nil)
		return nil
	})
}
