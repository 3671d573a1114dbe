package views

import (
	"math"
	"strconv"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// reading takes one figure of a point, as a share of the chart's height; false where it is unknown.
type reading func(pool.Point) (float64, bool)

func utilisationOf(pt pool.Point) (float64, bool) {
	if pt.UtilizationPct == nil {
		return 0, false
	}
	return pt.UtilizationPct.Mean / 100, true
}

// memoryScale is the GPU's memory or, where that is unknown, the most that was used.
func memoryScale(s *pool.Series) float64 {
	return max(float64(s.MemoryTotalMB), peak(s, func(f pool.Figures) *pool.Spread { return f.MemoryUsedMB }), 1)
}

func memoryOf(s *pool.Series) reading {
	scale := memoryScale(s)
	return func(pt pool.Point) (float64, bool) {
		if pt.MemoryUsedMB == nil {
			return 0, false
		}
		return pt.MemoryUsedMB.Mean / scale, true
	}
}

// powerScale is the peak, rounded up to a hundred watts.
func powerScale(s *pool.Series) float64 {
	return math.Ceil(peak(s, func(f pool.Figures) *pool.Spread { return f.PowerW })/100) * 100
}

func powerOf(s *pool.Series) reading {
	scale := powerScale(s)
	return func(pt pool.Point) (float64, bool) {
		if pt.PowerW == nil {
			return 0, false
		}
		return share(pt.PowerW.Mean, scale), true
	}
}

func peak(s *pool.Series, of func(pool.Figures) *pool.Spread) float64 {
	most := 0.0
	for _, run := range s.Runs {
		for _, pt := range run {
			if spread := of(pt.Figures); spread != nil {
				most = max(most, spread.Peak)
			}
		}
	}
	return most
}

// plot is one figure as SVG paths, in a box that is one unit wide for each step and 100 high.
type plot struct {
	line, area string
	holes      []axis
}

func steps(h *pool.History) float64 { return max(float64(h.To.Sub(h.From))/float64(max(h.Step, 1)), 1) }

func viewBox(h *pool.History) string {
	return "0 0 " + strconv.FormatFloat(steps(h), 'f', 1, 64) + " 100"
}

// plotOf never joins two points across a time of which nothing is known.
func plotOf(h *pool.History, s *pool.Series, read reading) plot {
	var out plot
	known := h.From
	for _, run := range unbroken(s.Runs, read) {
		start, end := run[0].At, run[len(run)-1].At.Add(h.Step)
		if start.Sub(known) >= h.Step {
			out.holes = append(out.holes, axis{known, start})
		}
		known = end
		x, rest := outline(h, run, read)
		out.line += "M" + x + " " + rest
		out.area += "M" + x + " 100V" + rest + "V100z"
	}
	// The step under way may simply not have been written yet.
	if h.To.Sub(known) > 2*h.Step || len(out.line) == 0 {
		out.holes = append(out.holes, axis{known, h.To})
	}
	return out
}

// unbroken also splits the runs wherever this one figure is unknown.
func unbroken(runs [][]pool.Point, read reading) [][]pool.Point {
	var out [][]pool.Point
	for _, run := range runs {
		start := 0
		for i := range len(run) + 1 {
			if i < len(run) {
				if _, known := read(run[i]); known {
					continue
				}
			}
			if i > start {
				out = append(out, run[start:i])
			}
			start = i + 1
		}
	}
	return out
}

// outline is where a run starts, and the rest of its path from its first height on.
// Small relative moves keep it short, and compress well.
func outline(h *pool.History, run []pool.Point, read reading) (x, rest string) {
	height := func(pt pool.Point) int {
		v, _ := read(pt)
		return 100 - int(math.Round(100*min(max(v, 0), 1)))
	}
	y := height(run[0])
	path := append(strconv.AppendInt(nil, int64(y), 10), "l.5 0"...)
	for i, pt := range run[1:] {
		path = strconv.AppendInt(append(path, ' '), int64(pt.At.Sub(run[i].At).Round(h.Step)/h.Step), 10)
		path = strconv.AppendInt(append(path, ' '), int64(height(pt)-y), 10)
		y = height(pt)
	}
	return strconv.FormatFloat(float64(run[0].At.Sub(h.From))/float64(h.Step), 'f', 1, 64), string(path) + " .5 0"
}

// Spans are how far back a GPU's history can be shown, by the name that the address gives.
var Spans = map[string]time.Duration{"": time.Hour, "day": day, "week": 7 * day}
