package quota

import (
	"time"

	"github.com/poolweb/poolweb/internal/forecast"
	"github.com/poolweb/poolweb/internal/pool"
)

// Starts estimates when the queued requests start; one far back in a long queue has no estimate.
func (s Service) Starts() map[pool.Key]time.Time { return forecast.Starts(s.World()) }
