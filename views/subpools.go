package views

import (
	"cmp"
	"strconv"

	"github.com/poolweb/poolweb/internal/pool"
)

// Division is how the pool is shared, and the subpool that the forms act on.
type Division struct {
	pool.Sharing
	Chosen *pool.SubpoolStatus // nil if there is none
}

// The actions on subpools.
const (
	Create   Action = "create"
	Scale    Action = "scale"
	SetTypes Action = "set-types"
	Bind     Action = "bind"
	Unbind   Action = "unbind"
	Rebind   Action = "rebind"
	Delete   Action = "delete"
)

func (d *Division) actions() []Action {
	if d.Chosen.Bound {
		return []Action{Scale, SetTypes, Rebind, Unbind, Delete}
	}
	return []Action{Scale, SetTypes, Bind, Delete}
}

func (p *Page) subpoolTitle(a Action) string {
	switch a {
	case Create:
		return p.t("New subpool")
	case Scale:
		return p.t("Scale")
	case SetTypes:
		return p.t("Set job types")
	case Bind:
		return p.t("Bind nodes")
	case Unbind:
		return p.t("Unbind nodes")
	case Rebind:
		return p.t("Move nodes")
	default:
		return p.t("Delete")
	}
}

func (p *Page) subpoolForm(a Action) form {
	fields := map[Action][]string{
		Create:   {"name", "description", "min", "max", "step", "types", "gpu_type"},
		Scale:    {"min", "max"},
		SetTypes: {"types"},
		Unbind:   {"confirm"},
		Rebind:   {"nodes", "to"},
		Delete:   {"confirm"},
	}
	return p.form(string(a), "/subpools/"+string(a), p.mayOperate(), fields[a]...)
}

func (d *Division) gpuTypes() []choice {
	out := make([]choice, len(d.Totals))
	for i, t := range d.Totals {
		out[i] = choice{t.GPUType, cmp.Or(t.GPUType, missing)}
	}
	return out
}

// destinations are the pool and its bound subpools.
func (p *Page) destinations(d *Division) []choice {
	out := []choice{{"", p.t("the pool itself")}}
	for _, s := range d.Subpools {
		if s.Bound {
			out = append(out, choice{string(s.Name), string(s.Name)})
		}
	}
	return out
}

// subpoolName is for a place where a bare name could pass for an owner's.
func (p *Page) subpoolName(name pool.SubpoolName) string {
	if name == "" {
		return ""
	}
	return p.t("subpool %s", name)
}

func position(n pool.NodeRef) string { return string(n.Slot) + ":" + strconv.Itoa(n.Lane) }

// unboundNodes are some that a subpool could be given, as an example for its form.
func (d *Division) unboundNodes() []string {
	var names []string
	for _, n := range d.Nodes {
		if n.Subpool == "" && len(names) < 8 {
			names = append(names, position(n.NodeRef))
		}
	}
	return names
}

func (p *Page) typeNames(types []pool.JobType) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = word(p, t)
	}
	return pool.Join(names)
}

func values[T ~string](all []T) []string {
	out := make([]string, len(all))
	for i, v := range all {
		out[i] = string(v)
	}
	return out
}

// quotaBar is use within the minimum, what is left of the minimum, and use above it.
func quotaBar(s *pool.SubpoolStatus) []segment {
	within := s.Used - s.Borrowed
	return []segment{{"work", float64(within)}, {"spare", float64(s.Min - within)}, {"borrowed", float64(s.Borrowed)}}
}

func drainTone(state pool.DrainState) tone {
	switch state {
	case pool.DrainSteady:
		return good
	case pool.DrainFailed:
		return bad
	default:
		return warn
	}
}
