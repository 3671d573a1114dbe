package wire

import (
	"path"

	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
)

// Report is one holder's heartbeat as a document. A higher Seq replaces a lower one.
type Report struct {
	Version int `json:"version"`
	pool.Heartbeat
}

// ReportFile is where a holder's Report is kept.
func ReportFile(slot pool.SlotName, job pool.JobID) string {
	return path.Join(home.HolderDir(slot, job), "report.json")
}

// WriteReport replaces a holder's Report.
func WriteReport(h home.Home, r Report) error {
	return home.ReplaceJSON(h, ReportFile(r.Slot, r.Job), r)
}

// ReadReport reads a holder's Report.
func ReadReport(h home.Home, slot pool.SlotName, job pool.JobID) (Report, error) {
	return home.ReadJSON[Report](h, ReportFile(slot, job))
}
