package forecast

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/sched"
)

func (s *Session) step(ctx context.Context, l *line) error {
	text := cmp.Or(l.optional(), "1")
	steps, err := strconv.Atoi(text)
	if err != nil || steps < 1 || steps > maxSteps {
		l.refuse(pool.Invalid(pool.OutOfRange, pool.Args{Field: "step", Value: text, Count: 1, Limit: maxSteps}))
	}
	if err := l.done(); err != nil {
		return err
	}
	return s.advance(ctx, func(time.Time) bool { steps--; return steps >= 0 })
}

func (s *Session) run(ctx context.Context, l *line) error {
	from := s.began
	if l.flag("for") {
		from = s.sim.snap.Now
	} else if !l.flag("until") {
		if err := l.done(); err != nil {
			return err
		}
		return s.advance(ctx, func(time.Time) bool { return s.records != nil || !s.sim.settled() })
	}
	d, err := pool.ParseDuration("run", l.word())
	if err = cmp.Or(l.done(), err); err != nil {
		return err
	}
	end := from.Add(d)
	switch {
	case end.Before(s.sim.snap.Now):
		return pool.Invalid(pool.SimInPast, pool.Args{Field: "until", Duration: d, Bound: s.Elapsed()})
	case end.After(s.began.AddDate(maxYears, 0, 0)):
		return pool.Invalid(pool.SimTooLarge, pool.Args{Field: "run", Value: "years", Limit: maxYears})
	}
	if err := s.advance(ctx, func(next time.Time) bool { return !next.After(end) }); err != nil {
		return err
	}
	if s.records == nil || len(s.records) > 0 {
		s.sim.advance(end)
	}
	return nil
}

// advance takes one step after another while more says so of the next one's time.
func (s *Session) advance(ctx context.Context, more func(next time.Time) bool) error {
	s.ran = true
	for len(s.records) > 0 {
		snap, decided, err := readRecord(s.records[0])
		if err = cmp.Or(err, ctx.Err()); err != nil || !more(snap.Now) {
			return err
		}
		s.redo(snap, decided)
	}
	if s.records != nil {
		return nil // history ends here
	}
	for range maxSteps {
		if next := s.sim.next(); next.IsZero() || !more(next) || ctx.Err() != nil {
			return ctx.Err()
		}
		s.sim.step()
	}
	return pool.Invalid(pool.SimTooLarge, pool.Args{Value: "steps", Limit: maxSteps})
}

// recall makes the sim a recorded snapshot. Should the replay be left there, its
// slots go on as the live ones are expected to.
func (s *Session) recall(snap sched.Snapshot) {
	outlooks := map[pool.SlotName]Outlook{}
	for _, slot := range snap.Slots {
		if s.sim.config.Slots[slot.Name].Renewal != pool.RenewNone {
			outlooks[slot.Name] = Outlook{Renews: true, OpensAt: snap.Now}
		}
	}
	s.sim.load(World{Config: s.sim.config, Snapshot: snap, Outlooks: outlooks})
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
	s.recall(snap)
	s.records = s.records[1:]
	s.replay.Passes, s.replay.Left = s.replay.Passes+1, len(s.records)
	if !decided.matches(sim.decideOn(snap)) {
		s.replay.Differed++
		s.happened(Event{snap.Now, pool.Note{Code: pool.SimDiverged, Args: pool.Args{At: snap.Now}}})
	}
}
