package need

import (
	"fmt"
	"testing"
)

type recorder struct {
	testing.TB
	said string
}

func (r *recorder) Fatal(args ...any) { r.said = "fail: " + fmt.Sprint(args...) }
func (r *recorder) Skip(args ...any)  { r.said = "skip: " + fmt.Sprint(args...) }

func TestMissingProgramSkipsButFailsInCI(t *testing.T) {
	const what = "not installed: no-such-program; run `./task setup`"
	for ci, want := range map[string]string{"": "skip: " + what, "true": "fail: " + what} {
		t.Setenv("CI", ci)
		r := &recorder{TB: t}
		if Program(r, "sh"); r.said != "" {
			t.Errorf("CI=%s: an installed program gave %q", ci, r.said)
		}
		if Program(r, "sh", "no-such-program"); r.said != want {
			t.Errorf("CI=%s: got %q, want %q", ci, r.said, want)
		}
	}
}
