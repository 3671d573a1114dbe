package capacity

import (
	"testing"
	"time"

	"github.com/poolweb/poolweb/internal/chain/chaintest"
	"github.com/poolweb/poolweb/internal/control"
	"github.com/poolweb/poolweb/internal/pool"
)

func TestRecoveryWaitsForTheWholeChainAndForSlurm(t *testing.T) {
	s, _, current, next := held(t, nil)
	s.End(next, pool.JobCancelled)
	s.collect()
	s.want(pool.SlotActive, pool.MissingNext)
	s.wantLive(1)

	s.End(current, pool.JobTimeout)
	s.Down = true
	s.collect()
	if s.want(pool.SlotUnknown, pool.MissingNext); s.status().Current == nil {
		t.Error("the last good CURRENT is not kept")
	}
	s.wantLive(0)

	s.Down = false
	stranger := s.Add(pool.JobSpec{Name: "training"})
	s.collect()
	s.want(pool.SlotGap, pool.LostAllocation, pool.SlotInGap, pool.UnknownJob)
	s.wantLive(1)

	s.End(stranger, pool.JobCompleted)
	if actions := s.collect(); len(actions) != 1 || actions[0].Code != pool.HolderSubmitted {
		t.Errorf("the pass did %+v", actions)
	}
	s.collect()
	s.wantLive(1)
	s.Hold(s.Newest())
	s.collect()
	s.want(pool.SlotActive)
	if gaps := s.mirrored(slot).Gaps(); len(gaps) != 1 || gaps[0].To.Sub(gaps[0].From) != 4*time.Minute {
		t.Errorf("the gaps are %+v", gaps)
	}
}

func TestRecoveryHaltsOnHoldersThatCannotStart(t *testing.T) {
	s := newStory(t, nil)
	s.ok(s.Bootstrap(t.Context(), operator, Start{Slot: slot, Runtime: s.runtime}, apply))
	for range 60 {
		for _, job := range s.Live() {
			s.Start(job)
			s.End(job, pool.JobFailed)
		}
		s.collect()
	}
	if s.want(pool.SlotEmpty, pool.ChainHalted); s.Sbatches != pool.MaxStrikes {
		t.Errorf("%d submissions", s.Sbatches)
	}
	if code := failedCheck(s.Recover(t.Context(), operator, slot, apply)); code != pool.ChainHalted {
		t.Errorf("recover gives %q", code)
	}
	s.ok(s.Bootstrap(t.Context(), operator, Start{Slot: slot, Runtime: s.runtime}, apply))
	s.want(pool.SlotPending)
}

func TestAPauseFencesRecoveryButNotTheAgent(t *testing.T) {
	s, agent, current, next := held(t, nil)
	s.ok(s.Pause(t.Context(), operator, "", "repairs", apply))
	s.End(next, pool.JobCancelled)
	agent.Tend(t.Context())
	s.wantLive(2)

	s.End(current, pool.JobCancelled)
	s.End(s.Newest(), pool.JobCancelled)
	s.collect()
	s.ok(s.Recover(t.Context(), operator, "", apply))
	s.want(pool.SlotPaused, pool.ChainPaused, pool.SlotInGap)
	s.wantLive(0)
	s.ok(s.Resume(t.Context(), operator, slot, apply))
	s.collect()
	s.wantLive(1)
}

func (s *story) request(live bool) {
	s.t.Helper()
	// The State is edited in place of a real request, which capacity has no way to make.
	state := s.Core.State()
	delete(state.Requests, pool.Key{ID: "exp"})
	if live {
		key := pool.Key{ID: "exp"}
		state.Requests[key] = &pool.Request{Key: key, State: pool.Queued, Spec: &pool.Spec{Slots: []pool.SlotName{slot}}}
	}
}

func TestIdleReleaseAndDemand(t *testing.T) {
	s, agent, current, _ := held(t, func(c *pool.SlotConfig) { c.IdleRelease = 30 * time.Minute })
	s.Pass(20 * time.Minute)
	// A lease came and went between two passes.
	if err := s.Core.Observe(t.Context(), func(c *control.Change) error { c.EditSlot(slot).OrdersSeq += 2; return nil }); err != nil {
		t.Fatal(err)
	}
	s.collect()
	s.Pass(20 * time.Minute)
	s.collect()
	s.wantLive(2)

	s.Pass(10 * time.Minute)
	s.collect()
	if s.wantLive(1); agent.Tend(t.Context()).Stop.Code != pool.StopIdle {
		t.Fatal("the agent is not told to leave")
	}
	s.End(current, pool.JobCompleted)
	s.collect()
	s.want(pool.SlotReleased)

	s.request(true)
	s.collect()
	s.want(pool.SlotPending)
	s.wantLive(1)
}

func TestNeitherDemandNorIdlenessUndoesRetirement(t *testing.T) {
	s, _, current, _ := held(t, func(c *pool.SlotConfig) { c.IdleRelease = 30 * time.Minute })
	s.ok(s.Retire(t.Context(), operator, slot, false, apply))
	s.want(pool.SlotActive)
	s.Pass(time.Hour)
	s.collect()
	s.End(current, pool.JobCompleted)
	s.request(true)
	s.collect()
	s.want(pool.SlotReleased)
	s.wantLive(0)
}

