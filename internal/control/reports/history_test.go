package reports_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

func TestHistoryTakesEachFreshSampleOnce(t *testing.T) {
	b := openBooks(t, 2, 1)
	b.run("exp", "vision", 2)
	b.Advance(b.Config.Agent.Sample / 2)
	sampledAt := b.Now()
	for i := range 30 {
		b.Advance(b.Config.Agent.Sample)
		for range 3 { // a burst
			// The second node's probe is silent for a while, and its last sample is repeated.
			if b.Advance(time.Millisecond); i < 10 || i >= 20 {
				sampledAt = b.Now()
			}
			b.holder.Beat.Nodes[1].Age = b.Now().Sub(sampledAt)
			b.report(0)
		}
	}
	uses, err := b.service().GPUUse(b.Context(), pool.Key{ID: "exp"})
	b.Must(err)
	if len(uses) != 2 || uses[0].Receipts != 30 || uses[1].Receipts != 20 {
		t.Errorf("the request's GPUs: %+v", uses)
	}
	history, err := b.service().History(b.Context(), pool.HistoryQuery{Slot: "a"})
	b.Must(err)
	if len(history.Series) != 2 || len(history.Series[0].Runs) != 1 || len(history.Series[1].Runs) != 2 {
		t.Errorf("want one unbroken series and one with a hole: %+v", history)
	}

	b.Advance(401 * 24 * time.Hour)
	b.poll()
	if history, err = b.service().History(b.Context(), pool.HistoryQuery{Slot: "a", Span: 500 * 24 * time.Hour}); err != nil || len(history.Series) > 0 {
		t.Errorf("after the roll-up: %+v, %v", history, err)
	}
}

// Each Report is a whole, durable ingest. In a burst, none has a new sample.
func BenchmarkReceipts(b *testing.B) {
	for _, c := range []struct {
		name  string
		nodes int
		apart time.Duration
	}{{"samples", 4, 10 * time.Second}, {"samples", 64, 10 * time.Second}, {"burst", 4, time.Microsecond}} {
		b.Run(fmt.Sprintf("%s-of-%d-GPUs", c.name, c.nodes*8), func(b *testing.B) {
			books := openBooks(b, c.nodes, 8)
			books.run("exp", "vision", c.nodes*8)
			hours := 0.0
			for b.Loop() {
				hours++
				books.report(c.apart, worked("exp", hours, hours))
			}
			b.ReportMetric(float64(b.N*c.nodes*8)/b.Elapsed().Seconds(), "receipts/s")
		})
	}
}
