package store

import (
	"context"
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
