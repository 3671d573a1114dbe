package collect

import (
	"errors"
	"io/fs"
	"testing"
	"time"

	"github.com/poolweb/poolweb/internal/control/leases"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/wire"
)

func TestReleaseHandsOverOnlyOnceTheWorkIsGone(t *testing.T) {
	s := begin(t)
	s.run(s.Spec("one", 8))
	s.request(s.Spec("two", 8))
	s.did(s.leases().Release(s.Context(), operator, key("one")))
	s.Expect("one", pool.Draining)
	s.Expect("two", pool.Queued)
	if s.holder.Order("one").Stop == nil {
		t.Fatal("no drain was ordered")
	}
	s.end("one", pool.EndOrdered, 143)
	s.Expect("one", pool.Released)
	s.launch("two")
}

func TestCloseAndLaunchRaceForOneNumber(t *testing.T) {
	s := begin(t)
	s.request(s.Spec("late", 4))
	stale := s.holder.Order("late")
	s.did(s.leases().Release(s.Context(), operator, key("late")))
	s.Expect("late", pool.Released)
	if err := s.holder.Launch(stale); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a launch on a stale Order: %v", err)
	}

	s.request(s.Spec("early", 4))
	s.Must(s.holder.Launch(s.holder.Order("early"))) // and not yet reported
	s.did(s.leases().Release(s.Context(), operator, key("early")))
	if r := s.Expect("early", pool.Draining); r.Attempt != 1 {
		t.Errorf("attempt %d", r.Attempt)
	}
}

func TestCloseRecordOutlivesALedgerKilledBeforeItsCommit(t *testing.T) {
	s := begin(t)
	s.request(s.Spec("one", 4))
	s.Must(wire.CreateRecord(s.Home, key("one"), pool.Record{Number: 1, Kind: pool.RecordClose, State: pool.Released}))
	s.Open()
	s.pass()
	s.Expect("one", pool.Released)
}

func TestRepeatedRequest(t *testing.T) {
	s := begin(t)
	submit := func(edit func(*leases.Submission)) (bool, error) {
		sub := leases.Submission{Spec: s.Spec("one", 4), Manifest: []byte(`{"lr": 1}`)}
		edit(&sub)
		_, created, err := s.leases().Request(s.Context(), operator, sub)
		return created, err
	}
	if created, err := submit(func(*leases.Submission) {}); !created || err != nil {
		t.Fatalf("the first: %v, %v", created, err)
	}
	created, err := submit(func(sub *leases.Submission) {
		sub.Env, sub.Spec.Drain.Signal, sub.Manifest = []string{"A=b"}, "SIGTERM", []byte("\ufeff{\r\n\"lr\":1}\r\n")
	})
	if created || err != nil {
		t.Errorf("the same content: %v, %v", created, err)
	}
	if _, err := submit(func(sub *leases.Submission) { sub.Manifest = []byte(`{"lr": 2}`) }); !pool.HasCode(err, pool.IDTaken) {
		t.Errorf("other content: %v", err)
	}
}

func TestOwnerChangesOnlyItsOwn(t *testing.T) {
	s := begin(t)
	s.run(s.Spec("one", 4))
	other := pool.Actor{Name: "t1", Role: pool.RoleOwner, Owner: "speech"}
	if _, err := s.leases().Release(s.Context(), other, key("one")); !pool.HasCode(err, pool.NotAllowed) {
		t.Errorf("another's release: %v", err)
	}
	if _, _, err := s.leases().Request(s.Context(), other, leases.Submission{Spec: s.Spec("two", 1)}); !pool.HasCode(err, pool.NotAllowed) {
		t.Errorf("a request in another's name: %v", err)
	}
	s.Expect("one", pool.Running)
}

func TestRenewNeverShortensAndExpiryDrains(t *testing.T) {
	s := begin(t)
	s.run(s.Spec("one", 4))
	began := s.Now()
	s.after(50 * time.Minute)
	s.did(s.leases().Renew(s.Context(), operator, key("one"), time.Minute))
	if at := s.Request("one").ExpiresAt(); !at.Equal(began.Add(time.Hour)) || s.events(pool.LeaseNearExpiry, "") != 1 {
		t.Fatalf("expires after %v, with %d warnings", at.Sub(began), s.events(pool.LeaseNearExpiry, ""))
	}
	s.did(s.leases().Renew(s.Context(), operator, key("one"), 30*time.Minute))
	if budget := s.holder.Order("one").Budget; budget != 80*time.Minute {
		t.Fatalf("the agent was told %v", budget)
	}
	s.after(29 * time.Minute)
	s.Expect("one", pool.Running)
	s.after(time.Minute)
	s.Expect("one", pool.Draining)
	s.end("one", pool.EndOrdered, 0)
	s.Expect("one", pool.Expired)
}

func TestOutageLeavesTimeToRenewOnce(t *testing.T) {
	s := begin(t)
	s.run(s.Spec("one", 4))
	s.Advance(90 * time.Minute)
	s.Open()
	s.report()
	s.Expect("one", pool.Running)
	s.Advance(6 * time.Minute) // a second outage earns it no more
	s.report()
	s.Expect("one", pool.Draining)
}

