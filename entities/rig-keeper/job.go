package main

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/entities/internal/wire"
)

// job is the files of an on-demand run: what it reads, a copy of its standard output, and its driver's reports.
type job struct {
	input, answer, report int
	room                  int64 // left in the answer
	err                   error // that left the answer incomplete
}

func noJob() job { return job{input: none, answer: none, report: none} }

func (j *job) open(order *wire.Order) error {
	j.room = order.MaxAnswer
	for _, f := range [...]struct {
		fd    *int
		path  string
		flags int
	}{{&j.input, order.Input, unix.O_RDONLY}, {&j.answer, order.Answer, unix.O_WRONLY | unix.O_CREAT}, {&j.report, order.Report, unix.O_WRONLY | unix.O_CREAT | unix.O_APPEND}} {
		if f.path == "" {
			continue
		}
		fd, err := unix.Open(f.path, f.flags|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return errors.New("cannot open " + f.path + ": " + err.Error())
		}
		*f.fd = fd
	}
	if j.input != none && order.SetUser {
		_ = unix.Fchown(j.input, int(order.UID), int(order.GID)) // so that it can open /dev/stdin
	}
	return nil
}

// among returns the agent's descriptors with the job's in their places.
func (j *job) among(files []uintptr) []uintptr {
	if j.input != none {
		files[0] = uintptr(j.input)
	}
	if j.report != none {
		files = append(files, uintptr(j.report))
	}
	return files
}

func (j *job) write(text []byte) {
	for text = text[:min(int64(len(text)), j.room)]; len(text) > 0 && j.err == nil; {
		n, err := unix.Write(j.answer, text)
		if err == nil {
			text, j.room = text[n:], j.room-int64(n)
		} else if !errors.Is(err, unix.EINTR) {
			j.err = err
		}
	}
}

// finish puts the answer on disk before the status that calls it complete. It returns why it is not, or "".
func (j *job) finish() string {
	if j.report != none {
		_ = unix.Fsync(j.report) // a report that is missing reads as a failure
	}
	if j.answer != none && j.err == nil {
		j.err = unix.Fsync(j.answer)
	}
	if j.err != nil {
		return j.err.Error()
	}
	return ""
}
