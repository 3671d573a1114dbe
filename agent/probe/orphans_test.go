package probe

import (
	"crypto/rand"
	"os/exec"
	"syscall"
	"testing"

	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/wire"
)

func TestOnlyAnOrphanedLaunchIsKilled(t *testing.T) {
	launch, other := rand.Text(), rand.Text()
	// Each waits until it has spoken, since a process shows no environment while it is being loaded.
	start := func(env ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", "echo; read -r _")
		cmd.Env = env
		_, _ = cmd.StdinPipe() // Start reports any failure
		output, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = output.Read(make([]byte, 1)) // one that failed shows below
		return cmd
	}
	cases := map[*exec.Cmd]syscall.Signal{
		start(wire.EnvLaunch + "=" + launch):                   syscall.SIGKILL,
		start(wire.EnvLaunch + "=" + other):                    syscall.SIGTERM,
		start(wire.EnvLaunch+"="+launch, pool.EnvJob+"=12345"): syscall.SIGTERM,
	}
	s := startProbe(t, pool.ProbeSimulated, 1, place("n1", "1"))
	s.command.Orphaned = []string{launch}
	s.sample()
	for cmd, want := range cases {
		_, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() // how it ended is the answer
		if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != want {
			t.Errorf("%v was %v, want %v", cmd.Env, status.Signal(), want)
		}
	}
}