func TestSilentHolderExpiresNothingAndItsDeathStopsTheClock(t *testing.T) {
	s := begin(t)
	s.run(s.Spec("one", 4))
	s.after(10 * time.Minute)
	for range 20 {
		s.Advance(4 * time.Minute)
		s.pass()
	}
	s.Expect("one", pool.Running)
	s.holder.Job.State = pool.JobNodeFail
	s.pass()
	if r := s.Expect("one", pool.Waiting); r.Left(s.Now().Add(time.Hour)) != 50*time.Minute {
		t.Errorf("%v is left", r.Left(s.Now()))
	}
}

func TestLeaseCrossesARolloverUnlessAskedNotTo(t *testing.T) {
	s := begin(t)
	once := s.Spec("once", 4)
	once.OnRollover = pool.RolloverEnd
	s.run(once)
	s.run(s.Spec("one", 4))
	s.after(20 * time.Minute)
	s.holder.Beat.Phase = pool.PhaseExited
	s.end("once", pool.EndRollover, 0)
	s.end("one", pool.EndRollover, 0)
	s.Expect("once", pool.Stopped)
	s.Expect("one", pool.Waiting)
	s.holder.Job.State = pool.JobCompleted
	s.Advance(3 * time.Hour)
	s.holder = s.Admit("a")
	s.launch("one")
	if r := s.Request("one"); r.Attempt != 2 || r.Left(s.Now()) != 40*time.Minute {
		t.Errorf("attempt %d, with %v left", r.Attempt, r.Left(s.Now()))
	}
}

func TestWorkThatFinishedUnheardIsDoneNotExpired(t *testing.T) {
	s := begin(t)
	s.run(s.Spec("one", 4))
	s.after(time.Hour)
	s.Expect("one", pool.Draining)
	s.end("one", pool.EndExited, 0)
	s.Expect("one", pool.Done)
}

func TestRetriesThenHoldThenRestart(t *testing.T) {
	s := begin(t)
	spec := s.Spec("one", 8)
	spec.Retries, spec.Hold = 1, 10*time.Minute
	s.run(spec)
	s.request(s.Spec("two", 8))
	s.end("one", pool.EndExited, 3)
	s.Expect("one", pool.Held)
	s.after(5 * time.Second)
	s.launch("one")
	s.end("one", pool.EndExited, 4)
	s.after(9 * time.Minute)
	s.Expect("one", pool.Held)
	s.did(s.leases().Restart(s.Context(), operator, key("one"), []string{"echo", "mended"}, false))
	if order := s.holder.Order("one"); order.Command[0] != "echo" || order.Used < 9*time.Minute {
		t.Errorf("ordered %v after %v", order.Command, order.Used)
	}
	s.launch("one")
	s.end("one", pool.EndExited, 5)
	s.Expect("two", pool.Queued)
	s.after(10 * time.Minute)
	if r := s.Expect("one", pool.Failure); r.Attempt != 3 || *r.ExitCode != 5 {
		t.Errorf("attempt %d, exit code %d", r.Attempt, *r.ExitCode)
	}
	s.Expect("two", pool.Starting)
}

func TestDependencyFollowsARerunArray(t *testing.T) {
	s := begin(t)
	sweep, report := s.Spec("sweep", 1), s.Spec("report", 1)
	sweep.Array, report.After = &pool.Array{Range: "0-1"}, []pool.Dependency{{On: key("sweep")}}
	if _, _, err := s.leases().Request(s.Context(), operator, leases.Submission{Spec: report}); !pool.HasCode(err, pool.UnknownDependency) {
		t.Fatalf("before its dependency: %v", err)
	}
	s.request(sweep)
	s.request(report)
	s.launch("sweep[0]")
	s.launch("sweep[1]")
	s.end("sweep[0]", pool.EndExited, 0)
	s.end("sweep[1]", pool.EndExited, 9)
	if why := s.Expect("report", pool.Queued).Reason; why.Code != pool.DependencyNever {
		t.Fatalf("it waits for %+v", why)
	}
	whole, err := s.leases().Get(s.Context(), key("sweep"))
	if err != nil || whole.State != pool.Failure || *whole.ExitCode != 9 || (*whole.Elements)[pool.Done] != 1 {
		t.Fatalf("the array: %+v, %v", whole, err)
	}
	s.did(s.leases().Restart(s.Context(), operator, key("sweep"), nil, true))
	s.Expect("sweep[0]", pool.Done)
	s.launch("sweep[1]")
	s.end("sweep[1]", pool.EndExited, 0)
	s.Expect("report", pool.Starting)
}

func TestDeadlineDrainsInTimeOrWithdraws(t *testing.T) {
	s := begin(t)
	first, second := s.Spec("first", 8), s.Spec("second", 8)
	first.Deadline, second.Deadline = s.Now().Add(2*time.Hour), s.Now().Add(time.Hour)
	s.run(first)
	s.request(second)
	s.did(s.leases().Renew(s.Context(), operator, key("first"), 5*time.Hour))
	s.after(117 * time.Minute)
	s.Expect("first", pool.Running)
	s.Expect("second", pool.Cancelled)
	s.after(time.Minute) // its grace is two minutes
	s.Expect("first", pool.Draining)
}
