package proc

import (
	"bytes"
	"io"
	"sync"
)

// MaxLine bounds a line of a process's output; the rest of a longer one is dropped.
const MaxLine = 16 << 20

// Lines is a writer that hands on each whole line, without its newline.
type Lines struct {
	Each    func(line []byte) // may keep the line
	partial []byte
}

func (l *Lines) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		piece, whole := bytes.CutSuffix(piece, []byte("\n"))
		l.partial = append(l.partial, piece[:min(len(piece), MaxLine-len(l.partial))]...)
		if whole {
			l.Each(l.partial)
			l.partial = nil
		}
	}
	return len(data), nil
}

// Flush hands on a last line that had no newline.
func (l *Lines) Flush() {
	if len(l.partial) > 0 {
		l.Each(l.partial)
		l.partial = nil
	}
}

// Outbox writes lines to a process in order, and never makes the sender wait
// for it to read them.
type Outbox struct {
	To      io.Writer
	mu      sync.Mutex
	waiting []byte
	writing bool
	failed  bool // the reader is gone
}

// Send queues one line, adding the newline if it has none.
func (o *Outbox) Send(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failed {
		return
	}
	o.waiting = append(append(o.waiting, bytes.TrimSuffix(line, []byte("\n"))...), '\n')
	if !o.writing {
		o.writing = true
		go o.drain()
	}
}

func (o *Outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.waiting) > 0 && !o.failed {
		batch := o.waiting
		o.waiting = nil
		o.mu.Unlock()
		_, err := o.To.Write(batch)
		o.mu.Lock()
		o.failed = err != nil
	}
	o.writing = false
}
