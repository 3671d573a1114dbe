package chain

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// Identity is what a holder's batch script and environment tell it about itself.
type Identity struct {
	Slot       pool.SlotName
	Generation int
	Token      pool.Token
	Job        pool.JobID
}

// Place is where a holder stands in its chain.
type Place int

// A holder starts on Standby and never goes back.
const (
	Standby   Place = iota // take no lease; call Admit again
	Admitted               // the slot is this holder's; call Tend from now on
	Dismissed              // exit; Why says why
)

// Standing is all that an agent needs to know of its chain.
type Standing struct {
	Place Place
	Why   pool.Note
	// Holder and Next are as listed at SeenAt, on this host's clock. Holder is
	// complete once SeenAt is set, as it always is when admitted.
	Holder, Next pool.Job
	SeenAt       time.Time
	// Stop orders the holder to roll over now and exit: the slot was retired or
	// released, or its `until` has come.
	Stop     pool.Note
	Problems []pool.Note // what is failing now, for the heartbeat
	// Again is the longest that the agent should wait before its next call.
	// Calling sooner is cheap: Slurm is asked only when a listing is due.
	Again time.Duration
}

// Holder is one agent's part in its chain. Its calls may block on Slurm, and
// must not overlap.
type Holder struct {
	chain    *Chain
	id       Identity
	policy   pool.Policy
	nonce    pool.Token
	standing Standing
	listAt   time.Time     // when the next listing is due
	haste    time.Duration // the last pause while waiting for something imminent
}

const (
	glance     = time.Second // between looks at the journal alone
	firstHaste = 100 * time.Millisecond
	lastHaste  = 5 * time.Second
)

// NewHolder does no I/O. policy is that of the holder's own runtime.
func NewHolder(env Env, id Identity, policy pool.Policy) *Holder {
	return &Holder{chain: Open(env, id.Slot, pool.Chain{}), id: id, policy: policy, standing: Standing{Holder: pool.Job{ID: id.Job}}}
}

// Admit tries to take the slot. It submits and cancels nothing.
func (h *Holder) Admit(ctx context.Context) Standing {
	if h.standing.Place == Standby {
		if err := h.admit(ctx); err != nil {
			h.standing.Problems = notes(err)
		}
	}
	return h.report()
}

func (h *Holder) admit(ctx context.Context) error {
	c := h.chain
	if err := c.refresh(); err != nil {
		return err
	}
	if decided, err := h.enter(); decided || err != nil {
		return err
	}
	if before := c.Admitted(); before != nil && before.Left && h.haste == 0 {
		h.listAt = time.Time{}
	}
	if c.Clock().Before(h.listAt) {
		return nil
	}
	h.standing.Problems = nil
	if err := h.look(ctx); err != nil {
		h.hurry()
		return err
	}
	own := c.Generation(h.id.Generation)
	if why := h.unfit(own); !why.IsZero() {
		return errors.Join(c.void(own, why), h.decided())
	}
	if own.Job.State != pool.JobRunning {
		h.hurry()
		return nil
	}
	if clear, err := h.ancestryIsOver(ctx); !clear || err != nil {
		return errors.Join(err, c.doubt)
	}
	// The ends go first, so that whoever sees this admission also sees why it was allowed.
	if err := c.remember(); err != nil {
		return err
	}
	won := outcomeRecord{pool.Outcome{Verdict: pool.Admitted, Job: h.id.Job, At: c.now()}, h.nonce, h.standing.Holder}
	return errors.Join(c.decide(own, won), h.decided())
}

// enter checks that the journal expects this holder, and notes that it runs.
func (h *Holder) enter() (decided bool, err error) {
	c := h.chain
	own := c.Generation(h.id.Generation)
	switch {
	case own == nil && h.id.Generation > c.lastNumber():
		// A shared file system may show the intent late.
		return false, &fs.PathError{Op: "open", Path: c.Home.Path(c.file(h.id.Generation, entryKind)), Err: fs.ErrNotExist}
	case own == nil || own.Intent == nil || own.Intent.Token != h.id.Token:
		h.dismiss(c.note(pool.HolderNotExpected, pool.Args{Job: h.id.Job, Count: h.id.Generation}))
		return true, nil
	case own.Outcome != nil:
		return true, h.decided()
	}
	if h.nonce == "" {
		if h.nonce, err = c.token(); err != nil {
			return false, err
		}
	}
	if own.Job.ID != h.id.Job {
		own.Job = pool.Job{ID: h.id.Job}
	}
	if !own.Started {
		err = c.mark(own.Number, startedKind)
		own.Started = err == nil
	}
	return false, err
}

// decided follows the generation's outcome, if it has one. An admission counts
// only if this very process created it: one controller per holder.
func (h *Holder) decided() error {
	record, found, err := read[outcomeRecord](h.chain, h.id.Generation, outcomeKind)
	switch {
	case !found:
		return err
	case record.Verdict == pool.Admitted && h.nonce != "" && record.Nonce == h.nonce:
		h.standing.Place, h.standing.Why, h.standing.Problems = Admitted, pool.Note{}, nil
		h.listAt, h.haste = time.Time{}, 0
	case record.Verdict == pool.Admitted:
		h.dismiss(h.chain.note(pool.HolderNotExpected, pool.Args{Job: h.id.Job, Count: h.id.Generation}))
	default:
		h.dismiss(record.Why)
	}
	return nil
}

