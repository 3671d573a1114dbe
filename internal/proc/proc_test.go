package proc

import (
	"bufio"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestLinesAreWholeHoweverTheyArrive(t *testing.T) {
	var got []string
	lines := Lines{Each: func(line []byte) { got = append(got, string(line)) }}
	for _, piece := range []string{"a", "b\n\nc\nd", strings.Repeat("x", MaxLine), "\ne"} {
		if _, err := lines.Write([]byte(piece)); err != nil {
			t.Fatal(err)
		}
	}
	lines.Flush()
	if want := []string{"ab", "", "c", "d" + strings.Repeat("x", MaxLine-1), "e"}; !slices.Equal(got, want) {
		t.Errorf("got %.10q, want %.10q", got, want)
	}
}

func TestOutboxKeepsOrderAndNeverWaitsForItsReader(t *testing.T) {
	r, w := io.Pipe()
	box := Outbox{To: w}
	for n := range 1000 {
		box.Send([]byte(strconv.Itoa(n)))
	}
	lines := bufio.NewScanner(r)
	for n := range 1000 {
		if lines.Scan(); lines.Text() != strconv.Itoa(n) {
			t.Fatalf("line %d is %q", n, lines.Text())
		}
	}
}

func TestDescendantsSparesAWholeBranch(t *testing.T) {
	cmd := exec.Command("sh", "-c", `sleep 600 & echo $!; sh -c 'sleep 600 & echo $$ $!; wait' & wait`)
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	root, _ := Find(cmd.Process.Pid)
	words := bufio.NewScanner(out)
	words.Split(bufio.ScanWords)
	var family []Process
	for len(family) < 3 && words.Scan() {
		pid, _ := strconv.Atoi(words.Text())
		p, _ := Find(pid)
		family = append(family, p)
	}
	if got := Descendants(func(p Process) bool { return p == family[1] }, root); !slices.Equal(got, family[:1]) {
		t.Errorf("got %v, want only the first of %v", got, family)
	}
	if reused := (Process{PID: root.PID, Born: root.Born + 1}); reused.Alive() || len(Descendants(nil, reused)) > 0 {
		t.Error("another process with the same id was taken for this one")
	}
	KillAll(func() []Process { return Descendants(nil, append(family, root)...) })
	if _ = cmd.Wait(); len(Descendants(nil, family...)) > 0 || family[1].Alive() {
		t.Errorf("one of %v lives", family)
	}
}
