package chain

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/poolweb/poolweb/internal/pool"
)

// recent is how many generations a view keeps at least.
const recent = 24

// refresh reads what may have been added. Its cost does not grow with the journal.
func (c *Chain) refresh() error {
	if len(c.Generations) == 0 {
		if err := c.readBack(); err != nil {
			return err
		}
	} else if err := c.fillOpen(); err != nil {
		return err
	}
	if _, err := c.readOn(); err != nil {
		return err
	}
	for len(c.Generations) > recent && c.enough(c.Generations[1:]) {
		c.Generations = c.Generations[1:]
	}
	return nil
}

// enough reports whether a tail of the journal holds all that decisions need:
// the last admission, and everything that the budget has not summed up.
func (c *Chain) enough(tail []pool.Generation) bool {
	view := pool.Chain{Generations: tail}
	intent := view.LastIntent()
	return len(tail) >= recent && view.Admitted() != nil && intent.Intent.SpentBelow >= tail[0].Number
}

func (c *Chain) readBack() error {
	names, err := c.Home.Files.List(c.dir())
	if err != nil {
		return c.homeFailed(c.dir(), err)
	}
	last := 0
	for _, name := range names {
		if n, err := strconv.Atoi(strings.TrimSuffix(name, ".json")); err == nil {
			last = max(last, n)
		}
	}
	var tail []pool.Generation
	for n := last; n > 0 && !c.enough(tail); n-- {
		g, found, err := c.readGeneration(n)
		if err == nil && !found {
			err = c.homeFailed(c.file(n, entryKind), fs.ErrNotExist)
		}
		if err != nil {
			return err
		}
		tail = slices.Insert(tail, 0, g)
	}
	c.Generations = tail
	return nil
}

// readOn reads the generations after the last one known.
func (c *Chain) readOn() (grown bool, err error) {
	for {
		g, found, err := c.readGeneration(c.lastNumber() + 1)
		if !found || err != nil {
			return grown, err
		}
		c.Generations, grown = append(c.Generations, g), true
	}
}

func (c *Chain) readGeneration(number int) (pool.Generation, bool, error) {
	entry, found, err := read[entryRecord](c, number, entryKind)
	if !found {
		return pool.Generation{}, false, err
	}
	if (entry.Intent == nil) == (entry.Stop == nil) {
		args := pool.Args{Path: c.Home.Path(c.file(number, entryKind)), Detail: "neither an intent nor a stop"}
		return pool.Generation{}, false, pool.Unavailable(pool.BadDocument, args)
	}
	g := pool.Generation{Number: number, Intent: entry.Intent, Stop: entry.Stop}
	err = c.fill(&g)
	return g, err == nil, err
}

// fillOpen rereads the generations that can still gain a record.
func (c *Chain) fillOpen() error {
	admitted := c.Admitted()
	for i := range c.Generations {
		g := &c.Generations[i]
		neverFound := g.Job.ID == "" && admitted != nil && g.Number < admitted.Number
		if g.Outcome != nil && (g.EndKept || neverFound) {
			continue
		}
		if err := c.fill(g); err != nil {
			return err
		}
	}
	return nil
}

// fill reads the records that g lacks, the last to be written first, so that
// seeing one implies seeing those before it.
func (c *Chain) fill(g *pool.Generation) error {
	if g.Intent == nil {
		return nil
	}
	var errs []error
	var end pool.Job
	var id jobRecord
	ended := !g.EndKept && readInto(c, g, endKind, &end, &errs)
	var outcome outcomeRecord
	if g.Outcome == nil && readInto(c, g, outcomeKind, &outcome, &errs) {
		takeOutcome(g, outcome)
	}
	g.Left = g.Left || g.Is(pool.Admitted) && readInto(c, g, leftKind, &markRecord{}, &errs)
	g.Started = g.Started || g.Is(pool.Admitted) || readInto(c, g, startedKind, &markRecord{}, &errs)
	if !g.JobKept && readInto(c, g, jobKind, &id, &errs) {
		if g.JobKept = true; g.Job.ID == "" {
			g.Job.ID = id.ID
		}
	}
	if asked := new(pool.Asked); g.Asked == nil && readInto(c, g, askedKind, asked, &errs) {
		g.Asked = asked
	}
	if len(errs) > 0 {
		return errs[0]
	}
	// Should sbatch ever make two jobs of one call, the end of the spare one says nothing of the holder.
	if ended && (!g.Is(pool.Admitted) || end.ID == g.Outcome.Job) {
		g.Job, g.EndKept = end, true
	}
	return nil
}

func takeOutcome(g *pool.Generation, record outcomeRecord) {
	g.Outcome = &record.Outcome
	switch {
	case record.Verdict == pool.Admitted && (g.Job.ID != record.Job || !g.Job.Ran() && !g.Job.State.Ended()):
		g.Job, g.EndKept = record.Holder, false
		g.Job.ID = record.Job
	case g.Job.ID == "":
		g.Job.ID = record.Job
	}
}
