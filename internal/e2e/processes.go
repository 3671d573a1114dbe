package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/poolweb/poolweb/internal/proc"
)

// Processes finds the pool's own processes that run a runtime's subcommand, such as
// "agent", "probe" or "lane", and have all these variables, such as "SLURMD_NODENAME=node2".
func (p *Pool) Processes(subcommand string, env ...string) []proc.Process {
	var found []proc.Process
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		words := func(name string) []string {
			data, _ := os.ReadFile(filepath.Join(dir, name)) // it may have exited
			return strings.Split(string(data), "\x00")
		}
		argv := words("cmdline")
		if len(argv) < 2 || argv[1] != subcommand || !strings.HasPrefix(argv[0], p.Home+"/") {
			continue
		}
		has := words("environ")
		pid, _ := strconv.Atoi(filepath.Base(dir))
		if process, alive := proc.Find(pid); alive && !slices.ContainsFunc(env, func(v string) bool { return !slices.Contains(has, v) }) {
			found = append(found, process)
		}
	}
	return found
}

// ProcessesIn finds the processes whose ids work wrote to a file, one a line, once there are n. All must be alive.
func (p *Pool) ProcessesIn(name string, n int) []proc.Process {
	p.T.Helper()
	var found []proc.Process
	for _, line := range p.AwaitLines(name, n) {
		pid, _ := strconv.Atoi(line)
		process, alive := proc.Find(pid)
		if !alive {
			p.T.Fatalf("process %q of %s is not alive", line, name)
		}
		found = append(found, process)
	}
	return found
}
