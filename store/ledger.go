// Package store is the ledger: a SQLite database that one process on one host
// owns at a time.
package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"
	_ "modernc.org/sqlite" // the driver

	"github.com/poolweb/poolweb/internal/pool"
)

// File is the ledger's name in its folder.
const File = "ledger.db"

// ErrBusy says that another process owns the ledger.
var ErrBusy = pool.Unavailable(pool.LedgerBusy, pool.Args{})

// Options say where the ledger is and who opens it.
type Options struct {
	Dir       string
	Home      string // where the record of the owning host is kept; default Dir
	MachineID string
	// NoMigrate refuses an older ledger instead of upgrading it.
	NoMigrate bool
	// BackupFirst names a file that the ledger is copied to before any migration.
	BackupFirst string
}

// Ledger is an open ledger. It is safe for concurrent use.
type Ledger struct {
	// Reader answers queries outside a transaction. There is one connection, so
	// calling it inside Update would wait for ever; use the Tx there.
	Reader
	db   *sqlx.DB
	lock *flock.Flock // nil in memory

	credentials credentialCache

	fence    fence
	fencing  sync.Mutex
	fencedAt time.Time
}

// Open takes ownership of the ledger, and creates or migrates it if need be.
func Open(ctx context.Context, o Options) (*Ledger, error) {
	fence := fenceOf(o)
	known, err := fence.check()
	if err != nil {
		return nil, err
	}
	lock, err := lockDir(o.Dir)
	if err != nil {
		return nil, err
	}
	l, err := openFile(ctx, filepath.Join(o.Dir, File), o)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	l.lock, l.fence, l.fencedAt = lock, fence, time.Now()
	if !known {
		if err := fence.write(); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

// OpenMemory opens an empty ledger that lives only in this process.
func OpenMemory(ctx context.Context) (*Ledger, error) {
	return open(ctx, "memory", "file::memory:?_pragma=foreign_keys(1)", Options{})
}

// lockDir locks a file beside the database: closing any other descriptor of
// the database itself would drop SQLite's own locks.
func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, failure(dir, err)
	}
	lock := flock.New(filepath.Join(dir, "ledger.lock"), flock.SetPermissions(0o600))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, failure(dir, err)
	case !locked:
		return nil, ErrBusy
	}
	return lock, nil
}

func openFile(ctx context.Context, path string, o Options) (*Ledger, error) {
	// SQLite would create it readable by all.
	if err := touchPrivate(path); err != nil {
		return nil, failure(path, err)
	}
	// Exclusive locking comes before WAL so that no shared memory is used, which
	// network file systems lack. The driver runs _journal_mode after the pragmas.
	dsn := fileURL(path) + "?_pragma=locking_mode(EXCLUSIVE)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)" +
		"&_journal_mode=WAL&_txlock=immediate&_dqs=0"
	return open(ctx, path, dsn, o)
}

func fileURL(path string) string { return "file:" + (&url.URL{Path: path}).EscapedPath() }

func touchPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

func open(ctx context.Context, path, dsn string, o Options) (*Ledger, error) {
	db, err := sqlx.Open("sqlite", dsn)
	if err != nil {
		return nil, failure(path, err)
	}
	db.SetMaxOpenConns(1)
	l := &Ledger{Reader: Reader{db, path}, db: db}
	l.credentials.reset()
	if o.BackupFirst != "" {
		if err := l.Backup(ctx, o.BackupFirst); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	if err := l.migrate(context.WithoutCancel(ctx), o.NoMigrate); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return l, nil
}

// Close gives up ownership.
func (l *Ledger) Close() error {
	err := l.fail(l.db.Close())
	if l.lock != nil {
		err = errors.Join(err, l.lock.Close())
	}
	return err
}

// Update runs change in one transaction, which is durable once it returns nil.
func (l *Ledger) Update(ctx context.Context, change func(*Tx) error) error {
	if err := l.stillOurs(); err != nil {
		return err
	}
	tx, err := l.db.BeginTxx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return l.fail(err)
	}
	t := &Tx{Reader: Reader{tx, l.path}, tx: tx, prepared: map[string]*sql.Stmt{}}
	defer func() {
		_ = tx.Rollback() // a no-op after Commit
		if t.credentialsChanged {
			l.credentials.reset()
		}
	}()
	if err := change(t); err != nil {
		return err
	}
	return l.fail(tx.Commit())
}

func failure(path string, err error) error {
	if _, worded := errors.AsType[*pool.Error](err); worded || err == nil {
		return err
	}
	return pool.Unavailable(pool.LedgerFailed, pool.Args{Path: path, Detail: err.Error()})
}
