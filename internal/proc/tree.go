// Package proc is what it takes to own other processes: finding and ending
// their descendants, and exchanging lines with them.
package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Process is one process. Born tells it from a later one with the same id.
type Process struct {
	PID  int    `json:"pid"`
	Born uint64 `json:"born"` // clock ticks since boot
}

// Find looks a live process up. A zombie is not live.
func Find(pid int) (Process, bool) {
	p, _, ok := stat(pid)
	return p, ok
}

// Alive reports whether this very process still runs.
func (p Process) Alive() bool {
	now, ok := Find(p.PID)
	return ok && now == p
}

// Signal signals the process, unless it is gone.
func (p Process) Signal(sig syscall.Signal) {
	if p.Alive() {
		_ = syscall.Kill(p.PID, sig) // it may have exited just now
	}
}

// Descendants lists the live processes below the roots, parents first. It
// leaves out those that spare accepts, and all below them; spare may be nil.
func Descendants(spare func(Process) bool, roots ...Process) []Process {
	entries, _ := os.ReadDir("/proc") // a partial list is still worth having
	children := map[int][]Process{}
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			if p, parent, ok := stat(pid); ok {
				children[parent] = append(children[parent], p)
			}
		}
	}
	var found []Process
	adopt := func(parent Process) {
		for _, child := range children[parent.PID] {
			if spare == nil || !spare(child) {
				found = append(found, child)
			}
		}
		delete(children, parent.PID)
	}
	for _, root := range roots {
		if root.Alive() {
			adopt(root)
		}
	}
	for i := 0; i < len(found); i++ { //nolint:intrange // found grows
		adopt(found[i])
	}
	return found
}

// KillAll kills what list finds until it finds nothing, since a process may
// fork while it is being killed.
func KillAll(list func() []Process) {
	for left := list(); len(left) > 0; left = list() {
		for _, p := range left {
			p.Signal(syscall.SIGKILL)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// AdoptOrphans keeps this process's descendants below it even when their
// parents exit, and returns it. The caller must wait for them.
func AdoptOrphans() (Process, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return Process{}, os.NewSyscallError("prctl", err)
	}
	self, _ := Find(os.Getpid())
	return self, nil
}

func stat(pid int) (p Process, parent int, live bool) {
	data, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name, in brackets, may hold anything; the fields after it are plain.
	fields := bytes.Fields(data[bytes.LastIndexByte(data, ')')+1:])
	const state, ppid, starttime = 0, 1, 19
	if err != nil || len(fields) <= starttime || string(fields[state]) == "Z" {
		return Process{}, 0, false
	}
	parent, _ = strconv.Atoi(string(fields[ppid]))
	born, _ := strconv.ParseUint(string(fields[starttime]), 10, 64)
	return Process{PID: pid, Born: born}, parent, true
}

// Reap collects every child that has exited, and tells each, which may be nil.
func Reap(each func(pid int, status syscall.WaitStatus)) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if err != nil || pid <= 0 {
			return
		}
		if each != nil {
			each(pid, status)
		}
	}
}
