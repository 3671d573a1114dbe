package chain

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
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

	listing  []pool.Job
	lookedAt time.Time // when the last Look asked for its listing
	doubt    error     // a job that a decision needs could not be looked up
	overdue  int       // the generation whose job stayed absent for the settle time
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
