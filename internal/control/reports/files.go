package reports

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

// forgottenAfter is how long a silent holder that the chain does not know is kept.
const forgottenAfter = 24 * time.Hour

// filed is what one look at a holder's Report found.
type filed struct {
	slot pool.SlotName
	job  pool.JobID
	news *pool.Sighting
	last bool // the holder had ended before the look, so there will be no other
	err  error
}

// ReadFiles takes in the Reports on file, and decides nothing. since is when
// the caller last did so, if it has: a new Report cannot be older than that.
func (s Service) ReadFiles(ctx context.Context, since time.Time) error {
	state := s.Core.State()
	var found []filed
	for _, name := range state.SlotNames(s.Core.Config()) {
		slot := state.Slots[name]
		if slot == nil {
			slot = &pool.Slot{Name: name}
		}
		jobs, err := s.Core.Home.Files.List(home.HoldersDir(name))
		found = append(found, filed{slot: name, err: err})
		for _, job := range jobs {
			if !slices.Contains(slot.Departed, pool.JobID(job)) {
				found = append(found, s.look(slot, pool.JobID(job), since))
			}
		}
	}
	return s.Core.Observe(ctx, func(c *control.Change) error {
		for _, f := range found {
			c.Trouble("report "+string(f.slot)+" "+string(f.job), s.Core.HomeError(f.err))
			if f.news != nil {
				if err := accept(c, f.news); err != nil {
					return err
				}
			} else if f.last {
				depart(c, f.slot, f.job)
			}
		}
		return nil
	})
}

func (s Service) look(slot *pool.Slot, job pool.JobID, since time.Time) filed {
	was, now := slot.Sightings[job], s.Core.Clock().UTC()
	current, _ := slot.Chain.Current()
	f := filed{slot: slot.Name, job: job}
	f.last = slot.Chain.Over(job) || was != nil && job != current.ID && now.Sub(was.At) > forgottenAfter
	if was != nil && was.Posted && !f.last && now.Sub(was.At) < was.Sample*3/2 {
		return f // HTTPS is carrying them
	}
	report, err := wire.ReadReport(s.Core.Home, slot.Name, job)
	switch {
	case errors.Is(err, fs.ErrNotExist), f.last && pool.HasCode(err, pool.BadDocument):
		return f
	case err == nil && (report.Slot != slot.Name || report.Job != job):
		err = pool.Invalid(pool.BadReport, pool.Args{Slot: slot.Name, Job: job})
	case err == nil && isNews(slot, &report.Heartbeat):
		var age time.Duration
		if age, err = s.Core.Home.Files.Age(wire.ReportFile(slot.Name, job)); err == nil {
			f.news = &pool.Sighting{Heartbeat: report.Heartbeat, At: madeAt(was, now.Add(-age), since)}
		}
	}
	f.err, f.last = err, f.last && err == nil
	return f
}

// madeAt corrects the file system's age of a Report by what this host saw for
// itself, since some file systems stamp a file with its writer's clock.
func madeAt(was *pool.Sighting, byAge, since time.Time) time.Time {
	if was == nil {
		return byAge
	}
	earliest := was.At
	if !was.Posted && since.After(earliest) {
		earliest = since
	}
	if byAge.Before(earliest) {
		return earliest
	}
	return byAge
}

// depart forgets a holder whose last Report has been taken in.
func depart(c *control.Change, name pool.SlotName, job pool.JobID) {
	if slot := c.EditSlot(name); !slices.Contains(slot.Departed, job) {
		delete(slot.Sightings, job)
		slot.Departed = append(slices.Clip(slot.Departed), job)
	}
}
