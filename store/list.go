package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/poolweb/poolweb/internal/pool"
)

// conditions builds a WHERE clause whose values stay arguments.
type conditions struct {
	terms []string
	args  []any
}

func (c *conditions) add(when bool, term string, args ...any) {
	if when {
		c.terms, c.args = append(c.terms, term), append(c.args, args...)
	}
}

func (c *conditions) where() string {
	return " WHERE " + cmp.Or(strings.Join(c.terms, " AND "), "TRUE")
}

// containing is the LIKE pattern for text anywhere, with \ as its escape.
func containing(text string) string {
	return "%" + strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(text) + "%"
}

// Keys gives one page of a list and the number of rows in the whole of it. An
// array is one row under its bare id, unless the filter names it.
func (r Reader) Keys(ctx context.Context, f pool.RequestFilter) ([]pool.Key, int, error) {
	var c conditions
	c.add(!slices.ContainsFunc(f.States, pool.RequestState.Ended) && f.Array == "", `ended_at IS NULL`)
	c.add(len(f.States) > 0, `state IN (SELECT value FROM json_each(?))`, list(f.States))
	c.add(f.Array != "", `id = ?`, f.Array)
	c.add(f.Owner != "", `owner = ?`, f.Owner)
	c.add(f.Subpool != "", `subpool = ?`, f.Subpool)
	c.add(f.Project != "", `project = ?`, f.Project)
	c.add(f.Slot != "", `instr(slots, ?)`, ","+f.Slot+",")
	c.add(f.Search != "", `concat_ws(char(10), id, owner, project, description) LIKE ? ESCAPE '\'`, containing(f.Search))
	// The plus keeps the planner from walking all of history for the sake of the grouping.
	group := ` GROUP BY +id`
	if f.Array != "" {
		group = ` GROUP BY idx`
	}
	found, err := rows[struct {
		ID    pool.RequestID `db:"id"`
		Index int            `db:"idx"`
		Total int            `db:"total"`
	}](ctx, r, `SELECT id, min(idx) AS idx, count(*) OVER () AS total FROM requests`+c.where()+group+
		` ORDER BY `+order(f)+` LIMIT ? OFFSET ?`, append(c.args, f.Limit, f.Offset)...)
	if len(found) == 0 && f.Offset > 0 && err == nil {
		f.Offset, f.Limit = 0, 1
		_, total, err := r.Keys(ctx, f)
		return nil, total, err
	}
	keys, total := make([]pool.Key, len(found)), 0
	for i, k := range found {
		keys[i], total = pool.Key{ID: k.ID}, k.Total
		if f.Array != "" && k.Index >= 0 {
			keys[i] = pool.ElementKey(k.ID, k.Index)
		}
	}
	return keys, total, err
}

func order(f pool.RequestFilter) string {
	var terms []string
	switch f.Sort {
	case pool.SortCreated:
	case pool.SortID:
		terms = []string{"id", "min(idx)"}
	case pool.SortOwner:
		terms = []string{"owner"}
	case pool.SortProject:
		terms = []string{"project"}
	case pool.SortState:
		terms = []string{"min(state)"}
	case pool.SortExpiry:
		terms = []string{"min(expires_at) IS NULL", "min(expires_at)"}
	default: // leases, then the queue, then history with the latest first
		terms = []string{"min(iif(ended_at IS NULL, state = 'queued', 2))", "-min(coalesce(ended_at, 0))", "-priority"}
	}
	terms = append(terms, "min(seq)")
	if f.Reverse {
		return strings.Join(terms, " DESC, ") + " DESC"
	}
	return strings.Join(terms, ", ")
}
