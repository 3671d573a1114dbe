package services

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

// Systemd runs systemctl or loginctl, and returns what it printed.
type Systemd func(ctx context.Context, program string, args ...string) (string, error)

// Host is the Systemd of this machine.
func Host(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute) // stopping a unit may take 90 s
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		detail := cmp.Or(strings.Join(strings.Fields(complaint.String()), " "), err.Error())
		return "", pool.Unavailable(pool.SystemdFailed, pool.Args{Value: program, Detail: detail})
	}
	return strings.TrimSpace(string(out)), nil
}

// UnitState is what the account's service manager says of one unit.
type UnitState struct {
	Loaded, Enabled, Active bool
	Starting                bool
	Stale                   bool // its file changed since it was loaded
	ConditionFailed         bool
	Result                  string // "success", or how its last run failed
	Next                    string // a timer's next activation
}

// Unit asks about one unit.
func (s Systemd) Unit(ctx context.Context, name string) (UnitState, error) {
	out, err := s(ctx, "systemctl", "--user", "show", name,
		"--property=LoadState,UnitFileState,ActiveState,NeedDaemonReload,ConditionResult,ConditionTimestampMonotonic,Result,NextElapseUSecRealtime")
	facts := map[string]string{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		facts[key] = value
	}
	return UnitState{
		Loaded: facts["LoadState"] == "loaded", Enabled: facts["UnitFileState"] == "enabled", Active: facts["ActiveState"] == "active",
		Starting: facts["ActiveState"] == "activating", Stale: facts["NeedDaemonReload"] == "yes",
		// A condition that was never tested also reads "no".
		ConditionFailed: facts["ConditionResult"] == "no" && facts["ConditionTimestampMonotonic"] != "0",
		Result:          facts["Result"], Next: strings.TrimPrefix(facts["NextElapseUSecRealtime"], "n/a"),
	}, err
}

// Lingers reports whether the account's units run while it is logged out.
func (s Systemd) Lingers(ctx context.Context) (bool, error) {
	out, err := s(ctx, "loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger")
	return out == "Linger=yes", err
}

func (s Systemd) control(ctx context.Context, verb string, units ...string) error {
	_, err := s(ctx, "systemctl", append([]string{"--user", verb}, units...)...)
	return err
}
