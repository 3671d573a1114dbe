// Package quota divides the pool into subpools, and tells why requests wait.
// Without consent to apply, each change is a preview that changes nothing.
package quota

import (
	"context"
	"slices"
	"strconv"

	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/pool"
)

// Service has the operations on subpools, and the explanations.
type Service struct{ Core *control.Core }

// Create adds a subpool, which starts unbound.
func (s Service) Create(ctx context.Context, actor pool.Actor, sub pool.Subpool, consent pool.Consent) (pool.SubpoolChange, error) {
	return s.change(ctx, actor, consent, func(d *draft) error {
		sub.Bound, sub.Nodes = false, nil
		sub.Tidy(d.config)
		if err := sub.CheckNew(d.config, d.subpools); err != nil {
			return err
		}
		d.put(&sub)
		d.step(pool.SubpoolCreate, pool.Args{Subpool: sub.Name, Value: pool.Join(sub.Types), Count: sub.Min, Limit: sub.Max})
		return nil
	})
}

// Scaling is a subpool's new quota; a nil bound stays as it is.
type Scaling struct {
	Name     pool.SubpoolName
	Min, Max *int
	// Drain requeues the work that no longer fits, instead of letting it finish. It holds for this change only.
	Drain bool
}

// Scale changes a subpool's quota, and with it a bound one's nodes.
func (s Service) Scale(ctx context.Context, actor pool.Actor, to Scaling, consent pool.Consent) (pool.SubpoolChange, error) {
	return s.edit(ctx, actor, consent, to.Name, func(d *draft, sub *pool.Subpool) error {
		if to.Min == nil && to.Max == nil && !to.Drain {
			return pool.Invalid(pool.FieldMissing, pool.Args{Field: "max"})
		}
		if to.Min != nil {
			sub.Min = *to.Min
		}
		if to.Max != nil {
			sub.Max = *to.Max
		}
		d.drain = to.Drain
		if err := sub.Check(d.config, d.state.Subpools); err != nil {
			return err
		}
		return d.fitNodes(sub)
	})
}

// SetTypes changes the job types of a subpool, and ends its work of any other type.
func (s Service) SetTypes(
	ctx context.Context, actor pool.Actor, name pool.SubpoolName, types []pool.JobType, consent pool.Consent,
) (pool.SubpoolChange, error) {
	return s.edit(ctx, actor, consent, name, func(d *draft, sub *pool.Subpool) error {
		if len(types) == 0 {
			return pool.Invalid(pool.FieldMissing, pool.Args{Field: "types"})
		}
		was := sub.Types
		sub.Types = types
		sub.Tidy(d.config)
		if !slices.Equal(was, sub.Types) {
			d.step(pool.SubpoolSetTypes, pool.Args{Subpool: name, Value: pool.Join(sub.Types)})
		}
		return sub.Check(d.config, d.state.Subpools)
	})
}

// Bind gives a subpool nodes for its minimum. With drain, work on the wrong side
// of the binding is requeued; without, it finishes where it is.
func (s Service) Bind(ctx context.Context, actor pool.Actor, name pool.SubpoolName, drain bool, consent pool.Consent) (pool.SubpoolChange, error) {
	return s.edit(ctx, actor, consent, name, func(d *draft, sub *pool.Subpool) error {
		if !sub.Bound {
			if sub.Min == 0 {
				return pool.Refused(pool.NothingToBind, pool.Args{Subpool: name})
			}
			d.step(pool.SubpoolBind, pool.Args{Subpool: name})
		}
		sub.Bound, d.drain = true, drain
		return d.fitNodes(sub)
	})
}

// Unbind returns a subpool's nodes to the pool, and leaves its quota and its work
// as they are. Applying it takes pool.WordUnbind.
func (s Service) Unbind(ctx context.Context, actor pool.Actor, name pool.SubpoolName, word string, consent pool.Consent) (pool.SubpoolChange, error) {
	return s.edit(ctx, actor, consent, name, func(d *draft, sub *pool.Subpool) error {
		if !sub.Bound {
			return nil
		}
		sub.Bound, sub.Nodes = false, nil
		d.step(pool.SubpoolUnbind, pool.Args{Subpool: name})
		return confirm(consent, word, pool.WordUnbind)
	})
}

// Delete removes a subpool and ends its work. Applying it takes pool.WordDelete.
func (s Service) Delete(ctx context.Context, actor pool.Actor, name pool.SubpoolName, word string, consent pool.Consent) (pool.SubpoolChange, error) {
	return s.edit(ctx, actor, consent, name, func(d *draft, _ *pool.Subpool) error {
		delete(d.subpools, name)
		d.step(pool.SubpoolDelete, pool.Args{Subpool: name})
		return confirm(consent, word, pool.WordDelete)
	})
}

func confirm(consent pool.Consent, word, want string) error {
	if consent.Apply && word != want {
		return pool.Invalid(pool.WordMissing, pool.Args{Field: "confirm", Want: want})
	}
	return nil
}

// edit is change for one subpool that exists.
func (s Service) edit(
	ctx context.Context, actor pool.Actor, consent pool.Consent, name pool.SubpoolName, edit func(*draft, *pool.Subpool) error,
) (pool.SubpoolChange, error) {
	return s.change(ctx, actor, consent, func(d *draft) error {
		sub, err := d.open(name)
		if err != nil {
			return err
		}
		return edit(d, sub)
	})
}

// resizing tells how a subpool's quota and nodes differ from what they were.
func resizing(was, is *pool.Subpool) (steps []pool.Note) {
	add := func(code pool.Code, args pool.Args) {
		args.Subpool = is.Name
		steps = append(steps, pool.Note{Code: code, Args: args})
	}
	if was.Min != is.Min || was.Max != is.Max {
		add(pool.SubpoolScale, pool.Args{Value: strconv.Itoa(was.Min) + "-" + strconv.Itoa(was.Max), Count: is.Min, Limit: is.Max})
	}
	if lost := missing(was.Nodes, is.Nodes); lost != "" {
		add(pool.SubpoolPutNodes, pool.Args{Value: lost})
	}
	if gained := missing(is.Nodes, was.Nodes); gained != "" {
		add(pool.SubpoolGetNodes, pool.Args{Value: gained})
	}
	return steps
}

// missing names the nodes that are not among others.
func missing(nodes, others []pool.NodeRef) string {
	var names []string
	for _, n := range nodes {
		if !slices.Contains(others, n) {
			names = append(names, n.String())
		}
	}
	return pool.Join(names)
}