// unfit says why this holder must void itself instead of taking the slot.
func (h *Holder) unfit(own *pool.Generation) pool.Note {
	c := h.chain
	if stop := c.Stopped(); stop != nil {
		return c.note(pool.VoidStopped, pool.Args{Job: h.id.Job, Count: own.Number})
	}
	return own.Misapplied(c.Slot)
}

// ancestryIsOver reports whether every earlier generation is void or ended,
// and voids the undecided ones. Those before the last admitted one were
// checked when it was admitted.
func (h *Holder) ancestryIsOver(ctx context.Context) (bool, error) {
	c := h.chain
	if err := c.supersede(h.id.Generation); err != nil {
		return false, err
	}
	if before := c.Admitted(); before != nil && !before.Job.State.Ended() {
		h.standing.Why = c.note(pool.WaitsOnStandby, pool.Args{Job: h.id.Job, OtherJob: before.Job.ID})
		return false, h.await(before)
	}
	job, err := c.liveForerunner(ctx, c.Generation(h.id.Generation).Intent.After)
	if job != "" {
		h.standing.Why = c.note(pool.WaitsOnStandby, pool.Args{Job: h.id.Job, OtherJob: job})
	}
	return job == "" && err == nil, err
}

// await lists sooner while the predecessor is about to end, since work stands still until then.
func (h *Holder) await(before *pool.Generation) error {
	if before.Left || before.Job.State == pool.JobCompleting {
		h.hurry()
		return nil
	}
	h.haste = 0
	left, err := h.chain.remaining(before)
	if err == nil && left <= h.policy.Slots[h.id.Slot].DrainBefore {
		h.listAt = h.chain.Clock().Add(min(lastHaste, h.policy.Slurm.Poll))
	}
	return err
}

// hurry brings the next listing forward, less each time, so that a stuck job is not polled hard.
func (h *Holder) hurry() {
	h.haste = min(max(h.haste*3/2, firstHaste), h.policy.Slurm.Poll)
	h.listAt = h.chain.Clock().Add(h.haste)
}

// Tend is the admitted holder's every cycle: it makes sure that the chain has
// one live successor, and watches for a stop.
func (h *Holder) Tend(ctx context.Context) Standing {
	if h.standing.Place != Admitted {
		return h.report()
	}
	c := h.chain
	grown, err := c.readOn()
	if err != nil {
		h.standing.Problems = notes(err)
	} else if grown || !c.Clock().Before(h.listAt) {
		h.standing.Problems = notes(h.tend(ctx))
	}
	h.standing.Stop = h.stopOrder()
	return h.report()
}

func (h *Holder) tend(ctx context.Context) error {
	c := h.chain
	if err := h.look(ctx); err != nil {
		return err
	}
	if own := c.Admitted(); own == nil || own.Number != h.id.Generation || own.Job.State.Ended() {
		h.dismiss(c.note(pool.HolderNotExpected, pool.Args{Job: h.id.Job, Count: h.id.Generation}))
		return nil
	}
	// A job that is being cancelled must not answer with another one.
	if h.standing.Holder.State != pool.JobRunning {
		return nil
	}
	err := c.Renew(ctx)
	c.Done = nil
	h.noteJobs()
	if pool.HasCode(err, pool.SiblingsFirst) {
		h.listAt = c.Clock().Add(min(lastHaste, h.policy.Slurm.Poll))
		return nil
	}
	return err
}

func (h *Holder) stopOrder() pool.Note {
	c := h.chain
	if stop := c.Stopped(); stop != nil && stop.Now {
		return c.note(stop.Why, pool.Args{})
	}
	slot := h.policy.Slots[h.id.Slot]
	if !slot.Until.IsZero() && !c.Clock().Add(slot.DrainBefore).Before(slot.Until) {
		return c.note(pool.StopUntil, pool.Args{})
	}
	return pool.Note{}
}

// Leave tells a standby that this holder is about to exit in good order, after
// a rollover or a Stop. It is only a hint to look at Slurm sooner.
func (h *Holder) Leave() error {
	if h.standing.Place != Admitted {
		return nil
	}
	return h.chain.mark(h.id.Generation, leftKind)
}

func (h *Holder) look(ctx context.Context) error {
	asked := h.chain.Clock()
	err := h.chain.Look(ctx)
	h.listAt = h.chain.Clock().Add(h.policy.Slurm.Poll)
	if err != nil {
		return err
	}
	own := h.chain.Generation(h.id.Generation)
	if own == nil || own.Job.ID != h.id.Job {
		h.dismiss(h.chain.note(pool.HolderNotExpected, pool.Args{Job: h.id.Job, Count: h.id.Generation}))
		return refusal(h.standing.Why)
	}
	if own.Job.State != "" && own.Job.State != pool.JobPending {
		h.standing.SeenAt = asked
		h.noteJobs()
	}
	return nil
}

func (h *Holder) noteJobs() {
	h.standing.Holder, h.standing.Next = h.chain.Generation(h.id.Generation).Job, pool.Job{}
	if next := h.chain.Successor(); next != nil && h.standing.Place == Admitted {
		h.standing.Next = next.Job
	}
}

func (h *Holder) dismiss(why pool.Note) { h.standing.Place, h.standing.Why = Dismissed, why }

func (h *Holder) report() Standing {
	s := h.standing
	s.Again = glance
	if due := h.listAt.Sub(h.chain.Clock()); due > 0 {
		s.Again = min(due, glance)
	}
	return s
}
