package probe

import (
	"strings"
	"testing"

	"github.com/poolweb/poolweb/internal/pool"
)

func TestSeats(t *testing.T) {
	// A letter is a GPU, in the driver's order. "?" is lost with no identity, and "." is skipped.
	// In a result, "!" marks a lost one.
	for name, c := range map[string]struct {
		mask     string
		count    int
		readings []string
		want     string
	}{
		"constrained":                      {"0,1", 2, []string{"cd"}, "c d"},
		"constrained, node-wide numbers":   {"4,5", 2, []string{"ef"}, "e f"},
		"unconstrained":                    {"1,3", 2, []string{"abcd"}, "b d"},
		"UUIDs":                            {"GPU-d,GPU-b", 2, []string{"abcd"}, "d b"},
		"a named UUID is missing":          {"GPU-a,GPU-z", 2, []string{"ab"}, "a z!"},
		"more than was asked for":          {"0,1,2,3", 2, []string{"abcd"}, "a b"},
		"no mask among others' GPUs":       {"", 2, []string{"abcd"}, "refused"},
		"a mask that names one twice":      {"1,1", 2, []string{"abcd"}, "refused"},
		"renumbered":                       {"", 3, []string{"abc", "cab"}, "a b c"},
		"one vanishes":                     {"", 3, []string{"abc", "ac"}, "a b! c"},
		"another job's takes its number":   {"1,2", 2, []string{"abcd", "acd"}, "b! c"},
		"loses its identity":               {"", 3, []string{"abc", "a?c"}, "a b! c"},
		"lost from the start":              {"", 3, []string{"a?c"}, "a unidentified-n1-1! c"},
		"skipped from the start":           {"", 4, []string{"a.c"}, "a unidentified-n1-1! c unidentified-n1-3!"},
		"lost from the start, then back":   {"", 3, []string{"a?c", "abc"}, "a b c"},
		"a neighbour takes a lost's place": {"", 3, []string{"a?c", "ac"}, "a unidentified-n1-1! c"},
	} {
		s, got := seats{node: "n1", count: c.count, mask: c.mask}, ""
		for _, letters := range c.readings {
			var visible []pool.Reading
			for index, letter := range letters {
				switch letter {
				case '?':
					visible = append(visible, pool.Reading{Index: index, Lost: true})
				case '.':
				default:
					visible = append(visible, pool.Reading{Index: index, UUID: pool.UUID("GPU-" + string(letter))})
				}
			}
			gpus, err := s.arrange(visible)
			got = ""
			for _, r := range gpus {
				got += strings.TrimPrefix(string(r.UUID), "GPU-") + map[bool]string{true: "!"}[r.Lost] + " "
			}
			if pool.HasCode(err, pool.GPUsNotAssigned) {
				got = "refused"
			}
		}
		if got = strings.TrimSpace(got); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
