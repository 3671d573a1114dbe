package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// Backup writes a whole, consistent copy of the ledger to path.
func (l *Ledger) Backup(ctx context.Context, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return failure(path, err)
	}
	return failure(path, install(path, func(temp string) error { return l.exec(ctx, `VACUUM INTO ?`, temp) }))
}

// Durable reports whether the ledger is a file, and so has something to lose.
func (l *Ledger) Durable() bool { return l.lock != nil }

// Check runs SQLite's integrity check.
func (r Reader) Check(ctx context.Context) error {
	verdict, _, err := row[string](ctx, r, `PRAGMA integrity_check(1)`)
	if err == nil && verdict != "ok" {
		err = r.fail(errors.New(verdict))
	}
	return err
}
