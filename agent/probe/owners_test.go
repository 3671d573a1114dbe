package probe

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/poolweb/poolweb/internal/pool"
)

// pretend writes one of this process's files in a procfs of the test's own.
func (o *owners) pretend(t *testing.T, name, content string) {
	t.Helper()
	dir := filepath.Join(o.proc, strconv.Itoa(os.Getpid()))
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func (o *owners) tie(pid int) []pool.Process {
	gpus := []pool.Reading{{Processes: []pool.Process{{PID: pid}}}}
	o.attribute(gpus, func(int) bool { return false })
	return gpus[0].Processes
}

func TestCgroupNamesTheJobAndStep(t *testing.T) {
	for cgroup, want := range map[string]owner{
		"9:cpu:/\n4:devices:/slurm/uid_1000/job_811/step_2/task_0\n":                   {job: "811", step: "2"},
		"0::/system.slice/node3_slurmstepd.scope/job_90/step_extern/user/task_special": {job: "90", step: "extern"},
		"0::/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_3/user/task_0\n":        {job: "811", step: "3"},
		"0::/system.slice/slurmstepd.scope/s5K1KKYAYG5E00/step_batch/user/task_0\n":    {job: "s5K1KKYAYG5E00", step: "batch"},
		"0::/user.slice/user-1000.slice/session-4.scope\n":                             {},
	} {
		o := &owners{proc: t.TempDir(), job: "811", sluid: "s5K1KKYAYG5D00"}
		o.pretend(t, "cgroup", cgroup)
		if got := o.tie(os.Getpid())[0]; got.Job != want.job || got.Step != want.step || !got.Request.IsZero() {
			t.Errorf("%q: got %+v, want %+v", cgroup, got, want)
		}
	}
}

func TestExitingWorkIsNoStray(t *testing.T) {
	o := &owners{proc: t.TempDir(), job: "811"}
	stat := func(born string) string { return "1 (a) b) S 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 " + born + " 0" }
	o.pretend(t, "stat", stat("500"))
	o.pretend(t, "environ", "POOL_REQUEST_ID=exp-1\x00POOL_JOB_ID=811\x00")
	o.tie(os.Getpid())
	o.pretend(t, "environ", "")
	if got := o.tie(os.Getpid())[0].Request; got.ID != "exp-1" {
		t.Errorf("without its environment it belongs to %q", got)
	}
	o.pretend(t, "stat", stat("900"))
	if got := o.tie(os.Getpid())[0].Request; !got.IsZero() {
		t.Errorf("a later process with the same id belongs to %q", got)
	}
	const beyondAnyPID = 1 << 30
	if got := o.tie(beyondAnyPID); len(got) > 0 {
		t.Errorf("one that is gone is listed: %+v", got)
	}
}
