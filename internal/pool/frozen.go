package pool

import "time"

// Frozen names a runtime that an operator may choose.
type Frozen struct {
	ID RuntimeID
	At time.Time
}
