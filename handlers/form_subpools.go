package handlers

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/a-h/templ"

	"github.com/poolweb/poolweb/internal/control/quota"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/views"
)

func (h *Handlers) subpoolsPage(_ *http.Request, p *views.Page) (templ.Component, error) {
	page, err := paging(p, rowsPerPage/2)
	return p.Subpools(h.division(p.Query.Get("name")), page), err
}

// division is about the named subpool or, if there is none such, the first.
func (h *Handlers) division(name string) *views.Division {
	d := &views.Division{Sharing: quota.Service{Core: h.core}.List()}
	if len(d.Subpools) > 0 {
		d.Chosen = &d.Subpools[max(slices.IndexFunc(d.Subpools, func(s pool.SubpoolStatus) bool { return string(s.Name) == name }), 0)]
	}
	return d
}

func (h *Handlers) subpoolForms() []Route {
	quotas := quota.Service{Core: h.core}
	return []Route{
		h.subpoolForm(views.Create, func(ctx context.Context, f posted) (pool.SubpoolChange, error) {
			least, most, err := f.quota()
			step, badStep := whole(f.Values, "step")
			if err := cmp.Or(f.need("name"), err, badStep); err != nil {
				return pool.SubpoolChange{}, err
			}
			return quotas.Create(ctx, f.actor, pool.Subpool{
				Name: f.subpool(), Description: f.text("description"), Types: f.types(), GPUType: f.text("gpu_type"), Step: step, Min: least, Max: most,
			}, f.consent())
		}),
		h.subpoolForm(views.Scale, func(ctx context.Context, f posted) (pool.SubpoolChange, error) {
			least, most, err := f.quota()
			if err != nil {
				return pool.SubpoolChange{}, err
			}
			return quotas.Scale(ctx, f.actor, quota.Scaling{Name: f.subpool(), Min: &least, Max: &most, Drain: f.Has("drain")}, f.consent())
		}),
		h.subpoolForm(views.SetTypes, func(ctx context.Context, f posted) (pool.SubpoolChange, error) {
			if err := f.need("types"); err != nil {
				return pool.SubpoolChange{}, err
			}
			return quotas.SetTypes(ctx, f.actor, f.subpool(), f.types(), f.consent())
		}),
		h.subpoolForm(views.Bind, func(ctx context.Context, f posted) (pool.SubpoolChange, error) {
			return quotas.Bind(ctx, f.actor, f.subpool(), f.Has("drain"), f.consent())
		}),
		h.subpoolForm(views.Unbind, func(ctx context.Context, f posted) (pool.SubpoolChange, error) {
			if err := f.confirmed(pool.WordUnbind); err != nil {
				return pool.SubpoolChange{}, err
			}
			return quotas.Unbind(ctx, f.actor, f.subpool(), f.text("confirm"), f.consent())
		}),
		h.subpoolForm(views.Rebind, func(ctx context.Context, f posted) (pool.SubpoolChange, error) {
			if err := f.need("nodes"); err != nil {
				return pool.SubpoolChange{}, err
			}
			move := quota.Rebinding{Nodes: f.names("nodes"), To: pool.SubpoolName(f.text("to")), Drain: f.Has("drain")}
			return quotas.Rebind(ctx, f.actor, move, f.consent())
		}),
		h.subpoolForm(views.Delete, func(ctx context.Context, f posted) (pool.SubpoolChange, error) {
			if err := f.confirmed(pool.WordDelete); err != nil {
				return pool.SubpoolChange{}, err
			}
			return quotas.Delete(ctx, f.actor, f.subpool(), f.text("confirm"), f.consent())
		}),
	}
}

func (f posted) subpool() pool.SubpoolName { return pool.SubpoolName(f.text("name")) }

func (f posted) types() []pool.JobType {
	return listOf(f.Values["types"], func(t string) pool.JobType { return pool.JobType(t) })
}

func (f posted) quota() (least, most int, err error) {
	least, badLeast := whole(f.Values, "min")
	most, badMost := whole(f.Values, "max")
	return least, most, cmp.Or(f.need("min", "max"), badLeast, badMost)
}

// confirmed asks for the word before the preview, where its field still is.
func (f posted) confirmed(word string) error {
	if f.text("confirm") != word {
		return pool.Invalid(pool.BadValue, pool.Args{Field: "confirm", Value: f.text("confirm"), Want: word})
	}
	return nil
}

func (h *Handlers) subpoolForm(action views.Action, change func(context.Context, posted) (pool.SubpoolChange, error)) Route {
	plan := func(ctx context.Context, f posted) (pool.Procedure, error) {
		result, err := change(ctx, f)
		return result.Procedure, err
	}
	return h.procedureForm("/subpools/"+string(action), plan, func(_ *http.Request, p *views.Page, f posted, r *views.Review) (templ.Component, error) {
		p.Path, p.Query = "/subpools", url.Values{"name": {f.text("name")}}
		if p.Sent.Problem.Code == pool.UnknownSubpool && action != views.Rebind {
			return nil, pool.NotFound(pool.UnknownSubpool, p.Sent.Problem.Args)
		}
		return p.Redivision(action, h.division(f.text("name")), r), nil
	})
}
