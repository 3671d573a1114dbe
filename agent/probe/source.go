package probe

import (
	"context"
	"time"

	"github.com/poolweb/poolweb/internal/gpu"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/wire"
)

// source is a node's GPUs, real or simulated.
type source interface {
	// read gives the holder's own GPUs by ordinal. One runs at a time, and ends with ctx.
	read(ctx context.Context, command wire.ProbeCommand, isKeeper func(pid int) bool) (driver string, gpus []pool.Reading, err error)
	// keep is gpu.RunKeeper.
	keep(ctx context.Context, gpu pool.UUID, started func(pid int), ticked func()) error
	close()
}

func newSource(command wire.ProbeCommand, getenv func(string) string) (source, error) {
	node, job := getenv(pool.EnvNode), pool.JobID(getenv(pool.EnvJob))
	if command.Source == pool.ProbeSimulated {
		return simulated{gpu.NewSimulator(node, job, command.GPUsPerNode)}, nil
	}
	reader, err := gpu.NewReader(command.Source)
	return &driver{
		reader: reader,
		seats:  seats{node: node, count: command.GPUsPerNode, mask: getenv("CUDA_VISIBLE_DEVICES")},
		owners: owners{proc: "/proc", job: job, sluid: getenv("SLURM_JOB_SLUID")},
	}, err
}

type driver struct {
	reader *gpu.Reader
	seats  seats
	owners owners
}

func (d *driver) read(ctx context.Context, _ wire.ProbeCommand, isKeeper func(int) bool) (string, []pool.Reading, error) {
	sample, err := d.reader.Read(ctx)
	if err != nil {
		return "", nil, err
	}
	gpus, err := d.seats.arrange(sample.GPUs)
	d.owners.attribute(gpus, isKeeper)
	return sample.Driver, gpus, err
}

func (*driver) keep(ctx context.Context, uuid pool.UUID, started func(int), ticked func()) error {
	return gpu.RunKeeper(ctx, uuid, started, ticked)
}

func (d *driver) close() { d.reader.Close() }

type simulated struct{ *gpu.Simulator }

func (s simulated) read(_ context.Context, command wire.ProbeCommand, _ func(int) bool) (string, []pool.Reading, error) {
	sample := s.Read(time.Now(), command.Working, command.Warm)
	return sample.Driver, sample.GPUs, nil
}

func (simulated) keep(ctx context.Context, _ pool.UUID, _ func(int), ticked func()) error {
	ticker := time.NewTicker(gpu.KeepInterval)
	defer ticker.Stop()
	for {
		ticked()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
	}
}

func (simulated) close() {}
