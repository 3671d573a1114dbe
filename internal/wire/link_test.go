package wire

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
)

// server answers both routes as the real one must, with Orders that never change.
type server struct {
	http    *http.Server
	reports chan Report
}

func serve(t *testing.T, h home.Home, orders Orders) *server {
	t.Helper()
	listener, err := Listen(h, "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	s := &server{&http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}, make(chan Report, 100)}
	handle := func(pattern string, answer http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if !Authentic(h, pool.SlotName(r.PathValue("slot")), pool.JobID(r.PathValue("job")), r) {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			answer(w, r)
		})
	}
	handle("POST "+ReportRoute, func(_ http.ResponseWriter, r *http.Request) {
		var report Report
		if json.NewDecoder(r.Body).Decode(&report) == nil {
			s.reports <- report
		}
	})
	handle("GET "+OrdersRoute, func(w http.ResponseWriter, r *http.Request) {
		if after, _ := strconv.ParseInt(r.URL.Query().Get(AfterParam), 10, 64); after >= orders.Seq {
			<-r.Context().Done()
		}
		_ = json.NewEncoder(w).Encode(orders)
	})
	go func() { _ = s.http.Serve(listener) }()
	t.Cleanup(func() { _ = s.http.Close() })
	return s
}

func connect(t *testing.T, h home.Home) (*Link, chan News) {
	t.Helper()
	news := make(chan News, 100)
	link := Connect(t.Context(), h, "a", "7", func(n News) { news <- n })
	t.Cleanup(link.running.Wait)
	return link, news
}

func next[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case v := <-from:
		return v
	case <-time.After(20 * time.Second):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

func report(seq int64) Report {
	return Report{Version: Version, Heartbeat: pool.Heartbeat{Slot: "a", Job: "7", Seq: seq}}
}

func TestFilesAloneCarryEverythingAndTornOrdersHeal(t *testing.T) {
	t.Parallel()
	h := home.At(t.TempDir())
	if err := h.Files.Replace(OrdersFile("a"), nil); err != nil {
		t.Fatal(err)
	}
	link, news := connect(t, h)
	if n := next(t, news); n.Problem.Code != pool.BadDocument {
		t.Fatalf("empty Orders gave %+v", n)
	}
	if err := WriteOrders(h, Orders{Slot: "a", Seq: 3}); err != nil {
		t.Fatal(err)
	}
	if n := next(t, news); n.File != OrdersFile("a") || !n.Problem.IsZero() {
		t.Fatalf("the problem did not clear: %+v", n)
	}
	if n := next(t, news); n.Orders.Seq != 3 {
		t.Fatalf("got %+v", n.Orders)
	}
	link.Send(report(1))
	link.Send(report(2))
	if err := link.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadReport(h, "a", "7"); err != nil || got.Seq != 2 {
		t.Fatalf("the last Report is %d, %v", got.Seq, err)
	}
}

func TestLinkFindsEachNewServerAndRepeatsItsReport(t *testing.T) {
	t.Parallel()
	h := home.At(t.TempDir())
	link, news := connect(t, h)
	link.Send(report(5))
	// The first server stays up and silent, like one whose host has lost power.
	for seq := int64(1); seq <= 2; seq++ {
		s := serve(t, h, Orders{Slot: "a", Seq: seq, WrittenAt: time.Now().Add(-time.Hour)})
		if n := next(t, news); n.Orders.Seq != seq || n.Age < 59*time.Minute {
			t.Fatalf("got Orders %d, %v old", n.Orders.Seq, n.Age)
		}
		if got := next(t, s.reports); got.Seq != 5 {
			t.Fatalf("got Report %d", got.Seq)
		}
	}
}

func TestAnotherCertificateIsRefused(t *testing.T) {
	t.Parallel()
	h := home.At(t.TempDir())
	s := serve(t, h, Orders{})
	endpoint, err := home.ReadJSON[Endpoint](h, EndpointFile)
	if err != nil {
		t.Fatal(err)
	}
	endpoint.Certificate[10]++
	if err := home.ReplaceJSON(h, EndpointFile, endpoint); err != nil {
		t.Fatal(err)
	}
	if err := newClient(h, "a", "7").post(t.Context(), report(1)); !errors.Is(err, errOtherServer) || len(s.reports) > 0 {
		t.Fatalf("posting gave %v", err)
	}
}

func TestClosingTheListenerWithdrawsTheEndpoint(t *testing.T) {
	h := home.At(t.TempDir())
	listener, err := Listen(h, "127.0.0.1:0")
	if err == nil {
		err = listener.Close()
	}
	if _, gone := h.Read(EndpointFile); err != nil || !errors.Is(gone, fs.ErrNotExist) {
		t.Fatalf("close: %v; endpoint: %v", err, gone)
	}
}

func TestASecretSpeaksForOneHolder(t *testing.T) {
	h := home.At(t.TempDir())
	if err := errors.Join(WriteSecret(h, "a", "7", "seven"), WriteSecret(h, "a", "8", "eight"), WriteSecret(h, "a", "9", "")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		job    pool.JobID
		header string
		want   bool
	}{
		{"7", "Bearer seven", true}, {"8", "Bearer seven", false}, {"7", "seven", false}, {"7", "", false},
		{"9", "Bearer ", false}, {"10", "Bearer seven", false}, {"8/../7", "Bearer seven", false},
	} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		r.Header.Set("Authorization", c.header)
		if got := Authentic(h, "a", c.job, r); got != c.want {
			t.Errorf("job %s with %q: got %v", c.job, c.header, got)
		}
	}
}
