package e2e

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/mattn/go-runewidth"
)

// onTerminal starts a command whose output is a terminal, and gives all that it has drawn so far.
func (p *Pool) onTerminal(args ...string) (interrupt func(), screen func() string) {
	p.T.Helper()
	master, terminal, err := pty.Open()
	if err != nil {
		p.T.Fatal(err)
	}
	defer terminal.Close()
	drawn, err := os.CreateTemp(p.Dir, "screen")
	if err != nil {
		p.T.Fatal(err)
	}
	cmd := p.Command(args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "TERM=xterm"), terminal, terminal
	if err := cmd.Start(); err != nil {
		p.T.Fatal(err)
	}
	go func() { _, _ = io.Copy(drawn, master) }() // it ends with the terminal
	interrupt = func() {
		_ = cmd.Process.Signal(os.Interrupt) // it may have ended
		_ = cmd.Wait()
	}
	p.T.Cleanup(func() {
		interrupt()
		master.Close()
		drawn.Close()
	})
	return interrupt, func() string {
		data, _ := os.ReadFile(drawn.Name())
		return string(data)
	}
}

func TestTheTerminal(t *testing.T) {
	p := servedLocally(t)
	long := strings.Repeat("x", 64)
	p.Request("first", `printf '\033]0;title\007\033[31mred\n'; exec sleep 600`, "--description", strings.Repeat("训", 240))
	p.Request(long, "true", "--owner", long, "--project", long, "--after", "first:any")
	p.Run("wait", "first", "--until", "running")
	for _, args := range [][]string{{"status"}, {"list"}, {"info", "first"}, {"events"}, {"renew", "first", "--minutes", "5"}, {"logs", "first"}, {"collect"}} {
		r := p.wantExit(0, args...)
		if !strings.Contains(r.Out+r.Err, "SIMULATED") || args[0] != "logs" && strings.Contains(r.Out, "\x1b") {
			t.Errorf("%v should be labelled, and have no colour:\n%s", args, r.Out)
		}
		for line := range strings.Lines(r.Out) {
			if fits := args[0] == "status" || args[0] == "list"; fits && runewidth.StringWidth(line) > 100 {
				t.Errorf("%v: too wide: %s", args, line)
			}
		}
	}
	shows := func(screen func() string, text string) string {
		return Until(p, text, screen, func(s string) bool { return strings.Contains(s, text) })
	}
	_, log := p.onTerminal("logs", "first", "-f")
	shows(log, `\x1b]0;title\a`+"\x1b[31mred")

	_, watch := p.onTerminal("status", "--watch", "--interval", "200ms")
	_, wait := p.onTerminal("wait", long)
	shows(watch, "8 work")
	if drawn := shows(wait, "is queued: waiting for"); strings.Contains(drawn, "\n") {
		t.Errorf("the live line was ended: %q", drawn)
	}
	p.Run("release", "first")
	shows(watch, "No live request")
	if drawn := shows(wait, "is done"); !strings.Contains(drawn, "\r\x1b[2K") {
		t.Errorf("the live line was not drawn over: %q", drawn)
	}
}
