package cli

import (
	"os"
	"testing"

	"github.com/poolweb/poolweb/internal/gpu"
)

// Commands that read GPUs, and the test of keep-warm, start this binary again.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == gpu.HelperFlag {
		os.Exit(gpu.HelperMain(os.Args[2:]))
	}
	if len(os.Args) > 1 && os.Args[1] == "keep-warm" {
		os.Exit(Main(os.Args))
	}
	m.Run()
}
