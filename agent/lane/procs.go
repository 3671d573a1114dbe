package lane

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// process is what /proc tells of one process.
type process struct {
	pid, parent int
	ticks       int // CPU time, with that of the children it has waited for
	residentKB  int
}

// descendants lists every process below this one, parents first.
func descendants() []process {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	names, _ := dir.Readdirnames(-1) // what was read is still of use
	dir.Close()
	children, buf := map[int][]process{}, make([]byte, 1024)
	for _, name := range names {
		if p, ok := readProcess(name, buf); ok {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid) // a pid reused during the scan must not make a loop
	}
	return found
}

func readProcess(name string, buf []byte) (process, bool) {
	pid, err := strconv.Atoi(name)
	if err != nil {
		return process{}, false
	}
	stat := readProc("/proc/"+name+"/stat", buf)
	// The command's name, in parentheses, may hold anything.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 22 {
		return process{}, false
	}
	field := func(number int) int { // numbered as in proc(5)
		n, _ := strconv.Atoi(string(fields[number-3]))
		return n
	}
	return process{
		pid: pid, parent: field(4),
		ticks:      field(14) + field(15) + field(16) + field(17),
		residentKB: field(24) * (os.Getpagesize() >> 10),
	}, true
}

// readProc reads a small file in three system calls; a node has thousands.
func readProc(path string, buf []byte) []byte {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, buf)
	return buf[:max(n, 0)]
}

// signalDescendants sends sig once to each descendant but spared. It stops them
// all first, so that none forks unseen, and what a handler starts in order to
// save is not signalled in turn.
func signalDescendants(sig syscall.Signal, spared int) {
	const maxRounds = 16 // a process that we may not stop could fork for ever
	var stopped []int
	seen := map[int]bool{spared: true}
	for range maxRounds {
		before := len(stopped)
		for _, p := range descendants() {
			if !seen[p.pid] {
				kill(p.pid, unix.SIGSTOP)
				seen[p.pid], stopped = true, append(stopped, p.pid)
			}
		}
		if len(stopped) == before {
			break
		}
	}
	// Children first: a parent that woke to a stopped child would take it for suspended.
	for _, pid := range slices.Backward(stopped) {
		kill(pid, sig)
		kill(pid, unix.SIGCONT)
	}
}

// killDescendants returns when none is left.
func killDescendants() {
	for reap(func(int, int) {}) {
		killAll()
		time.Sleep(killInterval)
	}
}

func killAll() {
	for _, p := range descendants() {
		kill(p.pid, unix.SIGKILL)
	}
}

func kill(pid int, sig syscall.Signal) {
	_ = unix.Kill(pid, sig) // it may have gone since it was listed
}

// reap collects the children that have ended, and reports whether any are left.
// For a subreaper, no children means no descendants.
func reap(ended func(pid, code int)) (left bool) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return false
		case pid == 0:
			return true
		default:
			ended(pid, exitCode(status))
		}
	}
}
