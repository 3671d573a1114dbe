package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/pool"
)

func TestReplaceNextEndsTheSameWhereverItIsKilled(t *testing.T) {
	t.Parallel()
	c := Config{Slurm: []string{`settle = "5s"`}}
	p := OnSlurm(t, c)
	for _, command := range []string{"scancel", "sbatch"} {
		p.wrap(command, strings.ReplaceAll(`if rm before-NAME 2>/dev/null; then kill -KILL $PPID; exit 1; fi
if rm after-NAME 2>/dev/null; then $real "$@"; kill -KILL $PPID; exit 1; fi
exec $real "$@"`, "NAME", command))
	}
	p.Bootstrap()
	p.Request("exp", `echo $POOL_ATTEMPT >> attempts; exec sleep 3600`)
	p.AwaitState("exp", pool.Running)
	current, next := p.awaitChain("a", nil)

	for n, point := range []string{"before-scancel", "after-scancel", "before-sbatch", "after-sbatch"} {
		old, runtime := next, p.newRuntime(c, n+1)
		replace := []string{"admin", "replace-next", "--slot", "a", "--current", current, "--next", old, "--runtime", runtime, "--apply"}
		p.signalAgents(syscall.SIGSTOP) // or the agent would finish the work first
		p.Write(point, "")
		if r := p.Try(replace...); r.Code != -1 {
			t.Fatalf("%s: not killed: %+v", point, r)
		}
		// Whether sbatch was called cannot be known, so that case must wait out the settle time.
		if r := p.Try(replace...); (r.Code != 0) != (point == "before-sbatch") {
			t.Fatalf("%s: run again: %+v", point, r)
		}
		p.signalAgents(syscall.SIGCONT)

		_, next = p.awaitChain("a", func(s api.Slot) bool {
			return jobOf(s.Current) == current && runtimeOf(s.Next) == runtime && s.State == pool.SlotMigrating
		})
		p.awaitJobs(current, next)
		if last := JSON[api.Procedure](p, replace...); len(last.Plan) > 0 || p.jobField(old, "%T") != "CANCELLED" {
			t.Errorf("%s: the old NEXT is %s, and there is more to do: %s", point, p.jobField(old, "%T"), Show(last))
		}
	}
	if attempts := p.Lines("attempts"); len(attempts) != 1 {
		t.Errorf("the lease was disturbed: attempts %v", attempts)
	}
	if drift := p.Slot("a").Current.Drift; !slices.Equal(drift, []string{"outage_grace"}) {
		t.Errorf("CURRENT drifts in %v", drift)
	}
}

func TestAReplacementThatSlurmWouldRefuseKeepsTheOldNext(t *testing.T) {
	t.Parallel()
	p := OnSlurm(t, Config{})
	p.Bootstrap()
	current, next := p.awaitChain("a", nil)
	for line, cause := range map[string]string{
		`account = "nobodys"`: "account", `sbatch_args = ["--no-such-option"]`: "no-such-option", `sbatch_args = ["--licenses=none:1"]`: "license",
	} {
		runtime := p.newRuntime(Config{Slurm: []string{line}}, 1)
		r := p.Try("admin", "replace-next", "--slot", "a", "--current", current, "--next", next, "--runtime", runtime, "--apply")
		if r.Code != 1 || !strings.Contains(r.Out+r.Err, cause) {
			t.Errorf("%s: %+v", line, r)
		}
		p.awaitJobs(current, next)
	}
}

func TestAStagedUpgradeFiresOnce(t *testing.T) {
	t.Parallel()
	p := OnSlurm(t, Config{})
	p.Serve()
	p.Bootstrap()
	first, second := p.awaitChain("a", nil)
	runtime := p.newRuntime(Config{}, 1)
	p.admin("stage-upgrade", "--slot", "a", "--current", second, "--runtime", runtime)
	p.Run("collect")
	p.awaitJobs(first, second)
	if status := p.Run("status"); !strings.Contains(status, "Staged:") || string(p.Slot("a").Staged.Runtime) != runtime {
		t.Errorf("status does not show the plan:\n%s", status)
	}

	p.Site.Run(t, "scancel", first)
	_, upgraded := p.awaitChain("a", func(s api.Slot) bool {
		return jobOf(s.Current) == second && runtimeOf(s.Next) == runtime && s.State == pool.SlotMigrating
	})
	p.Run("collect")
	p.awaitJobs(second, upgraded)

	p.Site.Run(t, "scancel", second)
	p.awaitChain("a", func(s api.Slot) bool {
		return jobOf(s.Current) == upgraded && runtimeOf(s.Next) == runtime && s.State == pool.SlotActive
	})
	p.Run("collect")
	if fired := strings.Count(p.Run("events", "--json"), `"`+string(pool.UpgradeFired)+`"`); fired != 1 || p.generations("a") != 5 {
		t.Errorf("it fired %d times, and there are %d generations", fired, p.generations("a"))
	}
}

