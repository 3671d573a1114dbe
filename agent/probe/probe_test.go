package probe

import (
	"encoding/json"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/poolweb/poolweb/internal/gpu"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/wire"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == gpu.HelperFlag {
		os.Exit(gpu.HelperMain(os.Args[2:]))
	}
	m.Run()
}

// session plays the agent to one probe.
type session struct {
	t       *testing.T
	node    string
	command wire.ProbeCommand
	input   io.WriteCloser
	samples chan wire.ProbeSample
	ended   chan struct{}
}

// startProbe samples only on demand, unless the test shortens command.Interval.
func startProbe(t *testing.T, source pool.ProbeSource, gpus int, env map[string]string) *session {
	commands, input := io.Pipe()
	samples, output := io.Pipe()
	s := &session{
		t: t, node: env[pool.EnvNode], input: input, samples: make(chan wire.ProbeSample, 1000), ended: make(chan struct{}),
		command: wire.ProbeCommand{Source: source, Interval: time.Hour, GPUsPerNode: gpus},
	}
	go func() {
		defer close(s.ended)
		defer output.Close()
		if err := run(commands, output, func(name string) string { return env[name] }); err != nil {
			t.Errorf("the probe failed: %v", err)
		}
	}()
	go func() {
		for lines := json.NewDecoder(samples); ; {
			var sample wire.ProbeSample
			if lines.Decode(&sample) != nil {
				return
			}
			s.samples <- sample
		}
	}()
	t.Cleanup(s.end)
	return s
}

func (s *session) end() {
	s.input.Close()
	<-s.ended
}

func (s *session) send(now ...string) {
	s.t.Helper()
	s.command.Seq++
	s.command.Now = now
	if err := json.NewEncoder(s.input).Encode(s.command); err != nil {
		s.t.Fatal(err)
	}
}

// until waits for a sample that follows the last command and passes ok.
func (s *session) until(what string, ok func(wire.ProbeSample) bool) wire.ProbeSample {
	s.t.Helper()
	var last wire.ProbeSample
	for timeout := time.After(time.Minute); ; {
		select {
		case last = <-s.samples:
			if last.Seq == s.command.Seq && ok(last) {
				return last
			}
		case <-timeout:
			s.t.Fatalf("no sample with %s; the last was %+v", what, last)
		}
	}
}

func (s *session) sample() wire.ProbeSample {
	s.t.Helper()
	s.send(s.node)
	return s.until("the latest command obeyed", func(wire.ProbeSample) bool { return true })
}

func uuids(gpus []pool.Reading) []pool.UUID {
	var out []pool.UUID
	for _, r := range gpus {
		out = append(out, r.UUID)
	}
	return out
}

func keptWarm(gpu pool.UUID) func(wire.ProbeSample) bool {
	return func(s wire.ProbeSample) bool {
		return slices.Equal(s.Keepers, []wire.Keeper{{GPU: gpu, Alive: true, Ticked: true}})
	}
}

func noKeeper(s wire.ProbeSample) bool { return len(s.Keepers) == 0 }

func place(node, job string) map[string]string {
	return map[string]string{pool.EnvNode: node, pool.EnvJob: job, pool.EnvStep: "3"}
}

func TestSimulatedUUIDsBelongToANodeAndAJob(t *testing.T) {
	read := func(node, job string) []pool.UUID {
		return uuids(startProbe(t, pool.ProbeSimulated, 4, place(node, job)).sample().GPUs)
	}
	first := read("n1", "11")
	if again := read("n1", "11"); !slices.Equal(first, again) {
		t.Errorf("a second probe found %v, not %v", again, first)
	}
	all := slices.Concat(first, read("n1", "12"), read("n2", "11"), read("n", "111"))
	if slices.Sort(all); len(slices.Compact(all)) != 16 {
		t.Errorf("not all distinct: %v", all)
	}
}

func TestSimulatedGPUsFollowTheirOrders(t *testing.T) {
	s := startProbe(t, pool.ProbeSimulated, 3, place("n1", "11"))
	first := s.sample()
	if first.Node != "n1" || first.Step != "3" {
		t.Errorf("from %s, step %s", first.Node, first.Step)
	}
	own := uuids(first.GPUs)
	s.command.Working, s.command.Warm = own[:1], []pool.UUID{own[1], "GPU-of-another-node"}
	s.send()
	gpus := s.until("one keeper", keptWarm(own[1])).GPUs
	if gpus[0].Activity() != pool.Busy || gpu.Fault(gpus[0], pool.Key{}).Code != pool.GPUMemoryHeld || gpus[1].Activity() != pool.Idle {
		t.Errorf("the working GPU is %s, the warm one %s", gpus[0].Activity(), gpus[1].Activity())
	}
	s.command.Working, s.command.Warm = nil, nil
	s.send()
	for _, r := range s.until("no keeper", noKeeper).GPUs {
		if fault := gpu.Fault(r, pool.Key{}); !fault.IsZero() || r.Activity() != pool.Idle {
			t.Errorf("afterwards GPU %d is %s, with fault %q", r.Index, r.Activity(), fault.Code)
		}
	}
}

func TestProbeSamplesOnItsIntervalAndOutlivesABadLine(t *testing.T) {
	s := startProbe(t, pool.ProbeSimulated, 1, place("n1", "11"))
	s.sample()
	if _, err := io.WriteString(s.input, "{\"seq\": 9, \"torn\n"); err != nil {
		t.Fatal(err)
	}
	s.command.Interval = 10 * time.Millisecond
	s.send("another-node")
	count := 0
	s.until("three more", func(wire.ProbeSample) bool { count++; return count == 3 })
}

func BenchmarkSampleOnDemand(b *testing.B) {
	commands, input := io.Pipe()
	samples, output := io.Pipe()
	defer input.Close()
	go func() { _ = run(commands, output, func(string) string { return "n1" }) }() // a failure stops the answers
	ask, answers := json.NewEncoder(input), json.NewDecoder(samples)
	for b.Loop() {
		if err := ask.Encode(wire.ProbeCommand{Source: pool.ProbeSimulated, Interval: time.Hour, GPUsPerNode: 8, Now: []string{"n1"}}); err != nil {
			b.Fatal(err)
		}
		if err := answers.Decode(new(wire.ProbeSample)); err != nil {
			b.Fatal(err)
		}
	}
}
