package store

import (
	"context"

	"github.com/poolweb/poolweb/internal/pool"
)

// lookBack bounds the search of LatelyEnded, so that a quiet slot does not cost a walk through all history.
const lookBack = 2000

// LatelyEnded gives the last requests that ended on a slot, or that asked for it alone; the latest first.
func (r Reader) LatelyEnded(ctx context.Context, slot pool.SlotName, limit int) ([]*pool.Request, error) {
	return r.requests(ctx, `
		SELECT doc FROM requests
		WHERE seq IN (SELECT seq FROM requests WHERE ended_at IS NOT NULL ORDER BY ended_at DESC LIMIT ?) AND slots = ?
		ORDER BY ended_at DESC LIMIT ?`, lookBack, ","+slot+",", limit)
}
