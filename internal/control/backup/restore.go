package backup

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/store"
)

// Site is a pool whose ledger is not open, and may not be there.
type Site struct {
	control.Options // without its Ledger
	Store           store.Options
}

// Restore rebuilds the ledger from a backup, the newest unless from names one.
// Leases and their numbering come from the Orders and journals, so no work is touched.
func (s Site) Restore(ctx context.Context, from string, consent pool.Consent) (pool.Procedure, error) {
	if host, other := store.OtherHost(s.Store); other {
		return pool.Procedure{}, pool.Refused(pool.LedgerElsewhere, pool.Args{Node: host})
	}
	return s.rebuild(ctx, pool.Procedure{}, from, consent)
}

// Rehome moves the ledger to this host: the ledger itself if it can be seen
// from here, and otherwise its newest backup.
func (s Site) Rehome(ctx context.Context, consent pool.Consent) (pool.Procedure, error) {
	host, other := store.OtherHost(s.Store)
	from := s.ledgerFile()
	if _, err := os.Stat(from); err != nil {
		from = ""
	}
	var p pool.Procedure
	switch {
	case !other && from != "":
		return p, nil
	case !other: // a rehome that was killed half way
		return s.rebuild(ctx, p, from, consent)
	case s.Config.LedgerDir != "":
		from = "" // what a local disk has under that name is from an earlier stay
	}
	p.Plan = []pool.Note{{Code: pool.RehomePlanned, Args: pool.Args{Node: host}}}
	preview, err := s.rebuild(ctx, p, from, pool.Consent{})
	if err != nil || !consent.Apply {
		return preview, err
	}
	if err := store.Claim(s.Store); err != nil {
		return preview, err
	}
	return s.rebuild(ctx, p, from, consent)
}

func (s Site) ledgerFile() string { return filepath.Join(s.Store.Dir, store.File) }

func (s Site) rebuild(ctx context.Context, p pool.Procedure, from string, consent pool.Consent) (_ pool.Procedure, err error) {
	backups, err := list(s.Home, ".db")
	if err != nil {
		return p, err
	}
	if from == "" && len(backups) > 0 {
		from = s.Home.Path(backups[len(backups)-1])
	}
	staged, err := store.Stage(ctx, s.Store, from)
	if err != nil {
		return p, err
	}
	defer func() { err = errors.Join(err, staged.Discard()) }()
	check := pool.Note{Code: pool.BackupSound, Args: pool.Args{Path: from}}
	if from == "" {
		check = pool.Note{Code: pool.NoBackup, Args: pool.Args{Path: s.Home.Path(home.BackupsDir)}}
	}
	p.Checks = []pool.Check{{OK: true, Note: check}}
	p.Plan = append(p.Plan, pool.Note{Code: pool.RestorePlanned, Args: pool.Args{Path: s.ledgerFile()}})
	if from != s.ledgerFile() {
		p.Plan = append(p.Plan, pool.Note{Code: pool.RestoreRollsBack})
	}
	s.Ledger = staged.Ledger
	core, err := control.New(ctx, s.Options)
	if err != nil {
		return p, err
	}
	host, _ := os.Hostname() // only for the audit trail
	done := pool.Note{Code: pool.Restored, Args: pool.Args{Node: host, Path: cmp.Or(from, check.Path)}}
	// A preview does the same work, and gives it up before any rule acts on it.
	preview := errors.New("only a preview")
	err = core.Observe(ctx, func(c *control.Change) error {
		found, err := catchUp(c, s.Home)
		if p.Plan = append(p.Plan, found...); err == nil && !consent.Apply {
			return preview
		}
		c.Event(done)
		return err
	})
	switch {
	case errors.Is(err, preview):
		return p, nil
	case err != nil:
		return p, core.HomeError(err)
	}
	if err := staged.Install(".replaced-" + s.Clock().UTC().Format(stamp)); err != nil {
		return p, err
	}
	p.Applied, p.Done = true, []pool.Note{done}
	return p, nil
}
