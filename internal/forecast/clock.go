package forecast

import (
	"strconv"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/sched"
)

func (s *Session) step(l *line) error {
	steps := 1
	if len(l.words) == 1 {
		n, err := strconv.Atoi(l.words[0])
		if err != nil || n < 1 || n > maxSteps {
			return pool.Invalid(pool.OutOfRange, pool.Args{Field: "step", Value: l.words[0], Count: 1, Limit: maxSteps})
		}
		steps, l.words = n, nil
	}
	if err := l.done(); err != nil {
		return err
	}
	return s.advance(func(time.Time) bool { steps--; return steps >= 0 })
}

func (s *Session) run(l *line) error {
	if len(l.words) == 0 {
		if err := l.done(); err != nil {
			return err
		}
		return s.advance(func(time.Time) bool { return s.records != nil || !s.sim.settled() })
	}
	from := s.began
	if l.flag("for") {
		from = s.sim.snap.Now
	} else if !l.flag("until") {
		return l.misused()
	}
	if len(l.words) != 1 || l.err() != nil {
		return l.misused()
	}
	d, err := pool.ParseDuration("run", l.words[0])
	if err != nil {
		return err
	}
	end := from.Add(d)
	if end.Before(s.sim.snap.Now) {
		return pool.Invalid(pool.SimInPast, pool.Args{Field: "until", Duration: d, Bound: s.Elapsed()})
	}
	if err := s.advance(func(next time.Time) bool { return !next.After(end) }); err != nil {
		return err
	}
	if s.records == nil || len(s.records) > 0 {
		s.sim.advance(end)
	}
	return nil
}

// advance takes one step after another while more says so of the next one's time.
func (s *Session) advance(more func(next time.Time) bool) error {
	s.ran = true
	for len(s.records) > 0 {
		snap, decided, err := readRecord(s.records[0])
		if err != nil || !more(snap.Now) {
			return err
		}
		s.redo(snap, decided)
	}
	if s.records != nil {
		return nil // history ends here
	}
	for range maxSteps {
		if next := s.sim.next(); next.IsZero() || !more(next) {
			return nil
		}
		s.sim.step()
	}
	return pool.Invalid(pool.SimTooLarge, pool.Args{Value: "steps", Limit: maxSteps})
}

// redo decides one recorded pass again.
func (s *Session) redo(snap sched.Snapshot, decided decision) {
	sim := s.sim
	sim.advance(snap.Now)
	for _, slot := range snap.Slots {
		switch was, is := sim.open(slot.Name), slot.Closed.IsZero(); {
		case was && !is:
			sim.meter.slot(slot.Name).Gaps++
			sim.tellSlot(pool.SimSlotClosed, slot.Name)
		case is && !was:
			sim.tellSlot(pool.SimSlotOpened, slot.Name)
		}
	}
	sim.load(World{Config: sim.config, Snapshot: snap})
	s.records = s.records[1:]
	s.replay.Passes, s.replay.Left = s.replay.Passes+1, len(s.records)
	if !decided.matches(sim.decideOn(snap)) {
		s.replay.Differed++
		s.happened(Event{snap.Now, pool.Note{Code: pool.SimDiverged, Args: pool.Args{At: snap.Now}}})
	}
}
