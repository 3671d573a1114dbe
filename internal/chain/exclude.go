package chain

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/poolweb/poolweb/internal/home"
)

// excludedDir has an empty file for each excluded node, where agents can see it.
const excludedDir = "excluded"

// Excluded lists the nodes that future holders avoid.
func Excluded(h home.Home) ([]string, error) { return h.Files.List(excludedDir) }

// SetExcluded keeps a node out of future holders, or lets it in again.
func SetExcluded(h home.Home, node string, excluded bool) error {
	name := path.Join(excludedDir, node)
	if !excluded {
		return h.Files.Remove(name)
	}
	if err := h.Files.Create(name, strings.NewReader(""), 0o400); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
