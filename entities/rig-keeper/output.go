package main

import (
	"bytes"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/entities/internal/logfile"
	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/proc"
)

const (
	pipeBytes = 64 << 10
	// A read of over burstBytes widens its pipe to floodBytes, which spares a flood a fifth of its cost. After floodTime the
	// pipe is narrowed, since the kernel limits what one user's pipes hold together, and the buffers' pages are given back.
	burstBytes = 16 << 10
	floodBytes = 512 << 10
	floodTime  = time.Second
	// lineWait is how long an unfinished line, such as a prompt, is held for its end.
	lineWait = 500 * time.Millisecond
	// drainReads covers the largest pipe. It is a bound because a process outside the tree may hold the pipe.
	drainReads = 64
	tailBytes  = 1 << 10
)

// output carries the run's two pipes to its log, with its secrets masked.
type output struct {
	pipes   [2]pipe
	stdin   int
	secrets masker
	log     *logfile.Writer // nil for a probe, whose output goes to tail
	tail    []byte
	job     job
}

type pipe struct {
	stream       logfile.Stream
	fd, childEnd int
	held         []byte        // an unfinished line, with room to read after it
	flushAt      time.Duration // when to write held as it is; zero if not
	narrowAt     time.Duration // zero unless it is widened
}

func (o *output) open() (err error) {
	for i, stream := range [...]logfile.Stream{logfile.Stdout, logfile.Stderr} {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return err
		}
		if err := unix.SetNonblock(ends[0], true); err != nil {
			return err
		}
		o.pipes[i] = pipe{stream: stream, fd: ends[0], childEnd: ends[1]}
	}
	o.stdin, err = unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return err
}

// childEnds returns the agent's standard descriptors.
func (o *output) childEnds(order *wire.Order) []uintptr {
	files := []uintptr{uintptr(o.stdin)}
	for _, p := range o.pipes {
		if order.SetUser {
			_ = unix.Fchown(p.childEnd, int(order.UID), int(order.GID)) // so that it can open /dev/stdout
		}
		files = append(files, uintptr(p.childEnd))
	}
	return o.job.among(files)
}

func (o *output) begin(order *wire.Order) {
	closeFD(&o.stdin)
	closeFD(&o.job.input)
	closeFD(&o.pipes[0].childEnd)
	closeFD(&o.pipes[1].childEnd)
	o.secrets = newMasker(order.Secrets)
	if order.LogDir != "" {
		o.log = logfile.NewWriter(order.LogDir, int(order.LogInstance), order.LogMaxBytes)
	}
}

// read takes what a pipe holds, and reports whether that was anything.
func (o *output) read(i int) bool {
	p := &o.pipes[i]
	if p.held == nil {
		p.held = make([]byte, 0, floodBytes+o.secrets.longest()) // it costs only the pages that are used
	}
	n, err := unix.Read(p.fd, p.held[len(p.held):cap(p.held)])
	if n <= 0 {
		if err == nil {
			closeFD(&p.fd)
		}
		return false
	}
	p.held = p.held[:len(p.held)+n]
	if end := bytes.LastIndexByte(p.held, '\n') + 1; end > 0 {
		o.release(p, end)
	}
	if len(p.held) == cap(p.held) {
		o.releaseUnfinished(p)
	}
	if len(p.held) > 0 && p.flushAt == 0 {
		p.flushAt = proc.Uptime() + lineWait
	}
	if n > burstBytes && p.narrowAt == 0 {
		p.narrowAt = proc.Uptime() + floodTime
		p.resize(floodBytes)
	}
	return true
}

func (p *pipe) resize(size int) bool {
	_, err := unix.FcntlInt(uintptr(p.fd), unix.F_SETPIPE_SZ, size)
	return !errors.Is(err, unix.EBUSY) // it holds more; after any other refusal there is nothing to try again
}

// narrow ends the floods that have had their time, and returns when the next has.
func (o *output) narrow(now time.Duration) (next time.Duration) {
	next = never
	for i := range o.pipes {
		p := &o.pipes[i]
		if p.narrowAt != 0 && p.narrowAt <= now && p.resize(pipeBytes) {
			p.narrowAt = 0
			if logfile.FreeRest(p.held); o.log != nil {
				o.log.Shrink()
			}
		} else if p.narrowAt != 0 {
			next = min(next, p.narrowAt)
		}
	}
	return next
}

// release writes the first n bytes that a pipe holds.
func (o *output) release(p *pipe, n int) {
	o.write(p.stream, o.secrets.mask(p.held[:n]))
	p.held, p.flushAt = p.held[:copy(p.held, p.held[n:])], 0
}

// releaseUnfinished writes a line that has no end yet, but for what may be the start of a secret.
func (o *output) releaseUnfinished(p *pipe) {
	n := o.secrets.safeCut(p.held[:logfile.WholeRunes(p.held)])
	if n == 0 && len(p.held) == cap(p.held) {
		n = len(p.held) // nothing but overlapping secrets; the agent must not block
	}
	o.release(p, n)
}

// flushIdle writes the unfinished lines that have waited long enough, and returns when the next has.
func (o *output) flushIdle(now time.Duration) (next time.Duration) {
	next = never
	for i := range o.pipes {
		if p := &o.pipes[i]; p.flushAt > now {
			next = min(next, p.flushAt)
		} else if p.flushAt != 0 {
			o.releaseUnfinished(p)
		}
	}
	return next
}

func (o *output) drain() {
	for i := range o.pipes {
		p := &o.pipes[i]
		for reads := 0; reads < drainReads && p.fd != none && o.read(i); reads++ {
			continue
		}
		if len(p.held) > 0 {
			p.held = append(p.held, '\n')
			o.release(p, len(p.held))
		}
	}
}

func (o *output) note(text string) {
	if o.log != nil {
		o.write(logfile.Notes, []byte(text+"\n"))
	}
}

func (o *output) write(stream logfile.Stream, text []byte) {
	if stream == logfile.Stdout {
		o.job.write(text)
	}
	if o.log != nil {
		o.log.Write(stream, text, time.Now())
		return
	}
	o.tail = append(o.tail, text[max(0, len(text)-tailBytes):]...)
	o.tail = o.tail[:copy(o.tail, o.tail[max(0, len(o.tail)-tailBytes):])]
}

// describe brings a status up to date, and reports whether rigd should hear of it.
func (o *output) describe(s *wire.Status) (changed bool) {
	if o.log == nil {
		s.Tail = string(o.tail)
		return false
	}
	cause := ""
	if o.log.Err != nil {
		cause = o.log.Err.Error()
	}
	changed = s.Dropped != o.log.Dropped || s.DropCause != cause
	s.Dropped, s.DropCause = o.log.Dropped, cause
	return changed
}
