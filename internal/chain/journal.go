// Package chain keeps a slot's journal of holders, and has the one procedure
// that submits them. Agents and the ledger run it side by side with no lock:
// every decision is the creation of a file that only one of them can create.
//
// A generation's files, all write-once, are in slots/SLOT/chain:
//
//	N.json          the intent, or a stop
//	N.asked.json    what sbatch is asked; its creator makes the one call
//	N.job.json      the job's id
//	N.absent.json   the job was first missed in a listing; its age is the settle clock
//	N.started.json  the agent ran; its age is the holder's
//	N.outcome.json  admitted or void: the slot lock
//	N.left.json     the agent exited in good order
//	N.end.json      how the job ended
package chain

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
)

// Env is everything outside that a chain depends on.
type Env struct {
	Home    home.Home
	Cluster pool.Cluster
	Clock   func() time.Time
	Rand    io.Reader
}

// Chain is one process's view of one slot's chain. It is not safe for concurrent use.
type Chain struct {
	Env
	pool.Chain
	Slot pool.SlotName
	// Done lists what this view has changed, in order.
	Done []pool.Note

	listing []pool.Job
	doubt   error // a job that a decision needs could not be looked up
	overdue int   // the generation whose job stayed absent for the settle time
}

// Open starts from what is already known, which may be nothing. It does no I/O.
func Open(env Env, slot pool.SlotName, known pool.Chain) *Chain {
	return &Chain{Env: env, Chain: known.Clone(), Slot: slot}
}

// Read brings known up to date from the journal's files alone.
func Read(h home.Home, slot pool.SlotName, known pool.Chain) (pool.Chain, error) {
	c := Open(Env{Home: h}, slot, known)
	err := c.refresh()
	return c.Chain, err
}

// Ages says how long ago a generation was recorded and, if it has an outcome, decided.
func Ages(h home.Home, slot pool.SlotName, g *pool.Generation) (recorded, decided time.Duration, err error) {
	c := Chain{Env: Env{Home: h}, Slot: slot}
	if recorded, err = c.age(g.Number, entryKind); err == nil && g.Outcome != nil {
		decided, err = c.age(g.Number, outcomeKind)
	}
	return recorded, decided, err
}

type kind string

const (
	entryKind   kind = ""
	askedKind   kind = ".asked"
	jobKind     kind = ".job"
	absentKind  kind = ".absent"
	startedKind kind = ".started"
	outcomeKind kind = ".outcome"
	leftKind    kind = ".left"
	endKind     kind = ".end"
)

type entryRecord struct {
	Intent *pool.Intent `json:"intent,omitempty"`
	Stop   *pool.Stop   `json:"stop,omitempty"`
}

type jobRecord struct {
	ID pool.JobID `json:"id"`
}

type markRecord struct {
	At time.Time `json:"at"`
}

type outcomeRecord struct {
	pool.Outcome
	Nonce  pool.Token `json:"nonce,omitzero"`  // of the process that was admitted
	Holder pool.Job   `json:"holder,omitzero"` // as it saw itself then
}

// recent is how many generations a view keeps at least.
const recent = 24

func (c *Chain) dir() string { return path.Join(home.SlotDir(c.Slot), "chain") }

func (c *Chain) file(number int, k kind) string {
	return fmt.Sprintf("%s/%06d%s.json", c.dir(), number, k)
}

func (c *Chain) lastNumber() int {
	if g := c.Last(); g != nil {
		return g.Number
	}
	return 0
}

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

func read[T any](c *Chain, number int, k kind) (record T, found bool, err error) {
	record, err = home.ReadJSON[T](c.Home, c.file(number, k))
	if errors.Is(err, fs.ErrNotExist) {
		return record, false, nil
	}
	return record, err == nil, c.homeFailed(c.file(number, k), err)
}

func readInto[T any](c *Chain, g *pool.Generation, k kind, into *T, errs *[]error) bool {
	record, found, err := read[T](c, g.Number, k)
	if err != nil {
		*errs = append(*errs, err)
	}
	*into = record
	return found
}

// create reports false if someone else created the record first.
func create[T any](c *Chain, number int, k kind, record T) (won bool, err error) {
	err = home.CreateJSON(c.Home, c.file(number, k), record)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, c.homeFailed(c.file(number, k), err)
}

func (c *Chain) mark(number int, k kind) error {
	_, err := create(c, number, k, markRecord{c.now()})
	return err
}

func (c *Chain) age(number int, k kind) (time.Duration, error) {
	age, err := c.Home.Files.Age(c.file(number, k))
	return age, c.homeFailed(c.file(number, k), err)
}

// add appends an intent or a stop. It loses if the journal grew since it was read.
func (c *Chain) add(entry entryRecord) error {
	number := c.lastNumber() + 1
	won, err := create(c, number, entryKind, entry)
	if err != nil {
		return err
	}
	if !won {
		return pool.Refused(pool.ChainMoved, pool.Args{Slot: c.Slot})
	}
	c.Generations = append(c.Generations, pool.Generation{Number: number, Intent: entry.Intent, Stop: entry.Stop})
	return nil
}

// decide creates g's outcome. Without an error g then has one, though it may be someone else's.
func (c *Chain) decide(g *pool.Generation, record outcomeRecord) error {
	won, err := create(c, g.Number, outcomeKind, record)
	if err != nil {
		return err
	}
	if won {
		takeOutcome(g, record)
		return nil
	}
	if err := c.fill(g); err != nil || g.Outcome != nil {
		return err
	}
	// It exists, but the shared file system does not show it here yet.
	return pool.Refused(pool.ChainMoved, pool.Args{Slot: c.Slot})
}

func (c *Chain) void(g *pool.Generation, why pool.Note) error {
	err := c.decide(g, outcomeRecord{Outcome: pool.Outcome{Verdict: pool.Void, Job: g.Job.ID, Why: why, At: c.now()}})
	if err == nil && g.Is(pool.Void) {
		c.Done = append(c.Done, g.Outcome.Why)
	}
	return err
}

func (c *Chain) token() (pool.Token, error) {
	var random [12]byte
	if _, err := io.ReadFull(c.Rand, random[:]); err != nil {
		return "", fmt.Errorf("draw a token: %w", err)
	}
	return pool.Token(hex.EncodeToString(random[:])), nil
}

func (c *Chain) now() time.Time { return c.Clock().UTC() }

func (c *Chain) note(code pool.Code, args pool.Args) pool.Note {
	args.Slot = c.Slot
	return pool.Note{Code: code, Args: args}
}

func (c *Chain) homeFailed(name string, err error) error {
	if _, coded := errors.AsType[*pool.Error](err); coded || err == nil {
		return err
	}
	return pool.Unavailable(pool.HomeFailed, pool.Args{Slot: c.Slot, Path: c.Home.Path(name), Detail: err.Error()})
}

func refusal(note pool.Note) error { return pool.Refused(note.Code, note.Args) }

// notes words a failure for a heartbeat. Losing a race is none: the next cycle sees who won.
func notes(err error) []pool.Note {
	if err == nil || pool.HasCode(err, pool.ChainMoved) {
		return nil
	}
	return []pool.Note{pool.AsError(err).Note}
}
