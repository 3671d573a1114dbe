package lane

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/wire"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// guardDir, in the home, goes first on the work's PATH.
const guardDir = "guard"

const srunGuard = `#!/bin/sh
cat >&2 <<'END'
srun: refused by poolweb. This work already runs on its lease's GPUs, and a step
of its own would escape the lease. Run the command directly; use --tasks-per-node
for several tasks on each node, and "pool shell" for a terminal.
END
exit 1
`

// ours are the variables that only some lanes get. A request made from inside
// other work must not pass that work's on.
var ours = [...]string{
	"POOL_MANIFEST", "POOL_ARRAY_INDEX", "POOL_CPUS", "POOL_MEM_MB", "POOL_SHELL_ID",
	"RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", pool.EnvSlot,
}

// environment is a process's variables by name.
type environment map[string]string

func (e environment) add(entries []string) {
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			e[name] = value
		}
	}
}

func (e environment) list() []string {
	entries := make([]string, 0, len(e))
	for name, value := range e {
		entries = append(entries, name+"="+value)
	}
	slices.Sort(entries)
	return entries
}

// poolFiles are the home's files that work may use, where it sees them.
type poolFiles struct{ guard, drains, manifest string }

func (l *lane) poolFiles() poolFiles {
	return poolFiles{l.home.Path(guardDir), l.home.Path(l.drainDir()), l.home.Path(home.ManifestFile(l.Request.ID))}
}

func (l *lane) job() (job, error) {
	env, err := l.requestEnv()
	if err == nil {
		err = l.installGuard()
	}
	if err != nil {
		return job{}, pool.Unavailable(pool.HomeFailed, pool.Args{Path: l.Home, Detail: err.Error()})
	}
	env.add(l.console.env())
	l.addPoolEnv(env)
	j := job{Command: l.Command, Dir: l.Spec.Dir, Env: env, Tasks: l.Spec.TasksPerNode, Lane: l.index, Lanes: len(l.Lanes)}
	if l.Shell != nil {
		j.Command, j.Terminal, j.Tasks = l.Shell.Command, l.Shell.Terminal, 0
		if len(j.Command) == 0 {
			j.Command, j.Fallback = []string{cmp.Or(env["SHELL"], "bash")}, "/bin/sh"
		}
	}
	if len(j.Command) == 0 {
		return job{}, pool.Invalid(pool.FieldMissing, pool.Args{Field: "lane_role"})
	}
	return j, nil
}

func (l *lane) requestEnv() (environment, error) {
	data, err := l.home.Read(home.EnvFile(l.Request.ID))
	env := environment{}
	env.add(strings.Split(string(data), "\x00"))
	maps.DeleteFunc(env, func(name, _ string) bool {
		credential := name == "POOL_TOKEN" || name == "POOL_URL" || name == home.EnvHome
		return strings.HasPrefix(name, "SLURM_") || strings.HasPrefix(name, "SLURMD_") ||
			slices.Contains(ours[:], name) || credential && l.Spec.Sandbox
	})
	return env, err
}

func (l *lane) installGuard() error {
	name := path.Join(guardDir, "srun")
	if _, err := os.Stat(l.home.Path(name)); err == nil {
		return nil
	}
	if err := l.home.Files.Create(name, strings.NewReader(srunGuard), 0o500); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (l *lane) addPoolEnv(env environment) {
	files := l.poolFiles()
	if l.Spec.Sandbox {
		files = sandboxFiles
	}
	var gpus []string
	for _, uuid := range l.Lanes[l.index].GPUs {
		gpus = append(gpus, string(uuid))
	}
	maps.Copy(env, environment{
		"POOL_REQUEST_ID":      string(l.Request.ID),
		"POOL_ATTEMPT":         strconv.Itoa(l.Attempt),
		wire.EnvLaunch:         l.Nonce,
		"POOL_SLOT":            string(l.Placement.Slot),
		"POOL_JOB_ID":          string(l.Job),
		"POOL_LANE":            strconv.Itoa(l.index),
		"POOL_LANES":           strconv.Itoa(len(l.Lanes)),
		"POOL_RUN_ROOT":        l.Spec.RunRootOf(l.Request),
		"POOL_DRAIN_FILE":      path.Join(files.drains, l.drainName()),
		"POOL_ENDS_AT":         time.Now().Add(l.EndsIn).UTC().Format(time.RFC3339),
		"CUDA_VISIBLE_DEVICES": strings.Join(gpus, ","),
		"MASTER_ADDR":          cmp.Or(os.Getenv(pool.EnvAddress), l.Lanes[0].Node),
		"MASTER_PORT":          strconv.Itoa(l.MasterPort),
		"NODE_RANK":            strconv.Itoa(l.index),
		"PATH":                 files.guard + ":" + cmp.Or(env["PATH"], defaultPath),
	})
	if l.Spec.ManifestHash != "" {
		env["POOL_MANIFEST"] = files.manifest
	}
	if l.Request.Element {
		env["POOL_ARRAY_INDEX"] = strconv.Itoa(l.Request.Index)
	}
	if l.Shell != nil {
		env["POOL_SHELL_ID"] = l.Shell.ID
	}
	for name, resource := range map[string]pool.Resource{"POOL_CPUS": pool.CPUs, "POOL_MEM_MB": pool.MemMB} {
		if amount := l.share().Resources[resource]; amount > 0 {
			env[name] = strconv.Itoa(amount)
		}
	}
	// Login shells export the name of the host that the request was made on.
	if name, err := os.Hostname(); err == nil && env["HOSTNAME"] != "" {
		env["HOSTNAME"] = name
	}
}
