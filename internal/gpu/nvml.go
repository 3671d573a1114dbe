package gpu

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// nvmlClient asks a long-lived helper, since XID events reach only a process
// that was listening when they happened.
type nvmlClient struct {
	helper *helper
	// stuck is a killed helper that may still be inside the driver. No other is
	// started meanwhile, or they would pile up.
	stuck      chan struct{}
	stuckSince time.Time
}

func (c *nvmlClient) read(ctx context.Context, deadline time.Duration) (Sample, error) {
	if !HasCgo {
		return Sample{}, nvmlFailed("this static build has no NVML")
	}
	began, timeout := time.Now(), time.After(deadline)
	if c.stuck != nil {
		select {
		case <-c.stuck:
			c.stuck = nil
		case <-timeout:
			return Sample{}, hung(pool.ProbeNVML, c.stuckSince)
		case <-ctx.Done():
			return Sample{}, ctx.Err()
		}
	}
	if c.helper == nil {
		h, err := startHelper(nil, "nvml")
		if err != nil {
			return Sample{}, nvmlFailed(err.Error())
		}
		c.helper = h
	}
	_, _ = c.helper.input.Write([]byte("\n")) // a helper that is gone shows below
	select {
	case a, alive := <-c.helper.answers:
		if alive && a.Error.IsZero() {
			return a.Sample, nil
		}
		defer c.close()
		if !alive {
			return Sample{}, nvmlFailed(c.helper.lastWords())
		}
		return Sample{}, pool.Unavailable(a.Error.Code, a.Error.Args)
	case <-timeout:
		c.close()
		c.stuckSince = began
		return Sample{}, hung(pool.ProbeNVML, began)
	case <-ctx.Done():
		c.close()
		return Sample{}, ctx.Err()
	}
}

func (c *nvmlClient) close() {
	if c.helper == nil {
		return
	}
	h, gone := c.helper, make(chan struct{})
	c.helper, c.stuck, c.stuckSince = nil, gone, time.Now()
	h.kill()
	go func() {
		defer close(gone)
		for range h.answers { // late answers are dropped until the process is gone
		}
	}()
}

func nvmlFailed(detail string) error {
	return pool.Unavailable(pool.GPUNoNVML, pool.Args{Detail: detail})
}

// serveNVML answers each line of input with a reading. It never shuts NVML
// down, which can hang; ending the process frees the same things.
func serveNVML(input io.Reader, output io.Writer) int {
	asked := make(chan struct{}, 1)
	go func() {
		read, failed := openNVML()
		for range asked {
			var a answer
			err := failed
			if err == nil {
				a.Sample, err = read()
			}
			if err != nil {
				a.Error = pool.AsError(err).Note
			}
			_ = json.NewEncoder(output).Encode(a) // with the parent gone, the input ends too
		}
	}()
	// The input is watched apart from the driver, so that a hang cannot outlive the parent.
	for lines := bufio.NewScanner(input); lines.Scan(); {
		asked <- struct{}{}
	}
	return 0
}
