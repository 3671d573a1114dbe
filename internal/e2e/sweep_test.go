package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/pool"
)

func TestASweepKeepsItsLimitAcrossARolloverAndIsFollowed(t *testing.T) {
	t.Parallel()
	const elements, limit = 40, 6
	p := OnSlurm(t, Config{Slots: []Slot{{Name: "a", Nodes: 2, GPUs: 4, Lines: []string{`walltime = "1m"`, `drain_before = "30s"`}}}})
	p.Serve()
	p.Bootstrap()
	// The first elements to start after the tenth cannot end on their first holder.
	p.Request("sweep", `
		note() { echo "$1 $POOL_ARRAY_INDEX $CUDA_VISIBLE_DEVICES $POOL_JOB_ID $POOL_RUN_ROOT" >>story; }
		trap 'note drained; exit' TERM
		note start
		if [ "$POOL_ARRAY_INDEX" -ge 10 ] && [ "$POOL_ATTEMPT" = 1 ] && ! grep -q drained story; then sleep 600 & wait; fi
		sleep 0.3 & wait
		trap '' TERM
		note end`, "--gpus", "1", "--array", fmt.Sprintf("0-%d%%%d", elements-1, limit), "--grace", "5s")
	p.Request("report", "cp story story-before-report", "--gpus", "1", "--after", "sweep:ok", "--grace", "5s")
	p.AwaitState("report", pool.Done)

	onGPU, ended, holders, most, drained := map[string]string{}, map[string]bool{}, map[string]bool{}, 0, 0
	for _, line := range p.Lines("story-before-report") {
		f := strings.Fields(line)
		what, element, gpu := f[0], f[1], f[2]
		holders[f[3]] = true
		if other, taken := onGPU[gpu]; what == "start" && taken || strings.Contains(gpu, ",") || f[4] != p.Path("runs/sweep/"+element) {
			t.Errorf("%q, while element %q has that GPU", line, other)
		}
		switch delete(onGPU, gpu); what {
		case "start":
			onGPU[gpu] = element
		case "drained":
			drained++
		case "end":
			ended[element] = true
		}
		most = max(most, len(onGPU))
	}
	if len(ended) != elements || most != limit || drained == 0 || len(holders) < 2 {
		t.Errorf("%d elements ended before the report, %d ran at once, and %d were drained on holders %v", len(ended), most, drained, holders)
	}
	if sweep := JSON[api.Request](p, "info", "sweep"); sweep.Elements[pool.Done] != elements {
		t.Errorf("the array is %s", Show(sweep))
	}
}
