package gpu

import (
	"os"
	"testing"

	"github.com/poolweb/poolweb/internal/pool"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == HelperFlag {
		os.Exit(HelperMain(os.Args[2:]))
	}
	m.Run()
}

func mustReader(t *testing.T, source pool.ProbeSource) *Reader {
	t.Helper()
	r, err := NewReader(source)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func mustRead(t *testing.T, r *Reader) Sample {
	t.Helper()
	sample, err := r.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return sample
}

func indices(gpus []pool.Reading) []int {
	var out []int
	for _, r := range gpus {
		out = append(out, r.Index)
	}
	return out
}
