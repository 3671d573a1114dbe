package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/poolweb/poolweb/internal/pool"
)

// Staged is a copy of a ledger that can be checked and brought up to date
// before it takes the real one's place.
type Staged struct {
	*Ledger
	options Options
	dir     string
	owner   *flock.Flock
}

// Claim makes this host the ledger's owner, and waits until a former owner has noticed.
func Claim(o Options) error {
	lock, err := lockDir(o.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := fenceOf(o).write(); err != nil {
		return err
	}
	time.Sleep(2 * fenceLease)
	return nil
}

// Stage copies source, or starts empty if that is "". It keeps others from
// opening the real ledger until Discard.
func Stage(ctx context.Context, o Options, source string) (*Staged, error) {
	owner, err := lockDir(o.Dir)
	if err != nil {
		return nil, err
	}
	s := &Staged{options: o, dir: filepath.Join(o.Dir, "ledger.staged"), owner: owner}
	if err := s.fill(ctx, source); err != nil {
		if e := pool.AsError(err); e.Code == pool.LedgerFailed && source != "" {
			err = pool.Refused(pool.BackupDamaged, pool.Args{Path: source, Detail: e.Detail})
		}
		return nil, errors.Join(err, s.Discard())
	}
	return s, nil
}

func (s *Staged) fill(ctx context.Context, source string) error {
	path := filepath.Join(s.dir, File)
	err := errors.Join(os.RemoveAll(s.dir), os.Mkdir(s.dir, 0o700))
	if err == nil && source != "" {
		if err = copyFile(path, source); err == nil {
			err = ignoreMissing(copyFile(path+"-wal", source+"-wal"))
		}
	}
	if err != nil {
		return failure(source, err)
	}
	if s.Ledger, err = openFile(ctx, path, Options{}); err != nil {
		return err
	}
	return s.Check(ctx)
}

// Install puts the copy in place. The ledger that was there is kept, under the given suffix.
func (s *Staged) Install(suffix string) error {
	if err := s.Close(); err != nil {
		return err
	}
	s.Ledger = nil
	// A kill in between leaves no ledger, which is refused; never one with another's log.
	path := filepath.Join(s.options.Dir, File)
	for _, part := range []string{"", "-wal"} {
		if err := ignoreMissing(os.Rename(path+part, path+suffix+part)); err != nil {
			return failure(path, err)
		}
	}
	if err := os.Rename(filepath.Join(s.dir, File), path); err != nil {
		return failure(path, err)
	}
	return fenceOf(s.options).write()
}

// Discard removes what is left of the copy, and lets others open the ledger.
func (s *Staged) Discard() error {
	var err error
	if s.Ledger != nil {
		err = s.Close()
	}
	return errors.Join(err, os.RemoveAll(s.dir), s.owner.Close())
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func copyFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	n, err := io.Copy(target, source)
	if err == nil && n == 0 && filepath.Base(to) == File {
		err = errors.New("the file is empty")
	}
	return errors.Join(err, target.Sync(), target.Close())
}
