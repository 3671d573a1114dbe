package handlers

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/a-h/templ"

	"github.com/poolweb/poolweb/internal/control/capacity"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/views"
)

func (h *Handlers) operatorForms() []Route {
	chains := capacity.Service{Core: h.core}
	return []Route{
		h.operatorForm(views.ReplaceNext, func(ctx context.Context, f posted) (pool.Procedure, error) {
			if err := f.need("slot", "current", "next", "runtime"); err != nil {
				return pool.Procedure{}, err
			}
			in := capacity.Replacement{Slot: f.slot(), Current: f.job("current"), Next: f.job("next"), Runtime: f.runtime()}
			return chains.ReplaceNext(ctx, f.actor, in, f.consent())
		}),
		h.operatorForm(views.StageUpgrade, func(ctx context.Context, f posted) (pool.Procedure, error) {
			if err := f.need("slot", "current", "runtime"); err != nil {
				return pool.Procedure{}, err
			}
			return chains.StageUpgrade(ctx, f.actor, capacity.Staging{Slot: f.slot(), Current: f.job("current"), Runtime: f.runtime()}, f.consent())
		}),
		h.operatorForm(views.Pause, func(ctx context.Context, f posted) (pool.Procedure, error) {
			if err := f.need("slot"); err != nil { // none would mean every slot
				return pool.Procedure{}, err
			}
			return chains.Pause(ctx, f.actor, f.slot(), f.text("why"), f.consent())
		}),
		h.operatorForm(views.Resume, func(ctx context.Context, f posted) (pool.Procedure, error) {
			if err := f.need("slot"); err != nil {
				return pool.Procedure{}, err
			}
			return chains.Resume(ctx, f.actor, f.slot(), f.consent())
		}),
		h.operatorForm(views.Stop, func(ctx context.Context, f posted) (pool.Procedure, error) {
			key, err := f.request()
			if err != nil {
				return pool.Procedure{}, err
			}
			return h.leases.ReviewStop(ctx, f.actor, f.slot(), key, f.consent())
		}),
		h.operatorForm(views.Describe, func(ctx context.Context, f posted) (pool.Procedure, error) {
			key, err := f.request()
			if err := cmp.Or(err, f.need("project", "description")); err != nil {
				return pool.Procedure{}, err
			}
			return h.leases.ReviewDescribe(ctx, f.actor, key, f.text("project"), f.text("description"), f.consent())
		}),
	}
}

func (f posted) slot() pool.SlotName { return pool.SlotName(f.text("slot")) }

func (f posted) job(name string) pool.JobID { return pool.JobID(f.text(name)) }

func (f posted) runtime() pool.RuntimeID { return pool.RuntimeID(f.text("runtime")) }

func (f posted) request() (pool.Key, error) {
	key, err := pool.ParseKey(f.text("request_id"))
	if err != nil {
		e := *pool.AsError(err)
		e.Field = "request_id"
		return key, &e
	}
	return key, nil
}

func (h *Handlers) operatorForm(action views.Action, plan planning) Route {
	return h.procedureForm("/operator/"+string(action), plan, func(_ *http.Request, p *views.Page, f posted, r *views.Review) (templ.Component, error) {
		p.Path, p.Query = "/operator", url.Values{"slot": {f.text("slot")}}
		desk, err := h.desk(p, f.text("slot"))
		return p.Operation(action, desk, r), err
	})
}
