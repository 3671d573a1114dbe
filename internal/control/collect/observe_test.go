package collect

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/poolweb/poolweb/internal/control/leases"
	"github.com/poolweb/poolweb/internal/control/reports"
	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/wire"
)

func has(notes []pool.Note, code pool.Code) bool {
	return slices.ContainsFunc(notes, func(n pool.Note) bool { return n.Code == code })
}

func TestUnknownIsNotFree(t *testing.T) {
	for name, blind := range map[string]func(*story) (heal func()){
		"the cluster is down": func(s *story) func() {
			s.Cluster.Down = true
			return func() { s.Cluster.Down = false }
		},
		"the agent is silent": func(s *story) func() {
			s.Advance(31 * time.Second)
			return s.report
		},
		"the probes are dead": func(s *story) func() {
			age := func(d time.Duration) {
				s.holder.Beat.Nodes[0].Age, s.holder.Beat.Nodes[1].Age = d, d
				s.report()
			}
			age(31 * time.Second)
			return func() { age(0) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			heal := blind(s)
			s.pass()
			s.request(s.Spec("one", 1))
			s.Expect("one", pool.Queued)
			if got := s.Core.Status().GPUs; got != (pool.Counts{Allocated: 8, Unknown: 8}) {
				t.Errorf("the GPUs read %+v", got)
			}
			heal()
			s.pass()
			s.Expect("one", pool.Starting)
		})
	}
}

func TestLookingGrantsNothing(t *testing.T) {
	s := begin(t)
	s.run(s.Spec("one", 8))
	s.request(s.Spec("two", 8))
	s.holder.End("one", pool.EndExited, 0)
	s.Must(wire.WriteReport(s.Home, s.holder.Report()))
	s.Open()
	before := s.holder.Orders().Seq
	s.Must(New(s.Core).Look(s.Context(), true))
	s.Expect("one", pool.Done)
	if s.Expect("two", pool.Queued); s.holder.Orders().Seq != before {
		t.Error("looking changed the Orders")
	}
	s.Must(New(s.Core).Tick(s.Context()))
	s.launch("two")
}

func TestLateAndRepeatedReportsDoNoHarm(t *testing.T) {
	s := begin(t)
	early := s.holder.Report()
	s.run(s.Spec("one", 8))
	s.Must(reports.Service{Core: s.Core}.Receive(s.Context(), early))
	if got := s.Core.Status().GPUs; got.Work != 8 {
		t.Errorf("the GPUs read %+v", got)
	}
}

func TestOldReportOnFileIsNotFresh(t *testing.T) {
	s := begin(t)
	s.Must(wire.WriteReport(s.Home, s.holder.Report()))
	s.Must(os.Chtimes(s.Home.Path(wire.ReportFile("a", s.holder.Job.ID)), time.Time{}, time.Now().Add(-time.Hour)))
	s.Advance(time.Hour)
	s.pass()
	if status := s.Core.Status(); status.GPUs.Unknown != 8 || !has(status.Alarms, pool.StaleAgent) {
		t.Errorf("the GPUs read %+v, with alarms %v", status.GPUs, status.Alarms)
	}
}

func TestTornDocumentsAreNamedAndHeal(t *testing.T) {
	s := begin(t)
	s.run(s.Spec("one", 4))
	was := s.holder.Orders().Seq
	s.Must(s.Home.Files.Replace(wire.OrdersFile("a"), []byte(`{"version":1,"sl`)))
	s.Must(s.Home.Files.Replace(wire.ReportFile("a", s.holder.Job.ID), nil))
	s.Open()
	if pass := s.pass(); !has(pass.Errors, pool.BadDocument) {
		t.Errorf("the pass found %v", pass.Errors)
	}
	if s.holder.Order("one").Stop != nil || s.holder.Orders().Seq <= was {
		t.Errorf("the Orders are now %+v", s.holder.Orders())
	}
	s.Must(wire.WriteReport(s.Home, s.holder.Report()))
	if pass := s.pass(); len(pass.Errors) > 0 {
		t.Errorf("after healing: %v", pass.Errors)
	}
	s.Expect("one", pool.Running)
}

func TestAlarmIsAnnouncedOnceAndCleared(t *testing.T) {
	s := begin(t)
	for range 3 {
		s.Advance(time.Minute)
		s.pass()
	}
	s.report()
	s.pass()
	if up, down := s.events(pool.AlarmRaised, pool.StaleAgent), s.events(pool.AlarmCleared, pool.StaleAgent); up != 1 || down != 1 {
		t.Errorf("raised %d times, cleared %d times", up, down)
	}
	s.after(4 * time.Minute)
	if !has(s.Core.Status().Alarms, pool.StaleCollector) {
		t.Error("no alarm for a collector that has stopped")
	}
}

func TestRetentionSparesWhatIsNeeded(t *testing.T) {
	s := begin(t)
	for _, id := range []pool.RequestID{"old", "needed"} {
		s.run(s.Spec(id, 1))
		s.end(string(id), pool.EndExited, 0)
	}
	s.Must(os.MkdirAll(s.Spec("old", 1).RunRoot, 0o700))
	later := s.Spec("later", 1)
	later.Begin, later.After = s.Now().AddDate(1, 0, 0), []pool.Dependency{{On: key("needed")}}
	s.request(later)
	s.Advance(s.Config.Retention + time.Hour)
	s.Must(New(s.Core).tidy(s.Context()))
	s.Expect("needed", pool.Done)
	if _, err := s.leases().Get(s.Context(), key("old")); !pool.HasCode(err, pool.UnknownRequest) {
		t.Errorf("the old request: %v", err)
	}
	_, errFiles := os.Stat(s.Home.Path(home.RequestDir("old")))
	if _, errRoot := os.Stat(s.Spec("old", 1).RunRoot); errFiles == nil || errRoot != nil {
		t.Errorf("its files: %v; its run root: %v", errFiles, errRoot)
	}
}

func TestLogAndMarkersStayInsideTheRunRoot(t *testing.T) {
	s := begin(t)
	spec := s.Spec("one", 8)
	s.run(spec)
	s.Must(os.MkdirAll(spec.RunRoot+"/logs", 0o700))
	for _, file := range []string{spec.LogFile(key("one"), 1, 0), spec.RunRoot + "/DONE", spec.RunRoot + "/logs/FAILED"} {
		s.Must(os.WriteFile(file, []byte("loss 0.25\n"), 0o600))
	}
	s.Must(os.Symlink(s.Home.Path(home.ConfigFile), spec.LogFile(key("one"), 1, 1)))
	if chunk, err := s.leases().Log(s.Context(), key("one"), leases.LogQuery{Offset: -5}); err != nil || string(chunk.Data) != "0.25\n" {
		t.Errorf("the tail: %q, %v", chunk.Data, err)
	}
	if chunk, err := s.leases().Log(s.Context(), key("one"), leases.LogQuery{Lane: 1}); err == nil {
		t.Errorf("a link was followed to %q", chunk.Data)
	}
	if detail, err := s.leases().Get(s.Context(), key("one")); err != nil || *detail.Markers != (pool.Markers{Done: 1, Failed: 1}) {
		t.Errorf("markers %+v, %v", detail.Markers, err)
	}
}
