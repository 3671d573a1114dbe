package cli

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/poolweb/poolweb/internal/home"
)

// home is --home, else POOL_HOME, else ~/.poolweb. It need not exist.
func (a *app) home() (home.Home, error) {
	dir := cmp.Or(a.homeFlag, os.Getenv("POOL_HOME"))
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return home.Home{}, usagef("there is no home folder; give --home or set POOL_HOME")
		}
		dir = filepath.Join(user, ".poolweb")
	}
	dir, err := filepath.Abs(dir)
	return home.At(dir), err
}
