package entities

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/entities/internal/logfile"
)

const (
	followPoll    = 100 * time.Millisecond
	evidenceWidth = 400 // bytes of a line
)

// Line is one line of output, or part of a long one.
type Line struct {
	At       time.Time
	Instance int
	Stream   string // out, err, or rig for the keeper's notes
	Text     string
	Partial  bool // the next line of this instance and stream continues it
}

// LogQuery selects output.
type LogQuery struct {
	Entity   string
	Instance *int // nil: all, merged by time
	Tail     *int // lines from the end; nil: all
	Follow   bool
}

// Logs passes the lines to emit, and calls caughtUp whenever there are no more for
// now. It returns at the end, or when following, once ctx ends or emit fails.
func (h *Host) Logs(ctx context.Context, q LogQuery, emit func(Line) error, caughtUp func()) error {
	m := merger{dir: h.logDir(q.Entity), only: q.Instance}
	defer m.close()
	skip := 0
	if m.discover(); q.Tail != nil {
		skip = m.seekTail(*q.Tail)
	}
	for ctx.Err() == nil {
		if record, ok := m.next(); ok {
			if skip--; skip >= 0 {
				continue
			}
			if err := emit(Line{record.At, record.Instance, string(record.Stream), record.Text, record.Partial}); err != nil {
				return err
			}
			continue
		}
		if caughtUp(); !q.Follow {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(followPoll):
			m.discover()
		}
	}
	return context.Cause(ctx)
}

// merger reads the logs of several instances as one.
type merger struct {
	dir     string
	only    *int
	sources []*source
}

type source struct {
	*logfile.Reader
	instance int
	head     logfile.Record
	hasHead  bool
}

// discover opens the logs of instances that are new, and has each source look for more.
func (m *merger) discover() {
	for _, instance := range logfile.Instances(m.dir) {
		if (m.only == nil || *m.only == instance) && !slices.ContainsFunc(m.sources, func(s *source) bool { return s.instance == instance }) {
			m.sources = append(m.sources, &source{Reader: logfile.NewReader(m.dir, instance), instance: instance})
		}
	}
	for _, s := range m.sources {
		if !s.hasHead {
			s.head, s.hasHead = s.Next()
		}
	}
}

// seekTail moves each source to its last n records, and returns how many of those
// must be skipped to leave n in all.
func (m *merger) seekTail(n int) (skip int) {
	skip = -n
	for _, s := range m.sources {
		skip += s.SeekTail(n)
		s.head, s.hasHead = s.Next()
	}
	return skip
}

func (m *merger) next() (logfile.Record, bool) {
	var earliest *source
	for _, s := range m.sources {
		if s.hasHead && (earliest == nil || s.head.At.Before(earliest.head.At)) {
			earliest = s
		}
	}
	if earliest == nil {
		return logfile.Record{}, false
	}
	record := earliest.head
	earliest.head, earliest.hasHead = earliest.Next()
	return record, true
}

func (m *merger) close() {
	for _, s := range m.sources {
		s.Close()
	}
}

// LastOutput returns up to n of the last lines that the run itself wrote, shortened to serve as evidence.
func (r *Run) LastOutput(n int) []string {
	reader := logfile.NewReader(r.host.logDir(r.Entity()), r.Instance())
	defer reader.Close()
	lines := []string{}
	for left := reader.SeekTail(n); left > 0; left-- {
		switch record, ok := reader.Next(); {
		case !ok:
		case record.Stream != logfile.Notes:
			lines = append(lines, strings.ToValidUTF8(record.Text[:min(len(record.Text), evidenceWidth)], "\uFFFD"))
		case strings.HasPrefix(record.Text, logfile.StartNote(r.ID())):
			lines = lines[:0] // those were its predecessor's
		}
	}
	return lines
}
