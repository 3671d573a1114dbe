package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// AddEvent appends to the audit trail.
func (t *Tx) AddEvent(ctx context.Context, e pool.Event) error {
	return put(ctx, t, e.Note, `INSERT INTO events (at, actor, request, idx, slot, doc) VALUES (?, ?, ?, ?, ?, ?)`,
		e.At.UnixMilli(), e.Actor, optional(e.Request.ID), idx(e.Request), optional(e.Slot))
}

func optional[T ~string](s T) sql.NullString {
	return sql.NullString{String: string(s), Valid: s != ""}
}

// Events reads the audit trail.
func (r Reader) Events(ctx context.Context, f pool.EventFilter) ([]pool.Event, error) {
	var c conditions
	c.add(!f.Request.IsZero(), `request = ?`, f.Request.ID)
	c.add(f.Request.Element, `idx IN (-1, ?)`, f.Request.Index)
	c.add(f.Slot != "", `slot = ?`, f.Slot)
	c.add(f.After > 0, `id > ?`, f.After)
	c.add(f.Before > 0, `id < ?`, f.Before)
	c.add(f.Search != "", `concat_ws(char(10), actor, doc) LIKE ? ESCAPE '\'`, containing(f.Search))
	direction := " DESC"
	if f.Oldest {
		direction = ""
	}
	found, err := rows[struct {
		ID    int64  `db:"id"`
		At    int64  `db:"at"`
		Actor string `db:"actor"`
		Doc   []byte `db:"doc"`
	}](ctx, r, `SELECT id, at, actor, doc FROM events`+c.where()+` ORDER BY id`+direction+` LIMIT ?`, append(c.args, f.Limit)...)
	events := make([]pool.Event, len(found))
	for i, e := range found {
		events[i] = pool.Event{ID: e.ID, At: fromMillis(e.At), Actor: e.Actor}
		if err := json.Unmarshal(e.Doc, &events[i].Note); err != nil {
			return nil, r.fail(err)
		}
	}
	return events, err
}

// ForgetEvents removes the events from before cutoff that belong to no request;
// a request's go with it.
func (t *Tx) ForgetEvents(ctx context.Context, cutoff time.Time) error {
	return t.exec(ctx, `DELETE FROM events WHERE request IS NULL AND at < ?`, cutoff.UnixMilli())
}
