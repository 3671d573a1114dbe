package views

import (
	"encoding/json"
	"slices"

	"github.com/poolweb/poolweb/internal/pool"
)

// Desk is what the operator's forms act on.
type Desk struct {
	Slot     *pool.SlotStatus
	Chain    *pool.Chain
	Runtimes []pool.Frozen
}

// operatorActions are in the order that the page shows them.
var operatorActions = []Action{ReplaceNext, StageUpgrade, Pause, Resume, Stop, Describe}

func (p *Page) operatorTitle(a Action) string {
	switch a {
	case ReplaceNext:
		return p.t("Replace NEXT")
	case StageUpgrade:
		return p.t("Stage an upgrade")
	case Pause:
		return p.t("Pause recovery")
	case Resume:
		return p.t("Resume recovery")
	case Stop:
		return p.t("Stop a lease")
	default:
		return p.t("Describe a request")
	}
}

func (p *Page) operatorForm(a Action) form {
	fields := map[Action][]string{
		ReplaceNext:  {"current", "next", "runtime"},
		StageUpgrade: {"current", "runtime"},
		Pause:        {"why"},
		Stop:         {"request_id"},
		Describe:     {"request_id", "project", "description"},
	}
	return p.form(string(a), "/operator/"+string(a), p.mayOperate(), fields[a]...)
}

func jobOf(h *pool.HolderStatus) string {
	if h == nil {
		return ""
	}
	return string(h.ID)
}

func (p *Page) runtimeField(d Desk) field {
	in := field{name: "runtime", label: p.t("Runtime"), required: true, hint: p.t("`pool admin freeze` makes a new one.")}
	for _, r := range first(d.Runtimes, 50) {
		label := joined(string(r.ID), p.minute(r.At))
		if h := d.Slot.Current; h != nil && h.Runtime == r.ID {
			label = joined(label, "CURRENT")
		}
		in.options = append(in.options, choice{string(r.ID), label})
	}
	return in
}

func (p *Page) leaseField(slot pool.SlotName) field {
	in := field{name: "request_id", label: p.t("Lease"), required: true, options: []choice{{"", p.t("Choose a lease")}}}
	for _, r := range p.leases() {
		if r.Placement.Slot == slot && len(in.options) <= 200 {
			in.options = append(in.options, choice{r.Key.String(), joined(r.Key.String(), string(r.Spec.Owner))})
		}
	}
	return in
}

// Review is a procedure as its page shows it: previewed, refused or done.
type Review struct {
	pool.Procedure
	// Seen is what an earlier preview showed. It is set when that plan was refused as stale.
	Seen []pool.Note
}

// The fields that turn a preview into its application.
const (
	ApplyField = "apply"
	BasisField = "basis"
	SeenField  = "seen"
)

func (r *Review) notes() []pool.Note {
	var notes []pool.Note
	for _, c := range r.Checks {
		notes = append(notes, c.Note)
	}
	return append(notes, r.Plan...)
}

func (r *Review) seenValue() string {
	doc, _ := json.Marshal(r.notes()) // plain fields cannot fail
	return string(doc)
}

func (r *Review) passed() bool {
	return !slices.ContainsFunc(r.Checks, func(c pool.Check) bool { return !c.OK })
}

// without leaves the notes that others lacks. An age that has merely grown is no difference.
func without(notes, others []pool.Note) []pool.Note {
	return slices.DeleteFunc(slices.Clone(notes), func(n pool.Note) bool {
		return slices.ContainsFunc(others, func(o pool.Note) bool {
			o.Duration, o.At = n.Duration, n.At
			return o == n
		})
	})
}
