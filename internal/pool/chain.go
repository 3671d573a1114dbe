package pool

import "time"

// Generation is one number of a slot's chain journal: an Intent or a Stop, and
// what became of it.
type Generation struct {
	Number  int      `json:"number"`
	Intent  *Intent  `json:"intent,omitempty"`
	Stop    *Stop    `json:"stop,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
	// Job is the holder as last seen; its ID is empty until it has been found.
	Job Job `json:"job,omitzero"`
}

// Intent is the record made before a holder is submitted.
type Intent struct {
	Token   Token     `json:"token"`
	Runtime RuntimeID `json:"runtime"`
	JobName string    `json:"job_name"`
	At      time.Time `json:"at"` // the writer's clock, for display only
}

// Stop ends a chain. It takes a number, so it competes with the next intent.
type Stop struct {
	Why Code      `json:"why"`
	At  time.Time `json:"at"`
}

// Verdict is a generation's one outcome.
type Verdict string

// The verdicts.
const (
	Admitted Verdict = "admitted"
	Void     Verdict = "void"
)

// Outcome is the slot lock, or a tombstone.
type Outcome struct {
	Verdict Verdict   `json:"verdict"`
	Job     JobID     `json:"job,omitzero"`
	Why     Note      `json:"why,omitzero"`
	At      time.Time `json:"at"`
}

// Chain is a slot's holders as the ledger mirrors them, and what operators have asked of them.
type Chain struct {
	Generations []Generation `json:"generations,omitempty"` // the recent ones, oldest first
}

// Current is the admitted holder, unless it is known to have ended.
func (c *Chain) Current() (Job, bool) {
	for i := len(c.Generations) - 1; i >= 0; i-- {
		if g := &c.Generations[i]; g.Outcome != nil && g.Outcome.Verdict == Admitted {
			return g.Job, !g.Job.State.Ended()
		}
	}
	return Job{}, false
}

// Over reports whether a job that was once this slot's holder is known to have
// ended: it was seen ended, or a later one has been admitted.
func (c *Chain) Over(job JobID) bool {
	later := false
	for i := len(c.Generations) - 1; i >= 0; i-- {
		g := &c.Generations[i]
		if g.Job.ID == job {
			return later || g.Job.State.Ended()
		}
		later = later || g.Outcome != nil && g.Outcome.Verdict == Admitted
	}
	return false
}
