package collect

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/wire"
)

// forgetAtOnce bounds one clean-up, since leases wait while it runs.
const forgetAtOnce = 500

// tidy cleans up what has passed its retention.
func (c *Collector) tidy(ctx context.Context) error {
	retention := c.core.Config().Retention
	if c.core.Clock().Sub(c.core.State().Watch.TidiedAt) < min(time.Hour, retention/10) {
		return nil
	}
	if err := c.forgetHolders(ctx, retention); err != nil {
		return err
	}
	return c.core.Observe(ctx, func(ch *control.Change) error {
		cutoff := ch.Now.Add(-retention)
		ids, err := ch.Tx.EndedBefore(ctx, cutoff)
		if err != nil {
			return err
		}
		needed := map[pool.RequestID]bool{}
		for _, r := range ch.State.Requests {
			for _, d := range r.Spec.After {
				needed[d.On.ID] = true
			}
		}
		ids = slices.DeleteFunc(ids, func(id pool.RequestID) bool { return needed[id] })
		if len(ids) <= forgetAtOnce {
			ch.State.Watch.TidiedAt = ch.Now
		}
		return errors.Join(c.forget(ch, ids[:min(len(ids), forgetAtOnce)]), ch.Tx.ForgetEvents(ctx, cutoff), ch.Tx.ForgetDecisions(ctx, cutoff))
	})
}

// forget removes requests with their files in the home. Run roots are the owners' own.
func (c *Collector) forget(ch *control.Change, ids []pool.RequestID) error {
	if len(ids) == 0 {
		return nil
	}
	for _, id := range ids {
		if err := c.core.Home.Files.Remove(home.RequestDir(id)); err != nil {
			return c.core.HomeError(err)
		}
	}
	ch.Event(pool.Note{Code: pool.CleanedUp, Args: pool.Args{Count: len(ids)}})
	return ch.Tx.Forget(ch.Context(), ids)
}

// forgetHolders removes the folders of holders that ended long ago.
func (c *Collector) forgetHolders(ctx context.Context, retention time.Duration) error {
	files := c.core.Home.Files
	return c.core.Observe(ctx, func(ch *control.Change) error {
		for _, name := range ch.State.SlotNames(ch.Config) {
			slot := ch.State.Slots[name]
			if slot == nil || len(slot.Departed) < 2 {
				continue
			}
			// The latest stays, since its successor reads its last Report.
			kept := slices.DeleteFunc(slices.Clone(slot.Departed), func(job pool.JobID) bool {
				age, err := files.Age(wire.ReportFile(name, job))
				old := err == nil && age > retention || errors.Is(err, fs.ErrNotExist)
				return old && job != slot.Departed[len(slot.Departed)-1] && files.Remove(home.HolderDir(name, job)) == nil
			})
			ch.EditSlot(name).Departed = kept
		}
		return nil
	})
}
