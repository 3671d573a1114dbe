package api

import "github.com/poolweb/poolweb/internal/pool"

// Consent is embedded in the input of every operator procedure.
type Consent struct {
	Apply bool   `json:"apply,omitzero" doc:"Act. Without it the answer is a preview."`
	Basis string `json:"basis,omitzero" doc:"Refuse unless the plan still has the basis that a preview gave."`
}

// Previews reports whether the procedure is only to be shown.
func (c Consent) Previews() bool { return !c.Apply }

// Given is the consent as control takes it.
func (c Consent) Given() pool.Consent { return pool.Consent(c) }

// Procedure is an operator's change: its checks, its plan and what was done.
type Procedure struct {
	Checks  []Check `json:"checks"`
	Plan    []Note  `json:"plan" doc:"Empty when there is nothing left to do."`
	Basis   string  `json:"basis"`
	Applied bool    `json:"applied"`
	Done    []Note  `json:"done"`
}

// Check is one thing verified before acting.
type Check struct {
	OK bool `json:"ok"`
	Note
}
