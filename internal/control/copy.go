package control

import (
	"path"
	"time"

	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
)

// Copy is what the home keeps of a request besides its journal, so that a
// restore neither loses one made after the backup nor revives one cancelled since.
type Copy struct {
	Spec      *pool.Spec `json:"spec"`
	Digest    string     `json:"digest"`
	Seq       int64      `json:"seq"` // of its first element
	CreatedAt time.Time  `json:"created_at"`
	Withdrawn []pool.Key `json:"withdrawn,omitempty"`
}

func copyFile(id pool.RequestID) string { return path.Join(home.RequestDir(id), "request.json") }

// WriteCopy saves a request's Copy.
func WriteCopy(h home.Home, c Copy) error { return home.ReplaceJSON(h, copyFile(c.Spec.ID), c) }

// ReadCopy reads a request's Copy.
func ReadCopy(h home.Home, id pool.RequestID) (Copy, error) {
	return home.ReadJSON[Copy](h, copyFile(id))
}

// noteWithdrawn follows a commit, which stands whether or not this succeeds.
func noteWithdrawn(h home.Home, keys []pool.Key) {
	for len(keys) > 0 {
		n := 1
		for n < len(keys) && keys[n].ID == keys[0].ID {
			n++
		}
		if c, err := ReadCopy(h, keys[0].ID); err == nil && c.Spec != nil {
			c.Withdrawn = append(c.Withdrawn, keys[:n]...)
			_ = WriteCopy(h, c)
		}
		keys = keys[n:]
	}
}
