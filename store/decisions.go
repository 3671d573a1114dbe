package store

import (
	"context"
	"time"
)

// maxDecisions bounds the recorded passes, however busy the pool is within its retention.
const maxDecisions = 50_000

// Decision is one recorded scheduling pass.
type Decision struct {
	ID     int64  `db:"id"`
	Packed []byte `db:"packed"`
}

// AddDecision records a scheduling pass.
func (t *Tx) AddDecision(ctx context.Context, at time.Time, packed []byte) error {
	return t.exec(ctx, `INSERT INTO decisions (at, packed) VALUES (?, ?)`, at.UnixMilli(), packed)
}

// Decisions reads the passes made in a span of time and after the one with that id, oldest first.
func (r Reader) Decisions(ctx context.Context, from, to time.Time, after int64, limit int) ([]Decision, error) {
	return rows[Decision](ctx, r, `SELECT id, packed FROM decisions WHERE id IN (
		SELECT id FROM decisions WHERE at BETWEEN ? AND ? AND id > ? ORDER BY id LIMIT ?) ORDER BY id`,
		from.UnixMilli(), to.UnixMilli(), after, limit)
}

// ForgetDecisions removes the passes from before cutoff, and all but the latest maxDecisions.
func (t *Tx) ForgetDecisions(ctx context.Context, cutoff time.Time) error {
	return t.exec(ctx, `DELETE FROM decisions WHERE at < ? OR id <= (SELECT max(id) FROM decisions) - ?`, cutoff.UnixMilli(), maxDecisions)
}
