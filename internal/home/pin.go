package home

import (
	"errors"
	"io/fs"

	"github.com/poolweb/poolweb/internal/pool"
)

const pinFile = "services.json"

// Pin records the systemd units that run this pool, and the runtime that they run.
type Pin struct {
	Runtime      pool.RuntimeID `json:"runtime"`
	LedgerFormat int            `json:"ledger_format"` // the one that the runtime writes
	MachineID    string         `json:"machine_id"`
	Dir          string         `json:"dir"`
	Name         string         `json:"name"` // what the units' names start with
	Env          []string       `json:"env"`
}

// Pin reads the record; false if no units were rendered.
func (h Home) Pin() (Pin, bool, error) {
	pin, err := ReadJSON[Pin](h, pinFile)
	if errors.Is(err, fs.ErrNotExist) {
		return Pin{}, false, nil
	}
	return pin, err == nil, err
}

// Pinned reports whether migrating the ledger could lock rendered units out.
func (h Home) Pinned() bool {
	_, pinned, err := h.Pin()
	return pinned || err != nil
}

// SetPin records the units.
func (h Home) SetPin(pin Pin) error { return ReplaceJSON(h, pinFile, pin) }
