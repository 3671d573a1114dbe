package api

import (
	"net/http"

	"github.com/poolweb/poolweb/internal/pool"
)

// The operator's procedures on capacity. All but Freeze answer a preview unless told to apply.
var (
	Freeze          = Endpoint[None, Frozen]{http.MethodPost, "/api/v1/admin/freeze", Operate, "Freeze the server's binary and today's policy as a runtime"}
	Bootstrap       = procedure[Bootstrapping]("bootstrap", "Submit a slot's first holder, or restart its chain")
	ReplaceNext     = procedure[Replacing]("replace-next", "Swap the pending NEXT for one on another runtime")
	StageUpgrade    = procedure[Staging]("stage-upgrade", "Plan that swap for when one exact job has become CURRENT")
	Recover         = procedure[SomeSlots]("recover", "Submit a holder where a whole chain has ended")
	Pause           = procedure[Pausing]("pause", "Fence recovery; agents go on renewing")
	Resume          = procedure[SomeSlots]("resume", "Lift a pause")
	Reconcile       = procedure[Reconciling]("reconcile", "Show an unresolved intent's evidence, and settle it")
	MaximizePending = procedure[Maximizing]("maximize-pending", "Raise a queued holder's time limit in place")
	FitPending      = procedure[PendingHolder]("fit-pending", "Shorten a queued holder to end before maintenance")
	Exclude         = procedure[Excluding]("exclude", "Keep a node out of pending and future holders")
	Retire          = procedure[Retiring]("retire", "End a slot's chain")
	Adopt           = procedure[Adopting]("adopt", "Register holders that were started some other way")
	ServeLegacy     = procedure[ServingLegacy]("serve-legacy", "Check and record that an agent is to serve an adopted job; the caller runs it")
)

func procedure[In Previewer](name, summary string) Endpoint[In, Procedure] {
	return Endpoint[In, Procedure]{http.MethodPost, "/api/v1/admin/" + name, Operate, summary}
}

// Frozen is the answer of Freeze.
type Frozen struct {
	Runtime pool.RuntimeID `json:"runtime"`
}

// Bootstrapping is the input of Bootstrap.
type Bootstrapping struct {
	Slot    pool.SlotName  `json:"slot"`
	Runtime pool.RuntimeID `json:"runtime,omitzero" doc:"Default: freeze one."`
	After   pool.JobID     `json:"after,omitzero" doc:"A job from outside the chain to queue behind."`
	Consent
}

// Replacing is the input of ReplaceNext.
type Replacing struct {
	Slot    pool.SlotName  `json:"slot"`
	Current pool.JobID     `json:"current"`
	Next    pool.JobID     `json:"next"`
	Runtime pool.RuntimeID `json:"runtime"`
	Consent
}

// Staging is the input of StageUpgrade.
type Staging struct {
	Slot    pool.SlotName  `json:"slot"`
	Current pool.JobID     `json:"current,omitzero" doc:"It may still be pending."`
	Runtime pool.RuntimeID `json:"runtime,omitzero"`
	Clear   bool           `json:"clear,omitzero" doc:"Drop the slot's plan instead."`
	Consent
}

// SomeSlots names one slot, or all.
type SomeSlots struct {
	Slot pool.SlotName `json:"slot,omitzero" doc:"Default: every slot."`
	Consent
}

// Pausing is the input of Pause.
type Pausing struct {
	SomeSlots
	Reason string `json:"reason,omitzero"`
}

// Reconciling is the input of Reconcile.
type Reconciling struct {
	Slot pool.SlotName `json:"slot"`
	Now  bool          `json:"now,omitzero" doc:"Void an intent whose job is absent without waiting out the settle time."`
	Consent
}

// PendingHolder names a slot's queued holder.
type PendingHolder struct {
	Slot pool.SlotName `json:"slot"`
	Job  pool.JobID    `json:"job,omitzero" doc:"Refuse unless this is the slot's NEXT."`
	Consent
}

// Maximizing is the input of MaximizePending.
type Maximizing struct {
	PendingHolder
	Walltime Duration `json:"walltime,omitzero" doc:"Default: the most that the site allows."`
}

// Excluding is the input of Exclude.
type Excluding struct {
	Node string `json:"node"`
	Undo bool   `json:"undo,omitzero" doc:"Let the node in again."`
	Consent
}

// Retiring is the input of Retire.
type Retiring struct {
	Slot pool.SlotName `json:"slot"`
	Now  bool          `json:"now,omitzero" doc:"Drain and release its leases, and end CURRENT too."`
	Consent
}

// Adopting is the input of Adopt.
type Adopting struct {
	Slot pool.SlotName `json:"slot"`
	Jobs []pool.JobID  `json:"jobs"`
	Consent
}

// ServingLegacy is the input of ServeLegacy.
type ServingLegacy struct {
	Slot pool.SlotName `json:"slot"`
	Job  pool.JobID    `json:"job"`
	Consent
}
