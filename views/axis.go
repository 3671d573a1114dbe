package views

import "time"

// axis maps a stretch of time onto a chart's width.
type axis struct {
	from, until time.Time
}

func (a axis) at(t time.Time) float64 { return share(t.Sub(a.from), a.until.Sub(a.from)) }

type tick struct {
	x     float64
	label string
	minor bool // left out on a phone
}

const day = 24 * time.Hour

// ticks are at most so many round times in the reader's zone.
func (p *Page) ticks(a axis, most int) []tick {
	var step time.Duration
	for _, step = range []time.Duration{
		time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
		time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 7 * day, 30 * day, 365 * day,
	} {
		if a.until.Sub(a.from)/step < time.Duration(most) {
			break
		}
	}
	from := a.from.In(p.Zone)
	var ticks []tick
	for n := 0; ; n++ {
		// Counted on the wall clock, so that a change to summer time moves no tick off its hour.
		t := time.Date(from.Year(), from.Month(), from.Day(), 0, n*int(step/time.Minute), 0, 0, p.Zone)
		x := a.at(t)
		if x > 0.97 || !t.Before(a.until) {
			break
		}
		label := t.Format("15:04")
		if label == "00:00" {
			label = p.day(t)
		}
		if x > 0.02 {
			ticks = append(ticks, tick{x, label, n%2 == 1})
		}
	}
	if len(ticks) == 0 { // shorter than a minute
		return []tick{{label: from.Format(time.TimeOnly)}}
	}
	return ticks
}

// anchor keeps a label near either end inside the chart.
func (t tick) anchor() string {
	switch {
	case t.x < 0.08:
		return "start"
	case t.x > 0.92:
		return "end"
	default:
		return "middle"
	}
}
