//go:build cgo

package cli

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/poolweb/poolweb/internal/gpu/gputest"
)

func TestKeepWarmTicksUntilASignalAndReportsItsCleanUp(t *testing.T) {
	driver, uuid := gputest.Install(t, 3), gputest.UUID(gputest.Here, 0)
	driver.Set(gputest.UUID(gputest.Here, 1), "all", "error 15") // a lost neighbour is no obstacle
	if _, _, stderr := invoke(t, "gpus", "--source", "nvml"); len(driver.Journal(uuid)) > 0 {
		t.Fatalf("looking touched CUDA: %s", stderr)
	}

	output, stdout := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		defer stdout.Close()
		a := &app{stdout: stdout, stderr: io.Discard}
		exit <- a.execute(t.Context(), strings.Fields("poolweb keep-warm --gpu 0 --interval 1s --json"))
	}()
	var last keeperEvent
	for events := json.NewDecoder(output); events.Decode(&last) == nil; {
		if last.Event == "keep_alive" && last.Ticks == 2 {
			if err := syscall.Kill(os.Getpid(), syscall.SIGQUIT); err != nil {
				t.Fatal(err)
			}
		}
	}
	did := strings.Join(driver.Journal(uuid), " ")
	if code := <-exit; code != 0 || last.Event != "cleaned_up" || last.UUID != uuid || did != "retain alloc "+strings.Repeat("tick ", last.Ticks)+"free release" {
		t.Errorf("exit %d after %+v; it did %s", code, last, did)
	}
}

func TestKeepWarmRefusesAGPUThatIsAbsentOrLost(t *testing.T) {
	driver := gputest.Install(t, 3)
	driver.Set(gputest.UUID(gputest.Here, 2), "all", "error 15")
	for name, says := range map[string]string{"3": "has no GPU", "-1": "has no GPU", "2": "is lost"} {
		if code, _, stderr := invoke(t, "keep-warm", "--gpu="+name); code != 1 || !strings.Contains(stderr, says) {
			t.Errorf("GPU %s: exit %d, %s", name, code, stderr)
		}
	}
}
