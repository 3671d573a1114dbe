package cli

import (
	"os"
	"testing"

	"github.com/poolweb/poolweb/internal/gpu"
)

// Commands that read GPUs start this binary again.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == gpu.HelperFlag {
		os.Exit(gpu.HelperMain(os.Args[2:]))
	}
	m.Run()
}
