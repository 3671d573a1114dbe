package handlers

import (
	"cmp"
	"context"
	"net/http"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/views"
)

func (h *Handlers) requestForms() []Route {
	return []Route{
		h.requestForm(views.Renew, func(ctx context.Context, f posted, key pool.Key) (pool.RequestDetail, error) {
			d, err := pool.ParseDuration("minutes", f.text("minutes"))
			if err := cmp.Or(f.need("minutes"), err); err != nil {
				return pool.RequestDetail{}, err
			}
			return h.leases.Renew(ctx, f.actor, key, d)
		}),
		h.requestForm(views.Release, func(ctx context.Context, f posted, key pool.Key) (pool.RequestDetail, error) {
			return h.leases.Release(ctx, f.actor, key)
		}),
		h.requestForm(views.Cancel, func(ctx context.Context, f posted, key pool.Key) (pool.RequestDetail, error) {
			return h.leases.Cancel(ctx, f.actor, key)
		}),
		h.requestForm(views.Describe, func(ctx context.Context, f posted, key pool.Key) (pool.RequestDetail, error) {
			return h.leases.Describe(ctx, f.actor, key, f.text("project"), f.text("description"))
		}),
		h.requestForm(views.Restart, func(ctx context.Context, f posted, key pool.Key) (pool.RequestDetail, error) {
			return h.leases.Restart(ctx, f.actor, key, nil, f.Has("failed"))
		}),
	}
}

// outlasts reports whether a renewal left a lease with more time than it asked for, and so moved nothing.
func (h *Handlers) outlasts(lease pool.RequestDetail, f posted) bool {
	asked, _ := pool.ParseDuration("minutes", f.text("minutes")) // the renewal has read it
	return lease.Elements == nil && lease.Left(h.core.Clock()) > asked
}

// requestForm redirects on success, and otherwise draws the request's page with the form as it was filled in.
func (h *Handlers) requestForm(action views.Action, do func(context.Context, posted, pool.Key) (pool.RequestDetail, error)) Route {
	serve := func(w http.ResponseWriter, r *http.Request) {
		key, badKey := pool.ParseKey(r.PathValue("id"))
		form, badForm := readForm(r)
		if err := cmp.Or(badKey, badForm); err != nil {
			h.refusePage(w, r, err)
			return
		}
		result, err := h.clicks.once(r, h.core.Clock(), form, func(ctx context.Context, f posted) (pool.Procedure, error) {
			after, err := do(ctx, f, key)
			return pool.Procedure{Applied: err == nil && (action != views.Renew || !h.outlasts(after, f))}, err
		})
		if err == nil {
			done := action
			if !result.Applied {
				done = views.Outlast
			}
			http.Redirect(w, r, done.After(views.RequestPath(key)), http.StatusSeeOther)
			return
		}
		p := h.newPage(r)
		p.Sent = form.sent(action.On(key), err)
		h.answer(w, r, p, statusOf(err), h.requestPage)
	}
	return Route{Method: http.MethodPost, Path: "/requests/{id}/" + string(action), Access: api.Own, Handler: serve}
}
