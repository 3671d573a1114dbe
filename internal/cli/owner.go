package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"time"

	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/store"
	"github.com/poolweb/poolweb/web"
)

// turnPatience outlasts a collector pass in which Slurm does not answer.
const turnPatience = 3 * time.Minute

// takeTurn gives either a connection to the server that owns the ledger, or the
// ledger itself, which the caller closes. While another command has it, it waits.
func (a *app) takeTurn(ctx context.Context, h home.Home) (net.Conn, *control.Core, error) {
	began, told := time.Now(), false
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if conn, err := web.Dial(h); err == nil {
			return conn, nil, nil
		}
		core, err := openCore(ctx, h)
		waited := time.Since(began)
		if !pool.HasCode(err, pool.LedgerBusy) || waited > turnPatience {
			return nil, core, err
		}
		if waited > 5*time.Second && !told {
			told = true
			a.messages().line("Waiting for another command to finish with the ledger.")
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, nil, err
		}
	}
}

// own takes the ledger for this process alone, and refuses while a server has it.
func (a *app) own(ctx context.Context, h home.Home) (*control.Core, error) {
	conn, core, err := a.takeTurn(ctx, h)
	if conn != nil {
		return nil, errors.Join(pool.Refused(pool.ServerRuns, pool.Args{Path: h.Dir}), conn.Close())
	}
	return core, err
}

func openCore(ctx context.Context, h home.Home) (*control.Core, error) {
	cfg, err := h.LoadConfig()
	if err != nil {
		return nil, err
	}
	options, err := ledgerOptions(h, cfg)
	if err != nil {
		return nil, err
	}
	ledger, err := store.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	core, err := control.New(ctx, control.Options{
		Home: h, Config: cfg, Ledger: ledger, Cluster: clusterOf(cfg.Backend, h), Clock: time.Now, Rand: rand.Reader,
	})
	if err != nil {
		return nil, errors.Join(err, ledger.Close())
	}
	return core, nil
}

func ledgerOptions(h home.Home, cfg *pool.Config) (store.Options, error) {
	options := store.Options{Dir: cfg.LedgerDir, Home: h.Dir, NoMigrate: h.Pinned()}
	if options.Dir == "" {
		options.Dir = h.Dir
	}
	// A home made by hand may be open to other accounts. One that cannot be
	// closed, as on a read-only file system, fails where it is written.
	_ = h.Make()
	var err error
	options.MachineID, err = home.MachineID()
	return options, err
}
