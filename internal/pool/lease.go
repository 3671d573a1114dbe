package pool

import "time"

// Move is what a lease should be, given its journal and its slot.
type Move struct {
	State RequestState
	Why   Note
	// Halt is set when the lease is over and must be taken back.
	Halt *Halt
	// Close says that nothing of a halted lease runs any more, so the ledger
	// may create its close record.
	Close bool
	// RetryIn and HoldFor start a timer, on entering Held.
	RetryIn, HoldFor time.Duration
}

// InFlight reports whether an attempt may be running. A missing heartbeat does
// not prove an end; only a record, or the end of its holder, does.
func (r *Request) InFlight(slot *Slot) bool {
	return r.Last.Kind == RecordLaunch && !slot.Chain.Over(r.Last.Job)
}

// Seen is the agent's view of the lease's latest attempt, if it has reported that one.
func (r *Request) Seen(slot *Slot) (AttemptStatus, *Sighting, bool) {
	sighting := slot.Sightings[r.Last.Job]
	if sighting == nil {
		return AttemptStatus{}, nil, false
	}
	seen, ok := sighting.Attempt(r.Key)
	n := len(seen.Records)
	return seen, sighting, ok && n > 0 && seen.Records[n-1].Number == r.Last.Number
}

// Next is the life cycle of a leased request.
func (r *Request) Next(slot *Slot) Move {
	ordered := r.Last.Order == r.LaunchAt && r.Last.Kind != RecordClose && r.LaunchAt != 0
	switch {
	case r.Halt != nil:
		return r.halted(slot, ordered)
	case r.InFlight(slot):
		return r.flying(slot)
	case r.LaunchAt > r.Last.Number:
		return r.unlaunched(slot)
	case r.State == Held:
		return Move{State: Held, Why: r.Reason.Note}
	case !ordered:
		return Move{State: Held, Why: Note{Code: HoldingForShells}}
	case r.Last.Kind == RecordLaunch || r.Last.Reason.Resumes():
		args := Args{Slot: slot.Name, Job: r.Last.Job}
		if r.Spec.OnRollover == RolloverEnd {
			return r.over(Stopped, Note{EndedWithHolder, args})
		}
		return Move{State: Waiting, Why: Note{AwaitingSuccessor, args}}
	default:
		return r.exited()
	}
}

func (r *Request) halted(slot *Slot, ordered bool) Move {
	move := Move{State: Draining, Why: r.Halt.Why}
	if r.InFlight(slot) || r.shellsMayRun(slot) {
		return move
	}
	// Work that finished by itself before the order reached it must not be
	// called expired, nor run again after a preemption.
	overtaken := r.Halt.Then == Expired || r.Halt.Then == Queued
	if overtaken && ordered && r.Last.Reason == EndExited && r.Spec.Type == Training {
		if state, why := r.Result(); state == Done || r.Halt.Then == Expired {
			return r.over(state, why)
		}
	}
	move.Close = true
	return move
}

func (r *Request) shellsMayRun(slot *Slot) bool {
	holder, ok := slot.Holder()
	if len(r.Shells) == 0 || !ok || holder.Phase == PhaseExited {
		return false
	}
	seen, _ := holder.Attempt(r.Key)
	for _, shell := range seen.Shells {
		if !shell.Ended {
			return true
		}
	}
	return holder.OrdersSeq < slot.OrdersSeq
}

func (r *Request) flying(slot *Slot) Move {
	seen, _, ok := r.Seen(slot)
	switch {
	case ok && seen.Phase == AttemptRunning:
		return Move{State: Running}
	case ok && seen.Phase == AttemptDraining:
		return Move{State: Draining, Why: seen.Why}
	case !ok && (r.State == Running || r.State == Draining):
		return Move{State: r.State, Why: r.Reason.Note}
	default:
		return Move{State: Starting}
	}
}

func (r *Request) unlaunched(slot *Slot) Move {
	holder, ok := slot.Holder()
	if !ok || holder.Phase != PhaseActive {
		job, _ := slot.Chain.Current()
		return Move{State: Waiting, Why: Note{AwaitingSuccessor, Args{Slot: slot.Name, Job: job.ID}}}
	}
	if seen, _ := holder.Attempt(r.Key); seen.Phase == AttemptBlocked {
		return Move{State: Starting, Why: seen.Why}
	}
	return Move{State: Starting}
}

// exited decides what follows an attempt that no one will resume.
func (r *Request) exited() Move {
	switch r.Last.Reason {
	case EndOverrun:
		return r.over(Expired, Note{Code: Overran})
	case EndOrdered: // by an order that a restored ledger does not remember
		return r.over(Stopped, Note{Code: FoundClosed})
	default:
	}
	state, why := r.Result()
	held := why
	held.Cause = why.Code
	switch {
	case r.Spec.Type == Inference || state == Failure && r.Retried < r.Spec.Retries:
		held.Code = AwaitingRetry
		return Move{State: Held, Why: held, RetryIn: r.retryPause()}
	case r.Spec.Type == Development:
		return Move{State: Held, Why: Note{Code: HoldingForShells}}
	case r.Spec.Hold > 0:
		held.Code = HoldingAfterExit
		return Move{State: Held, Why: held, HoldFor: r.Spec.Hold}
	default:
		return r.over(state, why)
	}
}

// retryPause doubles from 5 s to 160 s, so that work that cannot start does not
// use up its holder's steps.
func (r *Request) retryPause() time.Duration { return 5 * time.Second << min(r.Retried, 5) }

func (r *Request) over(state RequestState, why Note) Move {
	return Move{State: Draining, Why: why, Halt: &Halt{Then: state, Drain: r.Spec.Drain, Why: why}}
}

// Result judges the last attempt: Done only if every lane reported exit 0.
func (r *Request) Result() (RequestState, Note) {
	end := &r.Last
	switch {
	case end.Reason == EndExited && end.ExitCode != nil && *end.ExitCode == 0:
		return Done, Note{Code: WorkSucceeded}
	case !end.Problem.IsZero():
		return Failure, end.Problem
	case end.ExitCode == nil:
		return Failure, Note{Code: WorkUnaccounted}
	default:
		return Failure, Note{WorkFailed, Args{Count: *end.ExitCode}}
	}
}

// Follow takes in the next record of the request's journal.
func (r *Request) Follow(record Record, now time.Time) {
	r.Last, r.Attempt = record, max(r.Attempt, record.Attempt)
	switch record.Kind {
	case RecordLaunch:
		r.Used, r.CountedAt, r.ExitCode = record.Used, now, nil
		if r.State == Running || r.State == Draining {
			r.State = Starting
		}
	case RecordEnd:
		r.Used, r.CountedAt, r.ExitCode = record.Used, time.Time{}, record.ExitCode
	case RecordClose:
		r.Used, r.CountedAt = r.UsedAt(now), time.Time{}
	}
}

// OrderLaunch asks for the next attempt, under the next record number.
func (r *Request) OrderLaunch() {
	r.State, r.Reason, r.Halt = Starting, Reason{}, nil
	r.HeldUntil, r.RetryAt = time.Time{}, time.Time{}
	r.LaunchAt = 0
	if len(r.Work()) > 0 {
		r.LaunchAt = r.Last.Number + 1
	}
}
