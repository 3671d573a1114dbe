package gpu

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// The details are a query of their own: a driver that lacks one field refuses
// the whole query, and must still give the basics.
const (
	queryBasics    = "--query-gpu=index,uuid,name,memory.used,memory.total,utilization.gpu,temperature.gpu"
	queryDetails   = "--query-gpu=uuid,driver_version,power.draw,clocks_throttle_reasons.active,ecc.errors.uncorrected.volatile.total,mig.mode.current"
	queryProcesses = "--query-compute-apps=gpu_uuid,pid,used_memory"
)

// maxGPUs bounds the search for the GPUs behind a lost one.
const maxGPUs = 32

// smiClient reads through nvidia-smi.
type smiClient struct {
	// running counts killed calls too. While one is stuck in the driver no
	// more are started, or they would pile up.
	running atomic.Int32
	began   time.Time
}

// smiOutput is what one call gave.
type smiOutput struct {
	stdout, stderr string
	exit           int
}

func (c *smiClient) read(parent context.Context, deadline time.Duration) (Sample, error) {
	if c.running.Load() > 0 {
		return Sample{}, hung(pool.ProbeSMI, c.began)
	}
	c.began = time.Now()
	ctx, cancel := context.WithTimeout(parent, deadline)
	defer cancel()
	sample, err := c.query(ctx)
	if errors.Is(err, errOnlyLost) {
		sample, err = c.queryEach(ctx, sample.Trouble)
	}
	switch {
	case parent.Err() != nil:
		return Sample{}, parent.Err()
	case ctx.Err() != nil:
		return Sample{}, hung(pool.ProbeSMI, c.began)
	default:
		return sample, err
	}
}

// query reads all GPUs, or those that only selects.
func (c *smiClient) query(ctx context.Context, only ...string) (Sample, error) {
	var details, processes smiOutput
	var extras sync.WaitGroup
	var unlisted error
	// What these two cannot tell stays unknown.
	extras.Go(func() { details, _ = c.run(ctx, queryDetails, only) })
	extras.Go(func() { processes, unlisted = c.run(ctx, queryProcesses, only) })
	basics, err := c.run(ctx, queryBasics, only)
	extras.Wait()
	if err != nil {
		return Sample{}, err
	}
	sample, err := parseBasics(basics)
	sample.addDetails(details.stdout)
	sample.addProcesses(processes.stdout)
	// A sick GPU fails every query alike, and the others' rows are still good.
	if unlisted != nil || !slices.Contains([]int{0, exitUnsupported, basics.exit}, processes.exit) {
		for i := range sample.GPUs {
			sample.GPUs[i].ProcessesUnknown = !sample.GPUs[i].Lost
		}
	}
	return sample, err
}

// queryEach asks for one GPU at a time, since older drivers say nothing of the
// others once one is lost.
func (c *smiClient) queryEach(ctx context.Context, trouble pool.Note) (Sample, error) {
	all, healthy := Sample{Source: pool.ProbeSMI, Trouble: trouble}, false
	for index := range maxGPUs {
		one, err := c.query(ctx, "--id="+strconv.Itoa(index))
		if errors.Is(err, errOnlyLost) {
			all.addLost(pool.Reading{Index: index}, trouble.Detail)
			continue
		}
		if err != nil || len(one.GPUs) != 1 {
			break
		}
		all.GPUs, all.Driver, healthy = append(all.GPUs, one.GPUs...), cmp.Or(all.Driver, one.Driver), true
	}
	if !healthy {
		return Sample{}, smiFailed(trouble.Detail)
	}
	return all, nil
}

func (c *smiClient) run(ctx context.Context, query string, only []string) (smiOutput, error) {
	var stdout, stderr limitedBuffer
	cmd := exec.CommandContext(ctx, "nvidia-smi", append([]string{query, "--format=csv,noheader,nounits"}, only...)...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return smiOutput{}, smiFailed("it is not on PATH")
	} else if err != nil {
		return smiOutput{}, smiFailed(err.Error())
	}
	c.running.Add(1)
	gone := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the exit code is read below
		c.running.Add(-1)
		close(gone)
	}()
	select {
	case <-gone:
		return smiOutput{string(stdout.data), string(stderr.data), cmd.ProcessState.ExitCode()}, nil
	case <-ctx.Done(): // in uninterruptible sleep, even the kill does nothing
		return smiOutput{}, ctx.Err()
	}
}

func smiFailed(detail string) error {
	return pool.Unavailable(pool.GPUNoSMI, pool.Args{Detail: detail})
}