func TestAPendingHolderIsWithdrawnAtUntil(t *testing.T) {
	s := newStory(t, func(c *pool.SlotConfig) { c.Until = chaintest.New(t).Now.Add(5 * time.Hour) })
	s.ok(s.Bootstrap(t.Context(), operator, Start{Slot: slot, Runtime: s.runtime}, apply))
	s.Pass(5 * time.Hour)
	s.collect()
	s.want(pool.SlotReleased)
	s.wantLive(0)
}

func TestAlarmsAboutNext(t *testing.T) {
	for want, spoil := range map[pool.Code]func(*chaintest.Job){
		pool.ShortTimeLimit:  func(j *chaintest.Job) { j.TimeLimit = time.Hour },
		pool.NextNeverStarts: func(j *chaintest.Job) { j.Reason = "QOSMaxWallDurationPerJobLimit" },
		pool.DependencyLost:  func(j *chaintest.Job) { j.Dependency, j.Reason = "", "Priority" },
	} {
		s, _, _, next := held(t, nil)
		spoil(next)
		s.collect()
		s.want(pool.SlotActive, want)
	}
}

func TestAnUnresolvedIntentIsAnAlarmUntilItSettles(t *testing.T) {
	s := newStory(t, nil)
	s.Filter = func(*chaintest.Job) (bool, error) { return false, chaintest.Failure(pool.ClusterUnknown) }
	if code := failedCheck(s.Bootstrap(t.Context(), operator, Start{Slot: slot, Runtime: s.runtime}, apply)); code != pool.ClusterUnknown {
		t.Fatalf("bootstrap gives %q", code)
	}
	s.Filter = nil
	s.collect()
	s.want(pool.SlotPending, pool.UnresolvedIntent)
	s.Pass(10 * time.Minute)
	s.collect()
	s.want(pool.SlotPending)
	s.wantLive(1)
}

func TestStatusRaisesNoAlarmBetweenPolls(t *testing.T) {
	s, agent, current, next := held(t, nil)
	if err := agent.Leave(); err != nil {
		t.Fatal(err)
	}
	s.End(current, pool.JobCompleted)
	s.collect()
	s.want(pool.SlotGap)

	successor := s.Start(next)
	successor.Admit(t.Context())
	hear := func(beat pool.Heartbeat) {
		t.Helper()
		beat.Slot, beat.Job, beat.Phase, beat.Sample = slot, next.ID, pool.PhaseActive, time.Minute
		err := s.Core.Observe(t.Context(), func(c *control.Change) error {
			c.EditSlot(slot).Sightings[next.ID] = &pool.Sighting{Heartbeat: beat, At: c.Now}
			if beat.Next.ID != "" {
				return nil
			}
			return c.MirrorChain(slot)
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	s.Pass(time.Second)
	hear(pool.Heartbeat{Holder: next.Job})
	s.Pass(50 * time.Second)
	s.want(pool.SlotActive)

	standing := successor.Tend(t.Context())
	hear(pool.Heartbeat{Holder: standing.Holder, Next: standing.Next})
	if s.want(pool.SlotActive); s.status().Next.ID != s.Newest().ID || s.status().Next.Generation != 3 {
		t.Errorf("NEXT is %+v", s.status().Next)
	}
}

func TestWhatStatusSaysOfNext(t *testing.T) {
	s, _, current, next := held(t, nil)
	if status := s.status().Next; *status.GatheringAge || status.Waiting.Code != pool.WaitsForCurrent || status.ExpectedGap != nil {
		t.Errorf("a dependent NEXT is %+v", status)
	}
	next.Reason, next.AccrueTime, next.StartTime = "QOSMaxGRESPerUser", s.Now, current.EndTime.Add(time.Hour)
	s.collect()
	// The gap starts when CURRENT drains, not at its limit.
	if status := s.status().Next; !*status.GatheringAge || status.Waiting.Code != pool.WaitsForCeiling || *status.ExpectedGap != 65*time.Minute {
		t.Errorf("a NEXT at the ceiling is %+v", status)
	}
}

func TestAStaleAdoptedJobHidesNoNativeHolder(t *testing.T) {
	s := newStory(t, nil)
	old := s.Add(pool.JobSpec{Name: "training", Nodes: 2, GPUsPerNode: 4, TimeLimit: time.Hour})
	s.Start(old)
	s.ok(s.Adopt(t.Context(), operator, slot, []pool.JobID{old.ID}, apply))
	s.want(pool.SlotActive)
	s.ok(s.Bootstrap(t.Context(), operator, Start{Slot: slot, Runtime: s.runtime, After: old.ID}, apply))
	s.want(pool.SlotMigrating)

	native := s.Newest()
	s.End(old, pool.JobTimeout)
	s.Hold(native)
	if err := s.Core.Observe(t.Context(), func(c *control.Change) error { return c.MirrorChain(slot) }); err != nil {
		t.Fatal(err)
	}
	if current := s.status().Current; current.ID != native.ID || !current.Native || !s.mirrored(slot).Over(old.ID) {
		t.Errorf("before any poll CURRENT is %+v", current)
	}
}
