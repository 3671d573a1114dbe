package api

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// WriteCSV writes one line for each group, and no total, so that columns can be summed.
func (u Usage) WriteCSV(w io.Writer) error {
	var header []string
	for _, d := range u.By {
		header = append(header, string(d))
	}
	lines := [][]string{append(header, "held_gpu_hours", "work_gpu_hours", "busy_gpu_hours", "idle_gpu_hours",
		"warm_gpu_hours", "spare_gpu_hours", "standby_gpu_hours", "unknown_gpu_hours", "energy_kwh")}
	number := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	for _, row := range u.Rows {
		var line []string
		for _, d := range u.By {
			line = append(line, orEmpty(*row.Name(d), func(name string) string { return name }))
		}
		for _, hours := range row.Figures() {
			line = append(line, number(hours))
		}
		lines = append(lines, append(line, orEmpty(row.EnergyKWh, number)))
	}
	return u.writeLines(w, lines)
}

// WriteGapsCSV writes one line for each gap.
func (u Usage) WriteGapsCSV(w io.Writer) error {
	lines := [][]string{{"slot", "from", "to", "length_s", "gpus", "after_job_id", "before_job_id"}}
	for _, g := range u.Gaps {
		lines = append(lines, []string{
			string(g.Slot), g.From.UTC().Format(time.RFC3339), g.To.UTC().Format(time.RFC3339),
			strconv.FormatInt(g.LengthS, 10), strconv.Itoa(g.GPUs), string(g.After), string(g.Before),
		})
	}
	return u.writeLines(w, lines)
}

func orEmpty[T any](value *T, write func(T) string) string {
	if value == nil {
		return ""
	}
	return write(*value)
}

func (u Usage) writeLines(w io.Writer, lines [][]string) error {
	label := "simulated"
	for i, line := range lines {
		for j, cell := range line {
			line[j] = inert(cell)
		}
		lines[i], label = append(line, label), strconv.FormatBool(u.Simulated)
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// inert keeps a spreadsheet from running a user's text as a formula.
func inert(cell string) string {
	starts := []string{"=", "+", "-", "@", "＝", "＋", "－", "＠"}
	if text := strings.TrimSpace(cell); slices.ContainsFunc(starts, func(s string) bool { return strings.HasPrefix(text, s) }) {
		return "'" + cell
	}
	return cell
}