func TestMigrationFromAdoptedJobs(t *testing.T) {
	t.Parallel()
	p := OnSlurm(t, Config{})
	p.Serve()
	running := p.foreignJob(p.JobName("a"))
	queued := p.foreignJob(p.JobName("a"), "--dependency=afterany:"+running)
	if code := p.Refusal("admin", "bootstrap", "--slot", "a", "--apply").Code; code != pool.UnknownJob {
		t.Errorf("bootstrap beside the old chain gives %s", code)
	}
	p.admin("adopt", "--slot", "a", "--job", running, "--job", queued)
	p.awaitChain("a", func(s api.Slot) bool {
		return jobOf(s.Current) == running && jobOf(s.Next) == queued && !s.Current.Native && !s.Next.Native
	})

	legacy := p.Start("legacy", p.Command("admin", "serve-legacy", "--slot", "a", "--job", running, "--apply"))
	p.Request("exp", `echo $POOL_JOB_ID >> jobs; exec sleep 3600`)
	p.AwaitState("exp", pool.Running)
	p.awaitJobs(running, queued)
	if code := p.Refusal("admin", "bootstrap", "--slot", "a", "--apply").Code; code != pool.AfterNeeded {
		t.Errorf("bootstrap without --after gives %s", code)
	}
	native := p.admin("bootstrap", "--slot", "a", "--after", queued).Done[0].Job
	if dependency := p.jobField(string(native), "%E"); !strings.Contains(dependency, "afterany:"+queued) || p.Slot("a").State != pool.SlotMigrating {
		t.Errorf("the native holder depends on %q, and the slot is %s", dependency, p.Slot("a").State)
	}

	p.Site.Run(t, "scancel", running)
	legacy.Wait()
	p.awaitChain("a", func(s api.Slot) bool { return jobOf(s.Current) == queued && jobOf(s.Next) == string(native) })
	p.Site.Run(t, "scancel", queued)
	p.awaitChain("a", func(s api.Slot) bool {
		return jobOf(s.Current) == string(native) && s.Current.Native && s.State == pool.SlotActive
	})
	if jobs := p.AwaitLines("jobs", 2); !slices.Equal(jobs, []string{running, string(native)}) {
		t.Errorf("the work ran on %v", jobs)
	}
}

// The demo runs on this backend.
func TestTheProceduresWorkWithoutSlurm(t *testing.T) {
	t.Parallel()
	p := OnLocal(t, Config{})
	p.Serve()
	p.Bootstrap()
	current, first := p.awaitChain("a", nil)
	p.admin("replace-next", "--slot", "a", "--current", current, "--next", first, "--runtime", p.newRuntime(Config{}, 1))
	_, second := p.awaitChain("a", func(s api.Slot) bool { return s.State == pool.SlotMigrating && jobOf(s.Next) != first })
	p.admin("maximize-pending", "--slot", "a", "--job", second, "--walltime", "2d")
	if limit := *p.Slot("a").Next.TimeLimitS; limit != 2*24*3600 {
		t.Errorf("NEXT has %d s", limit)
	}

	staged := p.newRuntime(Config{}, 2)
	p.admin("pause")
	p.admin("stage-upgrade", "--slot", "a", "--current", second, "--runtime", staged)
	p.signalAgents(syscall.SIGTERM)
	p.awaitChain("a", func(s api.Slot) bool { return s.State == pool.SlotPaused && jobOf(s.Current) == second })
	p.admin("resume")
	p.awaitChain("a", func(s api.Slot) bool { return runtimeOf(s.Next) == staged })
	for _, idle := range []string{"recover", "reconcile", "fit-pending"} {
		if done := p.admin(idle, "--slot", "a"); len(done.Plan) > 0 {
			t.Errorf("%s finds work on a sound chain: %s", idle, Show(done))
		}
	}
}
