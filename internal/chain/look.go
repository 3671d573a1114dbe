package chain

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// Look reads the journal and lists the account's jobs, once. It changes nothing.
func (c *Chain) Look(ctx context.Context) error {
	if len(c.Generations) == 0 {
		if err := c.refresh(); err != nil {
			return err
		}
	}
	// The settle time must have passed before the listing that still misses the job.
	overdue, err := c.findOverdue()
	if err != nil {
		return err
	}
	asked := c.Clock()
	jobs, err := c.Cluster.Jobs(ctx)
	if err != nil {
		return err
	}
	if _, err := c.Take(ctx, jobs); err != nil {
		return err
	}
	c.lookedAt = asked
	if g := c.Unresolved(); g != nil && g.Number == overdue {
		if err := c.Search(ctx, g); err != nil {
			c.doubt = cmp.Or(c.doubt, err)
			return nil
		}
		c.overdue = overdue
	}
	return nil
}

// Take is Look for a listing that the caller has just made. It returns the
// answers for the jobs that had to be looked up one by one.
func (c *Chain) Take(ctx context.Context, listing []pool.Job) ([]pool.Job, error) {
	// Read after the listing, so that every token in it is known.
	if err := c.refresh(); err != nil {
		return nil, err
	}
	c.listing, c.doubt, c.overdue = listing, nil, 0
	c.Absorb(listing)
	var answers []pool.Job
	lookUp := func(id pool.JobID, needed bool) {
		job, err := c.Cluster.Job(ctx, id)
		if err == nil {
			answers = append(answers, job)
		}
		if job.CancellerUnknown {
			err = pool.Unavailable(pool.CancellerUnknown, pool.Args{Slot: c.Slot, Job: id})
		}
		if needed {
			c.doubt = cmp.Or(c.doubt, err)
		}
	}
	for i := range c.Generations {
		g := &c.Generations[i]
		_, listed := c.Listed(g.Job.ID)
		lost := !listed && !g.Job.State.Ended()
		// Only accounting knows who cancelled a job.
		cancelled := g.Job.State == pool.JobCancelled && !g.Withdrawn() && !g.Job.CancelledByOther
		if g.Job.ID != "" && !g.EndKept && (lost || cancelled) {
			lookUp(g.Job.ID, !g.Withdrawn())
		}
	}
	for _, job := range c.LiveAdopted() {
		if _, listed := c.Listed(job.ID); !listed {
			lookUp(job.ID, true)
		}
	}
	c.Absorb(answers)
	return answers, nil
}

// Doubted is why the last look left one of the chain's jobs unknown, or nil.
func (c *Chain) Doubted() error { return c.doubt }

// Listed finds a job in the last listing.
func (c *Chain) Listed(id pool.JobID) (pool.Job, bool) {
	i := slices.IndexFunc(c.listing, func(j pool.Job) bool { return j.ID == id })
	if i < 0 {
		return pool.Job{}, false
	}
	return c.listing[i], true
}

// Rivals are the listed jobs that claim the slot by name without being its holders.
func (c *Chain) Rivals(names ...string) []pool.Job { return c.Claimants(c.listing, names...) }

// Unresolved is the successor that sbatch was asked for and whose job has not been found, or nil.
func (c *Chain) Unresolved() *pool.Generation {
	if g := c.Successor(); g != nil && g.Asked != nil && g.Job.ID == "" {
		return g
	}
	return nil
}

// Absent says for how long listings have missed g's job; false if none has yet.
func (c *Chain) Absent(g *pool.Generation) (time.Duration, bool, error) {
	name := c.file(g.Number, absentKind)
	age, err := c.Home.Files.Age(name)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	}
	return age, err == nil, c.homeFailed(name, err)
}

// Overdue reports whether the last look missed g's job once more, after the settle time.
func (c *Chain) Overdue(g *pool.Generation) bool { return g.Job.ID == "" && g.Number == c.overdue }

func (c *Chain) findOverdue() (int, error) {
	g := c.Unresolved()
	if g == nil {
		return 0, nil
	}
	absent, missed, err := c.Absent(g)
	if !missed {
		return 0, err
	}
	rt, err := c.Home.Runtime(g.Intent.Runtime)
	if err != nil || absent < rt.Policy.Slurm.Settle {
		return 0, err
	}
	return g.Number, nil
}

// Search looks in accounting for g's job, which may have come and gone unseen.
func (c *Chain) Search(ctx context.Context, g *pool.Generation) error {
	const slack = time.Hour // for accounting's clock
	age, err := c.age(g.Number, entryKind)
	if err != nil {
		return err
	}
	jobs, err := c.Cluster.FindToken(ctx, g.Intent.Token, age+slack)
	for _, job := range jobs {
		// Accounting may call a job ended that the controller still runs, so only its id is taken.
		if g.Job.ID == "" {
			g.Job.ID = job.ID
		}
	}
	return err
}

// liveForerunner finds one of the jobs from outside the chain that has not ended.
func (c *Chain) liveForerunner(ctx context.Context, ids []pool.JobID) (pool.JobID, error) {
	for _, id := range ids {
		job, listed := c.Listed(id)
		if !listed {
			var err error
			if job, err = c.Cluster.Job(ctx, id); err != nil {
				return "", err
			}
		}
		if !job.State.Ended() {
			return id, nil
		}
	}
	return "", nil
}

// remaining is how long a running holder has left. It needs no clock but the file system's.
func (c *Chain) remaining(g *pool.Generation) (time.Duration, error) {
	ran, err := c.age(g.Number, startedKind)
	limit := g.Job.TimeLimit
	if limit <= 0 && g.Asked != nil {
		limit = g.Asked.TimeLimit
	}
	return max(limit-ran, 0), err
}
